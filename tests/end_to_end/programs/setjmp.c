// Values that must still be there when setjmp returns a second time.

#include "pressure.h"

#include <setjmp.h>

static jmp_buf checkpoint;

static NOINLINE void fail_if(uint64_t condition) {
  if (churn(condition) && condition)
    longjmp(checkpoint, 1);
}

// `before` looks dead once setjmp has returned zero, so `after` would gladly take its slots.
NOINLINE uint64_t returns_twice(uint64_t seed) {
  struct live before = start(seed);
  if (setjmp(checkpoint))
    return finish(&before);
  struct live after = start(~seed);
  for (int i = 0; i < 4; i++) {
    stir(&after, churn(i));
    fail_if(seed % 6 == (uint64_t)i);
  }
  return finish(&after);
}

NOINLINE uint64_t retries(uint64_t seed) {
  struct live before = start(seed);
  volatile int attempts = 0;
  setjmp(checkpoint);
  struct live after = start(finish(&before) + attempts);
  stir(&after, churn(seed));
  attempts = attempts + 1;
  fail_if(attempts < 3);
  return finish(&after);
}

int main(void) {
  SHOW(returns_twice);
  SHOW(retries);
  return 0;
}
