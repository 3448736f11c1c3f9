// A 6 by 2 tile of a vector matrix product, which just fits in sixteen registers.
#include "kernel.h"

enum { ROWS = 6, COLUMNS = 2, DEPTH = 100 };

// Rows are written out: without a vector unit, RISC-V does not unroll a loop that broadcasts.
#define ROW(i) UNROLLED(j, COLUMNS) sum[i * COLUMNS + j] += a[i] * b[j]

HOT void hot_gemm_vector_small(f32x4 *restrict out, const float *a, const f32x4 *b, long depth) {
  f32x4 sum[ROWS * COLUMNS];
  UNROLLED(i, ROWS * COLUMNS) sum[i] = out[i];
  ROLLED(k, depth) {
    ROW(0);
    ROW(1);
    ROW(2);
    ROW(3);
    ROW(4);
    ROW(5);
    a += ROWS, b += COLUMNS;
  }
  UNROLLED(i, ROWS * COLUMNS) out[i] = sum[i];
}

KERNEL(gemm_vector_small) {
  static float a[DEPTH * ROWS];
  static f32x4 b[DEPTH * COLUMNS], out[ROWS * COLUMNS];
  FILL(a, random_real());
  FILL(b, random_vector());
  FOR(i, 12) hot_gemm_vector_small(out, a, b, DEPTH);
  return CHECKSUM(out);
}
