// More long doubles than the x87 stack holds, across calls, branches and conversions.

#include "pressure.h"

enum { COUNT = 10 };

NOINLINE long double blend(long double a, long double b) { return (a - b) / 3 + churn(1) % 2; }

NOINLINE uint64_t arithmetic(uint64_t seed) {
  struct live live = start(seed);
  long double x[COUNT];
  UNROLLED for (int i = 0; i < COUNT; i++) x[i] = (long double)live.half[i % HALVES] / (i + 3);
  for (int round = 0; round < 12; round++) {
    UNROLLED for (int i = 0; i < COUNT; i++) x[i] = (x[i] - x[(i + 3) % COUNT]) * 0.4L + 1;
    if (x[0] < x[1])
      x[2] = blend(x[3], x[4]);
    x[5] = live.word[0] & 32 ? x[6] : -x[7];
    x[8] += (long double)live.real[0] + (float)x[9] + (int16_t)live.half[0];
    stir(&live, (int64_t)(x[1] * 1000));
  }
  uint64_t hash = finish(&live);
  UNROLLED for (int i = 0; i < COUNT; i++) hash = mix(hash, bits_of(x[i] - (double)x[i]));
  return hash;
}

int main(void) {
  SHOW(arithmetic);
  return 0;
}
