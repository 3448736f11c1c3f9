// A 3 by 3 convolution of a byte image, with clamping.
#include "kernel.h"

HOT void hot_convolution(u8 *restrict out, const u8 *in, long width, long height,
                         const i32 *weights, int shift) {
  FOR(y, height - 2) {
    ROLLED(x, width - 2) {
      i32 sum = 0;
      UNROLLED(i, 9) sum += weights[i] * in[(y + i / 3) * width + x + i % 3];
      sum >>= shift;
      out[y * width + x] = sum < 0 ? 0 : sum > 255 ? 255 : sum;
    }
  }
}

KERNEL(convolution) {
  static u8 in[48 * 36], out[48 * 36];
  i32 weights[9];
  FILL(in, random_word());
  FILL(weights, (i32)(random_word() % 16) - 4);
  hot_convolution(out, in, 48, 36, weights, 5);
  return CHECKSUM(out);
}
