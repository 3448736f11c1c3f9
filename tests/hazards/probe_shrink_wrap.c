// LLVM's probing loop takes r11 (x86-64) or t1 and t2 (RISC-V) without asking whether they are live
// where shrink-wrapping has put the prologue. Build with -fstack-clash-protection.
#include <stdio.h>
__attribute__((noinline)) void use(char *p) { __asm__ volatile("" ::"r"(p) : "memory"); }
__attribute__((noinline)) long f(volatile long *p) {
  long a = p[0], b = p[1], c = p[2], d = p[3], e = p[4], g = p[5], h = p[6], i = p[7];
#ifdef __riscv
  long j = p[8], k = p[9];
#endif
  if (__builtin_expect(a == 0, 1))
    return 0;
  char big[65536];
  use(big);
  p[0] = i;
  p[1] = h;
  p[2] = g;
  p[3] = e;
  p[4] = d;
  p[5] = c;
  p[6] = b;
  p[7] = a;
#ifdef __riscv
  p[8] = k;
  p[9] = j;
#endif
  return 1;
}
int main(void) {
  long v[10] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  f(v);
  for (int n = 0; n < 10; n++)
    printf("%ld ", v[n]);
}
