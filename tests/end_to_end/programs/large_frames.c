// Spill slots and locals that are too far from the stack pointer for one instruction to reach.

#include "pressure.h"

enum { CELLS = 8192 };

static NOINLINE uint64_t fill(uint64_t *cells, size_t count, uint64_t seed) {
  for (size_t i = 0; i < count; i++)
    cells[i] = seed + i;
  return churn(seed);
}

// Pointers into the far end of the frame stay live across calls.
NOINLINE uint64_t fixed(uint64_t seed) {
  uint64_t near[CELLS], far[CELLS];
  struct live live = start(seed);
  for (int i = 0; i < 4; i++) {
    stir(&live, fill(near, CELLS, live.word[0]) + fill(far + 255, CELLS - 255, live.word[1]));
    stir(&live, near[255] + near[256] + far[CELLS - 1] + far[255 + live.word[2] % 999]);
  }
  return finish(&live);
}

NOINLINE uint64_t dynamic_and_realigned(uint64_t seed) {
  _Alignas(256) uint64_t aligned[CELLS];
  struct live live = start(seed);
  for (size_t count = 600 + seed; count < 3000; count += 700) {
    uint64_t cells[count];
    stir(&live, fill(aligned, CELLS, live.word[0]) + fill(cells, count, live.word[1]));
    stir(&live, aligned[live.word[2] % CELLS] + cells[live.word[3] % count]);
  }
  return finish(&live);
}

// With no call, the register of the return address is free for values too.
NOINLINE uint64_t leaf(uint64_t seed) {
  volatile uint64_t cells[CELLS];
  struct live live = start(seed);
  for (int i = 0; i < CELLS; i += 1023) {
    cells[i] = live.word[0];
    stir(&live, cells[i]);
  }
  return finish(&live) + !opaque((uintptr_t)__builtin_return_address(0));
}

int main(void) {
  SHOW(fixed);
  SHOW(dynamic_and_realigned);
  SHOW(leaf);
  return 0;
}
