// 128-bit arithmetic: fixed register pairs, carries that stay live, and library calls.

#include "pressure.h"

typedef unsigned __int128 u128;

INLINE u128 join(uint64_t high, uint64_t low) { return (u128)high << 64 | low; }

NOINLINE uint64_t multiply(uint64_t seed) {
  struct live live = start(seed);
  const uint64_t *w = live.word;
  u128 sum = seed, product = 3;
  for (int i = 0; i < 12; i++) {
    sum += (u128)w[0] * w[1] + (u128)w[0] * w[0];
    sum -= (u128)((__int128)(int64_t)w[2] * (int64_t)w[3]);
    product = product * join(w[4], w[5] | 1) + (sum >> (live.byte[0] & 127));
    stir(&live, sum < product ? sum >> 64 : product << (live.byte[1] & 127) >> 64);
  }
  return mix(mix(finish(&live), sum), product >> 64);
}

NOINLINE uint64_t divide(uint64_t seed) {
  struct live live = start(seed);
  const uint64_t *w = live.word;
  for (int i = 0; i < 12; i++) {
    u128 dividend = join(w[0], w[1]), divisor = join(w[2] >> 50, w[3] | 1);
    __int128 signed_quotient = (__int128)dividend / (__int128)divisor;
    stir(&live, dividend / divisor + (dividend % (w[4] | 1)) + (signed_quotient >> 64));
    stir(&live, w[5] / (w[6] >> 30 | 1) + (int64_t)w[7] % (int64_t)(w[8] >> 20 | 1));
  }
  return finish(&live);
}

int main(void) {
  SHOW(multiply);
  SHOW(divide);
  return 0;
}
