// Euclid's algorithm.
#include "kernel.h"

HOT u64 hot_gcd(u64 a, u64 b) {
  while (b) {
    u64 rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

KERNEL(gcd) {
  u64 sum = 0;
  FOR(i, 300) {
    u64 a = random_word(), b = random_word();
    sum = mix(sum, hot_gcd(a, b));
  }
  return sum;
}
