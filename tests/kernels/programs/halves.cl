// Sixteen-bit values, which gfx11 keeps in the halves of registers and the others load into them.
#include "pressure.h"

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

KERNEL void halves(global int *memory, volatile global half *data, volatile global half2 *pairs) {
  CARRY(memory);
  half values[12];
#pragma unroll
  for (int i = 0; i < 12; i++)
    values[i] = data[THREAD + i];
  half2 pair = (half2)(data[vectors[0]], data[vectors[1]]);
  while (carrier[THREAD]) {
    half first = values[0];
#pragma unroll
    for (int i = 0; i < 11; i++)
      values[i] = values[i + 1] * pair.y + first;
    values[11] = first;
    if (values[3] > pair.x)
      pair.y = data[vectors[2]];
    pair = pair.yx * pairs[THREAD];
  }
#pragma unroll
  for (int i = 0; i < 12; i += 2)
    pairs[THREAD + i] = (half2)(values[i + 1], values[i]) + pair;
  DELIVER();
}

KERNEL void shorts(global int *memory, volatile global ushort *data, volatile global uchar *bytes) {
  CARRY(memory);
  ushort low = data[THREAD], high = bytes[THREAD];
  if (low > high)
    high = data[low] >> 3;
  vectors[0] = as_int((ushort2)(low + 5, high));
  data[THREAD] = vectors[1] >> 16;
  DELIVER();
}
