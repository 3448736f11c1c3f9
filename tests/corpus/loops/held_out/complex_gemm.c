// A 4 by 4 vector tile of a complex matrix product, with split real and imaginary parts.
#include "kernel.h"

#define ROW(i)                                                                                     \
  UNROLLED(j, 4) {                                                                                 \
    re[4 * i + j] += a[i] * b[j] - a[4 + i] * b[4 + j];                                            \
    im[4 * i + j] += a[i] * b[4 + j] + a[4 + i] * b[j];                                            \
  }

HOT void hot_complex_gemm(f32x4 *restrict out, const float *a, const f32x4 *b, long depth) {
  f32x4 re[16], im[16];
  UNROLLED(i, 16) re[i] = out[i], im[i] = out[16 + i];
  ROLLED(k, depth) {
    ROW(0);
    ROW(1);
    ROW(2);
    ROW(3);
    a += 8, b += 8;
  }
  UNROLLED(i, 16) out[i] = re[i], out[16 + i] = im[i];
}

KERNEL(complex_gemm) {
  static float a[8 * 64];
  static f32x4 b[8 * 64], out[32];
  FILL(a, random_real());
  FILL(b, random_vector());
  FOR(i, 4) hot_complex_gemm(out, a, b, 64);
  return CHECKSUM(out);
}
