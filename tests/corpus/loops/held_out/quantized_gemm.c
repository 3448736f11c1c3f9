// A 3 by 5 tile of a byte matrix product, from strided rows with a zero point.
#include "kernel.h"

HOT void hot_quantized_gemm(i64 *restrict out, const u8 *a, const u8 *b, long stride, long depth,
                            i64 zero) {
  i64 sum[3][5] = {{0}};
  ROLLED(k, depth) {
    UNROLLED(i, 3) { UNROLLED(j, 5) sum[i][j] += (a[i * stride + k] - zero) * b[j * stride + k]; }
  }
  UNROLLED(i, 15) out[i] += sum[i / 5][i % 5];
}

KERNEL(quantized_gemm) {
  u8 a[3 * 128], b[5 * 128];
  i64 out[15] = {0};
  FILL(a, random_word());
  FILL(b, random_word());
  FOR(i, 8) hot_quantized_gemm(out, a, b, 128, 120, 124 + i);
  return CHECKSUM(out);
}
