// The second return reads `keep` from a slot that seems free after the first.
int printf(const char *, ...);
void *buf[5];
__attribute__((noinline)) long id(long x) {
  __asm__ volatile("" : "+r"(x));
  return x;
}
__attribute__((noinline)) void jump(void) { __builtin_longjmp(buf, 1); }
__attribute__((noinline)) long f(long x) {
  long keep = id(x); /* never modified after the setjmp */
  if (__builtin_setjmp(buf))
    return keep;
  long a = id(1);
  id(2);
  id(a);
  jump();
  return 0;
}
int main(void) { printf("%ld\n", f(42)); }
