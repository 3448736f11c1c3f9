// A load from a buffer straight into LDS.

extern "C" __attribute__((global)) void k(unsigned *p, int n) {
  __attribute__((shared)) unsigned tile[64];
  unsigned t = __builtin_amdgcn_workitem_id_x();
  __builtin_amdgcn_raw_ptr_buffer_load_lds(__builtin_amdgcn_make_buffer_rsrc(p, 0, n, 0x20000),
                                           (__attribute__((address_space(3))) void *)tile, 4, t * 4,
                                           0, 0, 0);
  __builtin_amdgcn_s_barrier();
  p[t] = tile[t ^ 1];
}
