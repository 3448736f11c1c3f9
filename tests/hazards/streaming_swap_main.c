#include <stdio.h>
void f(double *, long);
int main(void) {
  static double v[32];
  for (int i = 0; i < 32; i++)
    v[i] = i;
  register double *p __asm__("x0") = v;
  register long n __asm__("x1") = 3;
  __asm__ volatile(".arch armv9-a+sme\n smstart sm\n bl f\n smstop sm"
                   : "+r"(p), "+r"(n)::"memory", "cc", "x8", "x9", "x10", "x30", "d8", "d9", "d10",
                     "d11", "d12", "d13", "d14", "d15");
  printf("%g %g\n", v[0], v[1]);
}
