// Loops with more than one entry.

#include "pressure.h"

NOINLINE uint64_t two_entries(uint64_t seed) {
  struct live live = start(seed);
  int left = 20 + seed;
  if (seed & 1)
    goto second;
first:
  stir(&live, 1);
  if (live.word[3] % 5 == 0)
    live.word[0] ^= churn(live.word[1]);
second:
  stir(&live, live.half[1]);
  if (--left > 0)
    goto first;
  return finish(&live);
}

// The blocks form a triangle with edges both ways, and rotate values on the way round.
NOINLINE uint64_t three_entries(uint64_t seed) {
  struct live live = start(seed);
  uint64_t a = live.word[0], b = live.word[1], c = live.word[2], held;
  int left = 40;
  if (seed % 3 == 1)
    goto swap;
  if (seed % 3 == 2)
    goto call;
rotate:
  held = a, a = b, b = c, c = held;
  stir(&live, a);
  if (live.word[5] & 64)
    goto call;
swap:
  held = a, a = b, b = held;
  stir(&live, b);
  if (--left <= 0)
    return mix(mix(mix(finish(&live), a), b), c);
  if (live.word[6] & 64)
    goto rotate;
call:
  c += churn(a);
  if (c & 64)
    goto rotate;
  goto swap;
}

int main(void) {
  SHOW(two_entries);
  SHOW(three_entries);
  return 0;
}
