// Atomic operations: fixed registers, retry loops, and flags as results.

#include "pressure.h"

#include <stdatomic.h>

static _Atomic uint64_t words[4];
static _Atomic uint32_t half;
static _Atomic uint8_t byte;

NOINLINE uint64_t read_modify_write(uint64_t seed) {
  struct live live = start(seed);
  for (int i = 0; i < 12; i++) {
    _Atomic uint64_t *word = &words[live.word[0] % 4];
    stir(&live, atomic_fetch_add(word, live.word[1]) + atomic_exchange(&byte, live.byte[0]));
    stir(&live, atomic_fetch_xor(&half, live.half[0]) + (atomic_fetch_or(word, 32) & 32));
    atomic_thread_fence(memory_order_seq_cst);
    uint64_t expected = live.word[2];
    while (!atomic_compare_exchange_strong(word, &expected, expected * 3 + live.word[3]))
      stir(&live, expected);
    if (atomic_fetch_sub(&byte, 1) == 1)
      atomic_store(&half, live.half[1]);
  }
  return finish(&live);
}

#ifdef __x86_64__
// cmpxchg16b takes rax, rbx, rcx and rdx.
NOINLINE __attribute__((target("cx16"))) uint64_t double_width(uint64_t seed) {
  static unsigned __int128 pairs[2];
  struct live live = start(seed);
  unsigned __int128 seen = 0;
  for (int i = 0; i < 12; i++) {
    unsigned __int128 wanted = (unsigned __int128)live.word[0] << 64 | live.word[1];
    seen = __sync_val_compare_and_swap(&pairs[live.word[2] >> 9 & 1], seen, wanted);
    stir(&live, seen + (seen >> 64));
  }
  return finish(&live);
}
#endif

int main(void) {
  SHOW(read_modify_write);
#ifdef __x86_64__
  SHOW(double_width);
#endif
  return 0;
}
