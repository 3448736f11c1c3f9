// Operands that must differ, or be neighbours: write-back, exclusive stores, pairs, jump tables.

#include "pressure.h"

// Assembly does not record the features of each function.
__asm__(".arch_extension lse");

typedef unsigned __int128 pair;

// The stored value is the base itself, which the assembler refuses in one register.
NOINLINE uint64_t write_back(uint64_t seed) {
  static void *cells[64];
  static uint32_t words[64];
  struct live live = start(seed);
  void **cell = cells + opaque(0);
  uint32_t *word = words + opaque(0);
  for (uint64_t left = opaque(20); left > 0; left--) {
    *cell = cell;
    cell++;
    stir(&live, *word++);
  }
  words[seed] = live.word[0];
  for (int i = 0; i < 20; i++)
    seed += (void **)cells[i] - cells;
  return finish(&live) + seed;
}

NOINLINE uint64_t exclusive(uint64_t seed) {
  static uint64_t word;
  struct live live = start(seed);
  for (uint64_t left = opaque(6); left > 0; left--) {
    __atomic_fetch_nand(&word, live.word[0], __ATOMIC_ACQ_REL);
    stir(&live, __atomic_exchange_n(&word, live.word[1], __ATOMIC_RELAXED));
  }
  return finish(&live);
}

INLINE uint64_t swap_pairs(uint64_t seed) {
  static pair pairs[2];
  static uint16_t half;
  struct live live = start(seed);
  pair seen = 0;
  for (uint64_t left = opaque(12); left > 0; left--) {
    pair wanted = (pair)live.word[0] << 64 | live.word[1];
    seen = __sync_val_compare_and_swap(&pairs[live.word[2] >> 9 & 1], seen, wanted);
    stir(&live, seen + (seen >> 64) + __atomic_fetch_max(&half, live.half[0], __ATOMIC_RELAXED));
    stir(&live, __sync_val_compare_and_swap(&half, half, live.byte[0]));
  }
  return finish(&live);
}

NOINLINE uint64_t pairs_by_loop(uint64_t seed) { return swap_pairs(seed); }

// CASP takes an even register and the next, twice.
NOINLINE __attribute__((target("lse"))) uint64_t pairs_at_once(uint64_t seed) {
  return swap_pairs(seed);
}

#define CASE(n)                                                                                    \
  case n:                                                                                          \
    live.word[n] = live.word[n + 1] >> (n + 1) ^ opaque(live.word[n + 2]);                         \
    break
#define FOUR_CASES(n)                                                                              \
  CASE(n);                                                                                         \
  CASE(n + 1);                                                                                     \
  CASE(n + 2);                                                                                     \
  CASE(n + 3)

// LLVM makes no table of a few cases.
NOINLINE uint64_t jump_table(uint64_t seed) {
  struct live live = start(seed);
  for (uint64_t left = opaque(60); left > 0; left--) {
    switch ((live.word[20] >> 11) % 18) {
      FOUR_CASES(0);
      FOUR_CASES(4);
      FOUR_CASES(8);
      FOUR_CASES(12);
    case 16:
      live.word[0] = churn(left);
    }
    stir(&live, left);
  }
  return finish(&live);
}

int main(void) {
  SHOW(jump_table);
  SHOW(write_back);
  SHOW(exclusive);
  SHOW(pairs_by_loop);
  SHOW(pairs_at_once);
  return 0;
}
