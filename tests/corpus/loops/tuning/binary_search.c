// The lower bound of a key in a sorted array.
#include "kernel.h"

HOT long hot_binary_search(const u32 *data, long n, u32 key) {
  long low = 0, high = n;
  while (low < high) {
    long middle = low + (high - low) / 2;
    if (data[middle] < key)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

KERNEL(binary_search) {
  u32 data[1000], last = 0;
  FILL(data, last += random_word() % 16);
  u64 sum = 0;
  FOR(i, 500) sum = mix(sum, hot_binary_search(data, LENGTH(data), random_word() % last));
  return sum;
}
