// Arguments that are pushed, out of slots and between reloads.

#include "pressure.h"

NOINLINE uint64_t many(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f,
                       uint64_t g, uint32_t h, uint64_t i, uint8_t j, uint64_t k,
                       const uint64_t *l) {
  return churn(mix(mix(mix(mix(mix(a, b), c), d), e), f)) + mix(mix(mix(mix(g, h), i), j), k) + *l;
}

NOINLINE uint64_t pushes(uint64_t seed) {
  struct live live = start(seed);
  const uint64_t *w = live.word;
  uint64_t local[2] = {seed, ~seed};
  for (int round = 0; round < 4; round++) {
    local[1] += many(w[0], w[1], w[2], w[3], w[4], w[5], w[6], live.half[0], w[7], live.byte[0],
                     w[8], &local[1]);
    __asm__ volatile("" ::
                         : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "r8", "r9", "r10",
                           "r11", "r12", "r13", "r14");
    stir(&live, many(w[11], w[10], w[9], w[8], w[7], w[6], w[5], 77, w[4], 3, w[3], local));
  }
  return finish(&live) + local[1];
}

int main(void) {
  SHOW(pushes);
  return 0;
}
