// The epilogue leaves one register, which the probing loop of the prologue takes too, and the
// call's address has two.
#include <stdio.h>
typedef __attribute__((preserve_most)) void step(long *, long);
__attribute__((noinline, preserve_most)) void target(long *p, long n) { *p += n; }
step *table[4] = {target, target, target, target};
__attribute__((noinline, preserve_most)) void jump(long *p, long n) {
  volatile unsigned char big[65536];
  big[n] = 2;
  __attribute__((musttail)) return table[big[n]](p, n);
}
long total;
int main(void) {
  jump(&total, 7);
  printf("%ld\n", total);
}
