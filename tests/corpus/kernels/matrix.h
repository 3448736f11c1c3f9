// One multiplication of matrices by a wave, on each processor that has an instruction for it.
//
// A wave multiplies two `factor`s and adds a `sum` of SIDE by SIDE. The kernels take their operands
// already packed as the instruction wants them, one factor for each thread.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define VECTOR(type, length) type __attribute__((ext_vector_type(length)))
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define WAVES 4
#define THREADS (WAVES * WAVE)
#define KERNEL kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void

#if defined(__GFX9__)
#define WAVE 64
#define SUM_LENGTH (SIDE * SIDE / WAVE)
#define JOIN(start, end) start##end
#if SIDE == 32
#define MFMA(of_32, of_16, a, b, c) JOIN(__builtin_amdgcn_mfma_f32_32x32x, of_32)(a, b, c, 0, 0, 0)
#else
#define MFMA(of_32, of_16, a, b, c) JOIN(__builtin_amdgcn_mfma_f32_16x16x, of_16)(a, b, c, 0, 0, 0)
#endif
#if defined(FP8)
typedef long factor;
#define MULTIPLY(a, b, c) MFMA(16_fp8_fp8, 32_fp8_fp8, a, b, c)
#elif defined(__gfx950__)
typedef half8 factor;
#define MULTIPLY(a, b, c) MFMA(16_f16, 32_f16, a, b, c)
#else
typedef half4 factor;
#define MULTIPLY(a, b, c) MFMA(8f16, 16f16, a, b, c)
#endif
#else
#define WAVE 32
#define SUM_LENGTH 8
#if defined(FP8)
typedef int2 factor;
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12
#elif defined(__GFX12__)
typedef half8 factor;
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#else
typedef half16 factor;
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#endif
#endif

typedef VECTOR(float, SUM_LENGTH) sum;

#define FACTOR_LENGTH (int)(sizeof(factor) / sizeof(half))
// How many factors the elements of one sum fill.
#define FACTORS_IN_SUM ((SUM_LENGTH + FACTOR_LENGTH - 1) / FACTOR_LENGTH)

static inline void synchronise(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// The value of the thread whose number differs from ours in `bits`.
static inline float neighbour(float own, int bits) {
  return as_float(__builtin_amdgcn_ds_bpermute((THREAD ^ bits) * 4, as_int(own)));
}

#ifndef FP8
// Makes a factor of one part of a sum.
static inline factor to_factor(sum from, int part) {
  factor to;
  EACH(i, FACTOR_LENGTH) to[i] = (half)from[(part * FACTOR_LENGTH + i) % SUM_LENGTH];
  return to;
}
#endif
