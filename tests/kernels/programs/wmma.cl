// A matrix product on gfx11, whose operands are three tuples of eight lanes.
#include "pressure.h"

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

KERNEL void product(global int *memory, global float8 *sums, global const half16 *tiles,
                    int steps) {
  CARRY(memory);
  float8 sum = sums[THREAD];
#pragma nounroll
  for (int step = 0; step < steps; step++)
    sum = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(tiles[step + THREAD], tiles[THREAD], sum);
  sums[THREAD] = sum;
  DELIVER();
}
