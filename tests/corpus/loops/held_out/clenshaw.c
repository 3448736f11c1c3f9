// A Chebyshev series and its derivative by Clenshaw's recurrence.
#include "kernel.h"

HOT double hot_clenshaw(const double *c, long n, double x, double *slope) {
  double b1 = 0, b2 = 0, d1 = 0, d2 = 0;
  ROLLED(i, n - 1) {
    double b = c[n - 1 - i] + 2 * x * b1 - b2;
    double d = 2 * b1 + 2 * x * d1 - d2;
    b2 = b1, b1 = b;
    d2 = d1, d1 = d;
  }
  *slope = b1 + x * d1 - d2;
  return c[0] + x * b1 - b2;
}

KERNEL(clenshaw) {
  double c[40], out[200];
  FILL(c, random_real());
  FOR(i, 100) out[i] = hot_clenshaw(c, LENGTH(c), random_real(), out + 100 + i);
  return CHECKSUM(out);
}
