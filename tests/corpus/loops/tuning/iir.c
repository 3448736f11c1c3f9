// A fifth-order all-pole filter whose history shifts on each sample.
#include "kernel.h"

HOT void hot_iir(float *restrict out, const float *in, const float *k, long n) {
  float y1 = 0, y2 = 0, y3 = 0, y4 = 0, y5 = 0;
  float k1 = k[0], k2 = k[1], k3 = k[2], k4 = k[3], k5 = k[4];
  ROLLED(i, n) {
#pragma clang fp contract(off)
    float y = in[i] + y1 * k1 + y2 * k2 + y3 * k3 + y4 * k4 + y5 * k5;
    out[i] = y;
    y5 = y4, y4 = y3, y3 = y2, y2 = y1, y1 = y;
  }
}

KERNEL(iir) {
  static float in[2000], out[2000], k[5];
  FILL(in, random_real());
  FILL(k, random_real() / 8);
  hot_iir(out, in, k, LENGTH(in));
  return CHECKSUM(out);
}
