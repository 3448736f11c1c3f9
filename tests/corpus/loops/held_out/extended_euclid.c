// The extended Euclidean algorithm: three pairs that rotate together.
#include "kernel.h"

HOT i64 hot_extended_euclid(i64 a, i64 b, i64 *bezout) {
  i64 s0 = 1, s1 = 0, t0 = 0, t1 = 1;
  while (b) {
    i64 q = a / b, r = a - q * b, s = s0 - q * s1, t = t0 - q * t1;
    a = b, b = r;
    s0 = s1, s1 = s;
    t0 = t1, t1 = t;
  }
  bezout[0] = s0, bezout[1] = t0;
  return a;
}

KERNEL(extended_euclid) {
  u64 sum = 0;
  FOR(i, 150) {
    i64 a = random_word() >> 8, b = random_word() >> 8, bezout[2];
    sum = mix(sum, hot_extended_euclid(a, b, bezout));
    sum = mix(sum, CHECKSUM(bezout));
  }
  return sum;
}
