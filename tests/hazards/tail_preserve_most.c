// The epilogue of a preserve_most function restores most of the registers of a tail call's class.
#include <stdio.h>
typedef __attribute__((preserve_most)) void fn(long *);
__attribute__((noinline, preserve_most)) void target(long *p) { *p += 1; }
fn *volatile table[4] = {target, target, target, target};
long g[8];
__attribute__((noinline, preserve_most)) void jump(long *p) {
  fn *f = table[*p & 3];
  long a = p[1], b = p[2], c = p[3];
  __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(f));
  p[1] = b;
  p[2] = c;
  p[3] = a;
  __attribute__((musttail)) return f(p);
}
int main(void) {
  jump(g);
  printf("%ld\n", g[0]);
}
