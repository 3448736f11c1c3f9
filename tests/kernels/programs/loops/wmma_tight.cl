// A tile that vector code also rescales, as attention does, in too few registers.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define KERNEL(threads)                                                                            \
  kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void k(                              \
      global uint *restrict out, global const uint *restrict in, int n)
#define TID __builtin_amdgcn_workitem_id_x()
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define BARRIER()                                                                                  \
  do {                                                                                             \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");                                         \
    __builtin_amdgcn_s_barrier();                                                                  \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");                                         \
  } while (0)
#ifdef __gfx942__
typedef half4 factor;
typedef float16 sum;
#define MMA(a, b, c) __builtin_amdgcn_mfma_f32_32x32x8f16(a, b, c, 0, 0, 0)
#else
typedef half16 factor;
typedef float8 sum;
#define MMA __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#endif
static factor fetch(global const uint *p) {
  union {
    factor f;
    uint w[sizeof(factor) / 4];
  } u;
  EACH(i, sizeof(factor) / 4) u.w[i] = (p[i] * 0x10001u & 0x83ff03ffu) | 0x38003800u;
  return u.f;
}
__attribute__((amdgpu_num_vgpr(64))) KERNEL(64) {
  uint t = TID;
  sum c[3][3] = {};
  for (int r = 0; r < n; r++) {
    factor a[3], b[3];
    EACH(i, 3) {
      a[i] = fetch(in + t * 8 + 512 * (i + r));
      b[i] = fetch(in + t * 8 + 512 * (i + r + 9));
    }
    EACH(i, 3) EACH(j, 3) c[i][j] = MMA(a[i], b[j], c[i][j]);
    if (in[t + r] & 1)
      EACH(i, 3) c[i][i] *= 0.5f;
  }
  EACH(i, 3) EACH(j, 3)((global sum *)out)[t + 64 * (3 * i + j)] = c[i][j];
}
