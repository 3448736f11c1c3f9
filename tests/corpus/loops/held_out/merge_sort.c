// Recursive merge sort.
#include "kernel.h"

HOT void hot_merge_sort(u32 *data, u32 *scratch, long n) {
  if (n < 2)
    return;
  long half = n / 2;
  hot_merge_sort(data, scratch, half);
  hot_merge_sort(data + half, scratch, n - half);
  ROLLED(i, half) scratch[i] = data[i];
  for (long left = 0, right = half, out = 0; left < half; out++)
    data[out] = right < n && data[right] < scratch[left] ? data[right++] : scratch[left++];
}

KERNEL(merge_sort) {
  u32 data[500], scratch[250];
  FILL(data, random_word());
  hot_merge_sort(data, scratch, LENGTH(data));
  return CHECKSUM(data);
}
