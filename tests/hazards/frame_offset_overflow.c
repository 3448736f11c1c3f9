// A frame address plus a displacement that fits 32 bits only without the object's own offset.
#include <stdint.h>
#include <stdio.h>
__attribute__((noinline)) void fill(int *p, int *q) {
  p[4] = 42;
  q[4] = 43;
}
__attribute__((noinline)) int f(long i) {
  int a[256], b[256];
  fill(a, b);
  return *(volatile int *)((uintptr_t)a + 0x7ffffff0 + i * 4) * 100 +
         *(volatile int *)((uintptr_t)b + 0x7ffffff0 + i * 4);
}
volatile long back = 4 - 0x7ffffff0L / 4;
int main(void) { printf("%d\n", f(back)); }
