// Variadic functions and their callers, with arguments in both banks and on the stack.

#include "pressure.h"

#include <stdarg.h>

NOINLINE uint64_t callee(const char *kinds, ...) {
  struct live live = start(kinds[0]);
  va_list arguments;
  va_start(arguments, kinds);
  for (; *kinds; kinds++) {
    if (*kinds == 'w')
      stir(&live, va_arg(arguments, uint64_t));
    else if (*kinds == 'h')
      live.half[0] += churn(va_arg(arguments, uint32_t));
    else
      stir(&live, bits_of(va_arg(arguments, double)));
  }
  va_end(arguments);
  return finish(&live);
}

NOINLINE uint64_t caller(uint64_t seed) {
  struct live live = start(seed);
  const uint64_t *w = live.word;
  const double *r = live.real;
  stir(&live, callee("wh", w[0], live.half[1]));
  stir(&live, callee("rwrwrwrwrwrwrwrrrh", r[0], w[0], r[1], w[1], r[2], w[2], r[3], w[3], r[4],
                     w[4], r[5], w[5], r[6], w[0], r[7], r[8], r[0], live.half[2]));
  return finish(&live);
}

int main(void) {
  SHOW(caller);
  return 0;
}
