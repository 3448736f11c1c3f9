// Calls that pass their arguments on in another order.
#include "kernel.h"

RUNTIME u64 permute_arguments_sink(u64 a, u64 b, u64 c, u64 d) { return mix(mix(mix(a, b), c), d); }

HOT u64 hot_permute_arguments_rotate(u64 a, u64 b, u64 c, u64 d) {
  return permute_arguments_sink(b, c, d, a);
}

HOT u64 hot_permute_arguments_swap(u64 a, u64 b, u64 c, u64 d) {
  return hot_permute_arguments_rotate(b, a, d, c);
}

HOT u64 hot_permute_arguments_twice(u64 a, u64 b, u64 c, u64 d) {
  return hot_permute_arguments_swap(d, hot_permute_arguments_rotate(c, a, b, d), a, b);
}

KERNEL(permute_arguments) {
  u64 sum = 0;
  FOR(i, 1000) sum = hot_permute_arguments_twice(sum, i, random_word(), 7);
  return sum;
}
