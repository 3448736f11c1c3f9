// More 16-bit values than the tight budget has registers. On gfx11 they fit, two to a register.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define EACH(i) _Pragma("unroll") for (int i = 0; i < 60; i++)

__attribute__((amdgpu_num_vgpr(48))) kernel void k(volatile global half *data, int turns) {
  data += __builtin_amdgcn_workitem_id_x();
  half sums[60];
  EACH(i) sums[i] = data[i];
#pragma nounroll
  for (int turn = 0; turn < turns; turn++) {
    EACH(i) sums[i] = __builtin_sqrtf16(sums[i] + data[turn]);
    if (data[0] > 1)
      sums[7] = data[1];
  }
  EACH(i) data[i] = sums[i];
}
