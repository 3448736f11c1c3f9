// Weighted edit distance with one row of the table.
#include "kernel.h"

static inline u32 least(u32 a, u32 b) { return a < b ? a : b; }

HOT u32 hot_edit_distance(const u8 *a, long n, const u8 *b, long m, u32 *row, u32 gap, u32 change) {
  FOR(j, m + 1) row[j] = j * gap;
  FOR(i, n) {
    u32 diagonal = row[0], left = row[0] += gap;
    FOR(j, m) {
      u32 above = row[j + 1];
      left = least(least(left, above) + gap, diagonal + (a[i] == b[j] ? 0 : change));
      row[j + 1] = left;
      diagonal = above;
    }
  }
  return row[m];
}

KERNEL(edit_distance) {
  u8 a[60], b[70];
  u32 row[71];
  FILL(a, random_word() % 4);
  FILL(b, random_word() % 4);
  return hot_edit_distance(a, LENGTH(a), b, LENGTH(b), row, 2, 3);
}
