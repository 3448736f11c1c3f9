// A tuple of SGPRs that a loop writes in part, beside others that fill the budget.
typedef unsigned u4 __attribute__((ext_vector_type(4)));
typedef unsigned u8 __attribute__((ext_vector_type(8)));
__attribute__((amdgpu_num_sgpr(32))) kernel void k(global unsigned *o, unsigned n) {
  u4 t;
  __asm__ volatile("; def %0" : "=s"(t));
#pragma nounroll
  for (unsigned i = 0; i < n; i++) {
    u8 a, b;
    u4 c;
    unsigned x;
    __asm__ volatile("; use %0" : : "s"(t));
    __asm__ volatile("; def %0 %1 %2" : "=s"(a), "=s"(b), "=s"(c));
    __asm__ volatile("; use %0 %1 %2" : : "s"(a), "s"(b), "s"(c));
    __asm__ volatile("; def %0" : "=s"(x));
    t.z = x;
    if (i & 1) {
      __asm__ volatile("; def %0 %1 %2" : "=s"(a), "=s"(b), "=s"(c));
      t.x = a.s3 + b.s1;
    }
  }
  o[__builtin_amdgcn_workitem_id_x()] = t.x + t.y + t.z + t.w;
}
