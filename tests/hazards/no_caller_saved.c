// The call's mask lists rdi and rsi but not edi and esi, which the callee overwrites.
#include <stdio.h>
__attribute__((noinline, no_caller_saved_registers)) int mix(int a, int b) {
  return (a ^ 9) * (b ^ 5);
}
__attribute__((noinline)) int f(int a, int b) { return mix(a, b) + a * b; }
int main(void) {
  volatile int n = 1;
  printf("%d\n", f(n + 4, n + 6));
}
