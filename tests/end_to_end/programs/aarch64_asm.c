// Inline assembly with ties, early outputs, named registers, low vectors, clobbers and jumps.

#include "pressure.h"

typedef uint16_t halfwords __attribute__((vector_size(16)));

NOINLINE uint64_t constraints(uint64_t seed) {
  halfwords product = {1, 2, 3, (uint16_t)seed};
  struct live live = start(seed);
  for (uint64_t left = opaque(9); left > 0; left--) {
    uint64_t early;
    __asm__("mvn %0, %2; add %1, %1, %0; eor %0, %0, %2"
            : "=&r"(early), "+r"(live.word[0])
            : "r"(live.word[1]));
    __asm__("add %w0, %w0, %w1" : "+r"(live.half[0]) : "rZ"(0));
    halfwords factors = (halfwords){3, 5, 7} + (uint16_t)left;
    __asm__("mul %0.8h, %0.8h, %1.h[1]" : "+w"(product) : "x"(factors));
    __asm__("fadd %d0, %d1, %d1" : "=w"(live.real[0]) : "w"(live.real[20]));
    register uint64_t named __asm__("x20") = live.word[2];
    __asm__ volatile("ror x20, x20, 7; mov x9, xzr; mov x21, xzr; mov lr, xzr; movi v8.2d, 0"
                     : "+r"(named)
                     :
                     : "x9", "x21", "lr", "v8", "cc");
    __asm__("add %w0, %w0, %w1" : "+Uci"(live.half[1]) : "Ucj"(live.half[2]));
    uint64_t borrow;
    __asm__("cmp %1, %2" : "=@cclo"(borrow) : "r"(named), "r"(early));
    stir(&live, early + named + borrow + product[3]);
  }
  return finish(&live);
}

NOINLINE uint64_t jumps(uint64_t seed) {
  struct live live = start(seed);
  for (uint64_t left = opaque(20); left > 0; left--) {
    __asm__ goto("mov x19, xzr; tbz %0, 4, %l[taken]" : : "r"(live.word[3]) : "x19" : taken);
    stir(&live, left);
    continue;
  taken:
    stir(&live, churn(left));
  }
  return finish(&live);
}

int main(void) {
  SHOW(constraints);
  SHOW(jumps);
  return 0;
}
