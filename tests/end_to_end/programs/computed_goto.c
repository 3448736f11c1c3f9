// A threaded interpreter: every handler jumps to every other, on edges that cannot be split.

#include "pressure.h"

enum { STEPS = 80, STOP = 6 };

NOINLINE uint64_t interpret(uint64_t seed) {
  static void *const handlers[] = {&&all, &&call, &&divide, &&shift, &&swap, &&branch, &&stop};
  uint8_t code[STEPS + 1];
  for (int i = 0; i < STEPS; i++)
    code[i] = mix(seed, i + 1) % STOP;
  code[STEPS] = STOP;

  struct live live = start(seed);
  const uint8_t *next = code;
  uint64_t held;
  goto *handlers[*next++];
all:
  stir(&live, opaque(1));
  goto *handlers[*next++];
call:
  live.word[0] = churn(live.word[1]);
  goto *handlers[*next++];
divide:
  live.word[2] %= live.word[3] >> 9 | 1;
  goto *handlers[*next++];
shift:
  live.word[4] ^= live.word[5] >> (live.byte[0] & 63);
  goto *handlers[*next++];
swap:
  held = live.word[6], live.word[6] = live.word[7], live.word[7] = held;
  goto *handlers[*next++];
branch:
  // A handler is also the target of an ordinary branch.
  if (live.word[8] & 256)
    goto call;
  live.real[3] -= live.real[17];
  goto *handlers[*next++];
stop:
  return opaque(1) + finish(&live);
}

int main(void) {
  SHOW(interpret);
  return 0;
}
