// More sums than there are VGPRs, for ordinary vector instructions.
typedef float f4 __attribute__((ext_vector_type(4)));
#define EACH(i) _Pragma("unroll") for (int i = 0; i < 66; i++)
__attribute__((reqd_work_group_size(256, 1, 1))) kernel void k(global f4 *o, global const f4 *a,
                                                               unsigned n) {
  unsigned t = __builtin_amdgcn_workitem_id_x();
  f4 c[66];
  EACH(i) c[i] = o[t + i * 256];
#pragma nounroll
  for (unsigned k = 0; k < n; k++) {
    f4 x = a[k * 256 + t];
    EACH(i) c[i] = c[i] * x + 1.f;
  }
  EACH(i) o[t + i * 256] = c[i];
}
