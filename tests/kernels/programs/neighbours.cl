// Instructions that take a source from another thread. LLVM merges the move into each that can.
#include "pressure.h"

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

enum { ROW_SHIFT_RIGHT = 0x110, ALL = 15, REVERSED = 0x053977 };

#define NEXT(i) __builtin_amdgcn_update_dpp(0, vectors[i], ROW_SHIFT_RIGHT + 1, ALL, ALL, true)
#define AS(type, value) __builtin_astype(value, type)
#define REAL(i) AS(float, vectors[i])
#define NEXT_REAL(i) AS(float, NEXT(i))

KERNEL void merged(global int *memory) {
  CARRY(memory);
  vectors[0] = AS(int, __builtin_amdgcn_cubeid(NEXT_REAL(1), REAL(2), REAL(3)));
  vectors[4] = AS(int, __builtin_amdgcn_cvt_pk_i16(NEXT(5), vectors[6]));
  vectors[7] = AS(int, __builtin_amdgcn_cvt_pknorm_u16(NEXT_REAL(8), REAL(9)));
  vectors[10] = __builtin_amdgcn_cvt_pk_u8_f32(NEXT_REAL(11), vectors[12], vectors[13]);
  vectors[14] += __builtin_amdgcn_classf(NEXT_REAL(15), vectors[16]);
  vectors[17] = __builtin_amdgcn_frexp_expf(NEXT_REAL(18));
#ifndef __gfx900__
  vectors[19] =
      AS(int, __builtin_amdgcn_fdot2(AS(half2, NEXT(20)), AS(half2, vectors[21]), REAL(22), true));
#endif
#if defined(__GFX10__) || defined(__GFX11__)
  vectors[23] = __builtin_amdgcn_mov_dpp8(vectors[24], REVERSED);
#endif
  DELIVER();
}
