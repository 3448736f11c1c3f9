// Heapsort of words.
#include "kernel.h"

static inline void sift_down(u64 *heap, long root, long n) {
  u64 value = heap[root];
  for (long child; (child = 2 * root + 1) < n; root = child) {
    if (child + 1 < n && heap[child] < heap[child + 1])
      child++;
    if (heap[child] <= value)
      break;
    heap[root] = heap[child];
  }
  heap[root] = value;
}

HOT void hot_heapsort(u64 *data, long n) {
  for (long i = n / 2; i-- > 0;)
    sift_down(data, i, n);
  while (--n > 0) {
    u64 largest = data[0];
    data[0] = data[n];
    data[n] = largest;
    sift_down(data, 0, n);
  }
}

KERNEL(heapsort) {
  u64 data[600];
  FILL(data, random_word());
  hot_heapsort(data, LENGTH(data));
  return CHECKSUM(data);
}
