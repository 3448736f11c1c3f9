// Thirty 256-bit accumulators and a vector constant, live across a small inner loop.
#include "kernel.h"

typedef float f32x8 __attribute__((vector_size(32)));
enum { WIDTH = 30, DEPTH = 100 };

HOT void hot_wide_accumulators(f32x8 *out, const f32x8 *a, const f32x8 *b, int depth, int steps) {
  f32x8 sum[WIDTH];
  UNROLLED(i, WIDTH) sum[i] = out[i];
  ROLLED(k, depth) {
    f32x8 t = b[k], u = t + t, w = t - 1;
    ROLLED(j, steps) {
      t = t * b[j] + u;
      u -= t * w;
      w += u;
    }
    t += u + w;
    UNROLLED(i, WIDTH) sum[i] += t * a[k * WIDTH + i];
  }
  UNROLLED(i, WIDTH) out[i] = sum[i];
}

KERNEL(wide_accumulators) {
  static f32x8 a[DEPTH * WIDTH], b[DEPTH], out[WIDTH];
  FILL(a, (f32x8){0} + random_real());
  FILL(b, (f32x8){0} + random_real() / 8);
  hot_wide_accumulators(out, a, b, DEPTH, 4);
  return CHECKSUM(out);
}
