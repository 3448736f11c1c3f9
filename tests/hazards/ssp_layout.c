// The protector keeps arrays next to the canary and other locals below them. Build with
// -fstack-protector-strong.
#include <stdio.h>
#include <string.h>
__attribute__((noinline)) void look(void *p) { __asm__ volatile("" ::"r"(p) : "memory"); }
volatile int length = 8 + 8;
__attribute__((noinline)) void f(void) {
  char buffer[8];
  struct {
    long flag, b, c, d;
  } s = {0};
  look(&s);
  look(buffer);
  memset(buffer, 0x41, length);
  look(buffer);
  printf("flag %lx ", s.flag);
  fflush(stdout);
}
int main(void) {
  f();
  puts("returned");
}
