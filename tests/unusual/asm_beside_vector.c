// A vector argument is still in xmm0 at assembly that needs that register, and all of it must make
// way.

#include <stdio.h>
typedef unsigned long word;
typedef float v4 __attribute__((vector_size(16)));
word count[4], a[4];
v4 out;
static inline void op(word *x, word *y, word *z) {
  __asm__ volatile(""
                   : "+&r"(x), "+&r"(y), "+&r"(z)
                   :
                   : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r13", "r14", "r15",
                     "memory", "cc");
}
__attribute__((noinline)) void f(word *q, word *r, word *s, v4 v) {
  count[0]++;
  {
    v4 t;
    __asm__ volatile("pcmpeqd %0,%0"
                     : "=x"(t)
                     :
                     : "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9",
                       "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
  }
  op(a, a + 1, a + 2);
  count[1]++;
  op(a + 3, a, q);
  op(r, s, q);
  count[2]++;
  op(q, q, r);
  out = v;
}
int main(void) {
  volatile v4 v = {1, 2, 3, 4};
  f(a, a, a, v);
  printf("%g %g %g %g\n", out[0], out[1], out[2], out[3]);
}
