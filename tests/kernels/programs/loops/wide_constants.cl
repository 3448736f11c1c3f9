// More 64-bit constants than there are registers for. None of them needs a slot.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define EACH(i) _Pragma("unroll") for (int i = 0; i < 24; i++)

__attribute__((amdgpu_num_sgpr(32))) kernel void k(volatile global double *data, int turns) {
  data += __builtin_amdgcn_workitem_id_x();
#pragma nounroll
  for (int turn = 0; turn < turns; turn++) {
    EACH(i) {
      long number = 0x123456789abcdefL * (i + 1);
      __asm__ volatile("; %0" : : "s"(number));
      data[i] *= 0.1 * (i + 1);
    }
  }
}
