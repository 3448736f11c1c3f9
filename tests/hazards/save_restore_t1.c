// __riscv_save_N overwrites t1, and LLVM asks only whether t0 is live. Build with -msave-restore.
#include <stdio.h>
__attribute__((noinline)) void use(void) { __asm__ volatile("" ::: "memory"); }
__attribute__((noinline)) long f(volatile long *p) {
  long a = p[0], b = p[1], c = p[2], d = p[3], e = p[4], g = p[5], i = p[6], test = p[7], j = p[8];
  if (__builtin_expect(test == 0, 1))
    return 0;
  do {
    use();
    __asm__ volatile("" ::: "s0", "s1", "s2", "s3");
    p[0] = j;
    p[1] = i;
    p[2] = g;
    p[3] = e;
    p[4] = d;
    p[5] = c;
    p[6] = b;
    p[7] = a;
  } while (--p[9] > 0);
  return 1;
}
int main(void) {
  long v[10] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 2};
  f(v);
  for (int n = 0; n < 8; n++)
    printf("%ld ", v[n]);
}
