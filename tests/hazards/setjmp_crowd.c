// Values for every register are live at the second return, and others are spilled after the first.
#include <stdio.h>
#define EACH(DO)                                                                                   \
  DO(0)                                                                                            \
  DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11) DO(12) DO(13) DO(14) DO(15)
#define KEEP(n) long kept##n = id(x + n);
#define LATER(n) long later##n = id(-n);
#define ADD(n) +kept##n
#define USE(n) id(later##n);
void *buffer[5];
__attribute__((noinline)) long id(long x) {
  __asm__ volatile("" : "+r"(x));
  return x;
}
__attribute__((noinline)) void jump(void) { __builtin_longjmp(buffer, 1); }
__attribute__((noinline)) long f(long x) {
  EACH(KEEP)
  if (__builtin_setjmp(buffer))
    return EACH(ADD);
  EACH(LATER)
  EACH(USE)
  jump();
  return 0;
}
int main(void) { printf("%ld\n", f(10)); }
