// Tail calls that permute every argument register, too many in a row to fit on the stack.

#include "pressure.h"

#define PARAMETERS uint64_t left, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e
#define STACK_PARAMETERS double x, double y, uint64_t f, uint64_t g

uint64_t direct(PARAMETERS, STACK_PARAMETERS);
uint64_t indirect(PARAMETERS, STACK_PARAMETERS);

uint64_t (*successors[])(PARAMETERS, STACK_PARAMETERS) = {direct, indirect};

NOINLINE uint64_t direct(PARAMETERS, STACK_PARAMETERS) {
  if (left == 0)
    return mix(mix(mix(mix(mix(mix(a, b), c), d), e), f), g) + bits_of(x - y);
  __attribute__((musttail)) return indirect(left - 1, b, a, d, e, c, y, x, g, f);
}

// The target is computed first, and needs a register that the epilogue leaves alone.
NOINLINE uint64_t indirect(PARAMETERS, STACK_PARAMETERS) {
  uint64_t (*next)(PARAMETERS, STACK_PARAMETERS) = successors[left && opaque(a) & 64];
  struct live live = start(a);
  stir(&live, b);
  a = finish(&live);
  __attribute__((musttail)) return next(left - !!left, f, a, b, c, d, y, x + 1, g, e);
}

NOINLINE uint64_t chain(uint64_t seed) {
  return direct(seed ? 100 : 300000, seed, 2, 3, 4, 5, 0.5, 0.25, 6, 7);
}

NOINLINE uint64_t sibling(uint64_t seed) {
  if (seed % 4 == 0)
    return churn(seed);
  struct live live = start(seed);
  stir(&live, churn(seed));
  return churn(finish(&live));
}

int main(void) {
  SHOW(chain);
  SHOW(sibling);
  return 0;
}
