// Inline assembly that asks for five of four registers, in a function with a landing pad.

void may_throw();

extern "C" long too_greedy(long a, long b, long c, long d, long e) {
  try {
    may_throw();
  } catch (...) {
    return 0;
  }
  __asm__("" : "+Q"(a), "+Q"(b), "+Q"(c), "+Q"(d), "+Q"(e));
  return a + b + c + d + e;
}
