// A 6 by 6 tile of an integer matrix product, too large for any target's registers.
#include "kernel.h"

enum { ROWS = 6, COLUMNS = 6, DEPTH = 100 };

HOT void hot_gemm_scalar_large(u64 *restrict out, const u64 *a, const u64 *b, long depth) {
  u64 sum[ROWS * COLUMNS];
  UNROLLED(i, ROWS * COLUMNS) sum[i] = out[i];
  ROLLED(k, depth) {
    UNROLLED(i, ROWS) { UNROLLED(j, COLUMNS) sum[i * COLUMNS + j] += a[i] * b[j]; }
    a += ROWS, b += COLUMNS;
  }
  UNROLLED(i, ROWS * COLUMNS) out[i] = sum[i];
}

KERNEL(gemm_scalar_large) {
  static u64 a[DEPTH * ROWS];
  static u64 b[DEPTH * COLUMNS], out[ROWS * COLUMNS];
  FILL(a, random_word());
  FILL(b, random_word());
  FOR(i, 5) hot_gemm_scalar_large(out, a, b, DEPTH);
  return CHECKSUM(out);
}
