// Knuth-Morris-Pratt string matching.
#include "kernel.h"

HOT u64 hot_kmp(const u8 *text, long n, const u8 *pattern, long m, i32 *border) {
  border[0] = -1;
  for (long i = 0, k = -1; i < m; i++) {
    while (k >= 0 && pattern[k] != pattern[i])
      k = border[k];
    border[i + 1] = ++k;
  }
  u64 positions = 0;
  for (long i = 0, k = 0; i < n; i++) {
    while (k >= 0 && pattern[k] != text[i])
      k = border[k];
    if (++k == m) {
      positions += i;
      k = border[k];
    }
  }
  return positions;
}

KERNEL(kmp) {
  u8 text[4000];
  i32 border[9];
  FILL(text, 'a' + random_word() % 2);
  return hot_kmp(text, LENGTH(text), text + 100, 8, border);
}
