// More sums than there are VGPRs. Those that do not fit stay in AGPRs for the whole loop.
#define R 4
#define C 5
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
kernel __attribute__((reqd_work_group_size(128, 1, 1))) void k(global float16 *out,
                                                               global const half4 *in, int n) {
  uint t = __builtin_amdgcn_workitem_id_x();
  float16 c[R][C] = {};
  for (int r = 0; r < n; r++, in += 4096) {
    half4 a[R], b[C];
    EACH(i, R) a[i] = in[t + 128 * i];
    EACH(j, C) b[j] = in[t + 128 * j + 2048];
    EACH(i, R)
    EACH(j, C) c[i][j] = __builtin_amdgcn_mfma_f32_32x32x8f16(a[i], b[j], c[i][j], 0, 0, 0);
  }
  EACH(i, R) EACH(j, C) out[t + 128 * (C * i + j)] = c[i][j];
}
