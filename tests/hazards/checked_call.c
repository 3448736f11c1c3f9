// With -fsanitize=kcfi, LLVM checks the callee's type in a register that this mask preserves.
#include <stdio.h>
typedef __attribute__((preserve_most)) void callee(void);
__attribute__((preserve_most)) void nothing(void) {}
callee *volatile pointer = nothing;
__attribute__((noinline)) long f(volatile long *p) {
  long a = p[0], b = p[1], c = p[2], d = p[3], e = p[4], g = p[5], h = p[6], i = p[7], j = p[8];
  pointer();
  p[0] = j, p[1] = i, p[2] = h, p[3] = g, p[4] = e, p[5] = d, p[6] = c, p[7] = b, p[8] = a;
  return 0;
}
int main(void) {
  long v[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  f(v);
  for (int n = 0; n < 9; n++)
    printf("%ld ", v[n]);
}
