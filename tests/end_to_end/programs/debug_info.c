// Variables that a debugger follows through registers, slots, phis and inlined calls.

#include "pressure.h"

NOINLINE uint64_t followed(uint64_t seed) {
  struct live live = start(seed);
  uint64_t previous = 0, current = seed;
  for (int i = 0; i < 12; i++) {
    // Only the debugger ever sees this one.
    __attribute__((unused)) uint64_t sum = previous + current;
    uint64_t next = live.word[0] & 16 ? churn(previous) : current / (live.half[0] | 1);
    previous = current;
    current = next;
    stir(&live, next);
  }
  return finish(&live);
}

int main(void) {
  SHOW(followed);
  return 0;
}
