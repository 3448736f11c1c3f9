// A seven-point stencil on a three-dimensional grid.
#include "kernel.h"

HOT void hot_stencil(double *out, const double *in, long nx, long ny, long nz, const double *k) {
  long plane = nx * ny;
  double centre = k[0], kx = k[1], ky = k[2], kz = k[3];
  for (long z = 1; z < nz - 1; z++)
    for (long y = 1; y < ny - 1; y++)
      for (long x = 1; x < nx - 1; x++) {
        long i = z * plane + y * nx + x;
        out[i] = centre * in[i] + kx * (in[i - 1] + in[i + 1]) + ky * (in[i - nx] + in[i + nx]) +
                 kz * (in[i - plane] + in[i + plane]);
      }
}

KERNEL(stencil) {
  static double in[33 * 14 * 14], out[33 * 14 * 14], k[4];
  FILL(in, random_real());
  FILL(k, random_real());
  hot_stencil(out, in, 33, 14, 14, k);
  return CHECKSUM(out);
}
