// A cascade of four direct-form biquad sections.
#include "kernel.h"

HOT void hot_biquad(double *restrict samples, long n, const double *coefficients) {
  double k[20], z1[5] = {0}, z2[5] = {0};
  UNROLLED(i, 20) k[i] = coefficients[i];
  ROLLED(i, n) {
    double x = samples[i];
    UNROLLED(s, 4) {
      const double *c = k + 5 * s;
      double y = c[0] * x + c[1] * z1[s] + c[2] * z2[s] - c[3] * z1[s + 1] - c[4] * z2[s + 1];
      z2[s] = z1[s], z1[s] = x, x = y;
    }
    z2[4] = z1[4], z1[4] = x;
    samples[i] = x;
  }
}

KERNEL(biquad) {
  double samples[800], k[20];
  FILL(samples, random_real());
  FILL(k, random_real() / 3);
  hot_biquad(samples, LENGTH(samples), k);
  return CHECKSUM(samples);
}
