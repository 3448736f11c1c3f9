// RISC-V inline assembly: ties, early results, narrow classes, pairs, clobbers and `asm goto`.

#include "pressure.h"

NOINLINE uint64_t constraints(uint64_t seed) {
  struct live live = start(seed);
  for (int i = 0; i < 6; i++) {
    uint64_t early, compressed = live.word[3];
    __asm__("add %0, %1, %2\n xor %0, %0, %1"
            : "=&r"(early)
            : "r"(live.word[0]), "r"(live.word[1]));
    __asm__("c.xor %0, %1" : "+cr"(compressed) : "cr"(live.word[4]));
    __asm__("fadd.d %0, %0, %1" : "+f"(live.real[0]) : "cf"(live.real[1]));
    __asm__ volatile("sd %1, %0" : "=m"(seed) : "r"(early));
    stir(&live, seed + compressed);
  }
  return finish(&live);
}

NOINLINE uint64_t fixed_registers(uint64_t seed) {
  struct live live = start(seed);
  for (int i = 0; i < 6; i++) {
    register uint64_t saved __asm__("s1") = live.word[0];
    __asm__ volatile("addi %0, %0, 7\n li ra, 0\n li t0, 0\n li a0, 0\n li s11, 0\n"
                     "fmv.d.x fs0, zero\n fmv.d.x fa5, zero"
                     : "+r"(saved)
                     :
                     : "ra", "t0", "a0", "s11", "fs0", "fa5");
    stir(&live, saved);
  }
  return finish(&live);
}

// Only the even register of a pair has a name in the text.
NOINLINE uint64_t pairs(uint64_t seed) {
  struct live live = start(seed);
  unsigned __int128 pair = (unsigned __int128)live.word[0] << 64 | live.word[1];
  for (int i = 0; i < 6; i++) {
    __asm__("add %0, %0, %1" : "+R"(pair) : "r"(live.word[2]));
    stir(&live, churn(pair) + (pair >> 64));
  }
  return finish(&live);
}

NOINLINE uint64_t jumps(uint64_t seed) {
  struct live live = start(seed);
  for (int i = 0; i < 6; i++) {
    __asm__ goto("bltz %0, %l[negative]" : : "r"(live.word[0]) : : negative);
    stir(&live, churn(live.word[1]));
  negative:
    stir(&live, i);
  }
  return finish(&live);
}

int main(void) {
  SHOW(constraints);
  SHOW(fixed_registers);
  SHOW(pairs);
  SHOW(jumps);
  return 0;
}
