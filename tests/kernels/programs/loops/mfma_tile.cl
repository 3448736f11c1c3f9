// A tile whose factors are loaded one turn ahead.
typedef float f4 __attribute__((ext_vector_type(4)));
typedef _Float16 h4 __attribute__((ext_vector_type(4)));
#define EACH(i) _Pragma("unroll") for (int i = 0; i < 8; i++)
__attribute__((reqd_work_group_size(256, 1, 1), amdgpu_waves_per_eu(1))) kernel void
k(global f4 *o, global const h4 *a, global const h4 *b, unsigned n) {
  unsigned t = __builtin_amdgcn_workitem_id_x();
  f4 c[8][8] = {0};
  h4 x[8], y[8];
  a += t;
  b += t;
  EACH(i) x[i] = a[i * 256];
  EACH(j) y[j] = b[j * 256];
#pragma nounroll
  for (unsigned k = 0; k < n; k++) {
    a += 8 * 256;
    b += 8 * 256;
    h4 p[8], q[8];
    EACH(i) p[i] = a[i * 256];
    EACH(j) q[j] = b[j * 256];
    EACH(i) EACH(j) c[i][j] = __builtin_amdgcn_mfma_f32_16x16x16f16(x[i], y[j], c[i][j], 0, 0, 0);
    EACH(i) x[i] = p[i];
    EACH(j) y[j] = q[j];
  }
  EACH(i) EACH(j) o[t + (i * 8 + j) * 256] = c[i][j];
}
