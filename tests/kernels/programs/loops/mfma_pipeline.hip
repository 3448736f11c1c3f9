// A tile whose factors come by way of LDS, in an order that the source dictates.
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
typedef _Float16 h4 __attribute__((ext_vector_type(4)));
typedef _Float16 h8 __attribute__((ext_vector_type(8)));
typedef float f4 __attribute__((ext_vector_type(4)));
#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#ifndef T
#define T 8
#endif
extern "C" __global__
    __attribute__((amdgpu_flat_work_group_size(256, 256))) void k(f4 *out, const unsigned *in,
                                                                  int n) {
  __shared__ h8 tile[2048];
  unsigned t = __builtin_amdgcn_workitem_id_x();
  f4 c[T][8] = {};
  for (int r = 0; r < n; r++) {
    EACH(i, 8)
    __builtin_amdgcn_global_load_lds(
        (__attribute__((address_space(1))) void *)(in + t + 256 * (i + 8 * r)),
        (__attribute__((address_space(3))) void *)(tile + 64 * i), 4, 0, 0);
    __builtin_amdgcn_s_barrier();
    h8 a[T], b[8];
    EACH(i, T) a[i] = tile[t + 64 * i];
    EACH(i, 8) b[i] = tile[t + 64 * i + 1024];
#ifdef ASM
    EACH(i, T)
    EACH(j, 8)
    asm volatile("v_mfma_f32_16x16x16_f16 %0, %1, %2, %0"
                 : "+a"(c[i][j])
                 : "v"(a[i].lo), "v"(b[j].lo));
    EACH(i, T)
    EACH(j, 8)
    asm volatile("v_mfma_f32_16x16x16_f16 %0, %1, %2, %0"
                 : "+a"(c[i][j])
                 : "v"(a[i].hi), "v"(b[j].hi));
#else
    EACH(i, T)
    EACH(j, 8) c[i][j] = __builtin_amdgcn_mfma_f32_16x16x16f16(a[i].lo, b[j].lo, c[i][j], 0, 0, 0);
    EACH(i, T)
    EACH(j, 8) c[i][j] = __builtin_amdgcn_mfma_f32_16x16x16f16(a[i].hi, b[j].hi, c[i][j], 0, 0, 0);
    EACH(i, 16) {
      __builtin_amdgcn_sched_group_barrier(0x100, 1, 0);
      __builtin_amdgcn_sched_group_barrier(8, T, 0);
    }
#endif
  }
  EACH(i, T) EACH(j, 8) out[t + 256 * (8 * i + j)] = c[i][j];
}
