// llc cannot read back the `mmra` that it prints on this fence.
kernel void k(global int *p) {
  p[0] = 1;
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  p[9] = 2;
}
