// A matrix product whose accumulator is the widest tuple there is.
#include "pressure.h"

typedef float Accumulator __attribute__((ext_vector_type(32)));

kernel void product(global Accumulator *sums, global const float *left, global const float *right,
                    int steps) {
  Accumulator sum = sums[THREAD];
#pragma nounroll
  for (int step = 0; step < steps; step++) {
    float a = left[step * 64 + THREAD], b = right[step * 64 + THREAD];
    sum = __builtin_amdgcn_mfma_f32_32x32x1f32(a, b, sum, 0, 0, 0);
    sum = __builtin_amdgcn_mfma_f32_32x32x1f32(b, a, sum, 0, 0, 0);
  }
  sums[THREAD] = sum;
}
