// The callee may overwrite rbx, which is the caller's base pointer.
#include <stdio.h>
__attribute__((noinline, preserve_none)) void callee(void *a, void *b) {
  __asm__ volatile("xor %%ebx, %%ebx" ::"r"(a), "r"(b) : "rbx", "memory");
}
__attribute__((noinline)) int f(int n) {
  _Alignas(64) volatile int aligned[16];
  char vla[n];
  aligned[3] = 42;
  callee((void *)aligned, vla);
  return aligned[3];
}
int main(void) {
  volatile int size = 9;
  printf("%d\n", f(size));
}
