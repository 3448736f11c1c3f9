// A three-term integer recurrence whose values rotate on each trip.
#include "kernel.h"

HOT u64 hot_three_term(long n) {
  u64 a = 0, b = 1, c = 2;
#pragma nounroll
  while (n--) {
    u64 next = a + b * c;
    a = b;
    b = c;
    c = next;
  }
  return a;
}

KERNEL(three_term) {
  u64 sum = 0;
  FOR(i, 40) sum = mix(sum, hot_three_term(200 + i));
  return sum;
}
