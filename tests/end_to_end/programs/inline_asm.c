// Inline assembly with each kind of operand.

#include "pressure.h"

NOINLINE uint64_t several_outputs(uint64_t seed) {
  struct live live = start(seed);
  for (int i = 0; i < 9; i++) {
    uint64_t unused, second, third;
    uint8_t below;
    __asm__("lea 1(%4), %2; lea 2(%2), %1; lea 3(%1), %0; cmp $0x7fffffff, %k0"
            : "=r"(unused), "=r"(second), "=r"(third), "=@ccb"(below)
            : "r"(live.word[4]));
    stir(&live, second * third + below);
  }
  return finish(&live);
}

NOINLINE uint64_t early_clobbers(uint64_t seed) {
  struct live live = start(seed);
  for (int i = 0; i < 9; i++) {
    // Both outputs are written before any input is read, and the inputs die here.
    uint64_t sum, difference;
    __asm__("mov $1, %0; mov $2, %1; add %2, %0; sub %3, %1; add %3, %0; xor %2, %1"
            : "=&r"(sum), "=&r"(difference)
            : "r"(live.word[0] * 3), "r"(live.word[1] + i));
    // An input with the same value as a tied early clobber needs a register of its own.
    __asm__("not %0; add %1, %0; rol $9, %0; add %1, %0" : "+&r"(sum) : "r"(sum));
    stir(&live, sum ^ difference);
  }
  return finish(&live);
}

NOINLINE uint64_t ties(uint64_t seed) {
  struct live live = start(seed);
  for (int i = 0; i < 9; i++) {
    // One value is tied to two outputs and outlives both.
    uint64_t left, right;
    __asm__("rol $5, %0; ror $3, %1"
            : "=r"(left), "=r"(right)
            : "0"(live.word[2]), "1"(live.word[2]));
    __asm__("xadd %0, %1" : "+r"(live.half[0]), "+r"(live.half[1]));
    stir(&live, left - right);
  }
  return finish(&live);
}

NOINLINE uint64_t high_bytes(uint64_t seed) {
  struct live live = start(seed);
  for (int i = 0; i < 9; i++) {
    uint32_t high;
    __asm__("xchg %h0, %b0" : "+Q"(live.half[0]));
    __asm__("movzbl %h1, %0" : "=R"(high) : "Q"(live.half[1]));
    __asm__("add %h1, %b0; xor %b2, %h0"
            : "+&Q"(live.word[0])
            : "Q"(live.word[1]), "Q"(live.word[2]));
    stir(&live, high);
  }
  return finish(&live);
}

NOINLINE uint64_t fixed_registers(uint64_t seed) {
  struct live live = start(seed);
  for (int i = 0; i < 9; i++) {
    uint64_t low, high;
    __asm__("mul %3" : "=a"(low), "=d"(high) : "a"(live.word[0]), "r"(live.word[1]));
    __asm__("rol %%cl, %0; mov %0, %%rbx; mov %0, %%r12; pcmpeqd %%xmm3, %%xmm3"
            : "+S"(low)
            : "c"(live.byte[0])
            : "rbx", "r12", "xmm3");
    stir(&live, low + high);
  }
  return finish(&live);
}

NOINLINE uint64_t every_register(uint64_t seed) {
  struct live live = start(seed);
  uint64_t *w = live.word;
  for (int i = 0; i < 9; i++) {
    __asm__("add %1, %0; add %2, %1; add %3, %2; add %4, %3; add %5, %4; add %6, %5; add %7, %6;"
            "add %8, %7; add %9, %8; add %10, %9; add %11, %10; add %12, %k11; add %13, %12;"
            "add %14, %13; add %k0, %14"
            : "+r"(w[0]), "+r"(w[1]), "+r"(w[2]), "+r"(w[3]), "+r"(w[4]), "+r"(w[5]), "+r"(w[6]),
              "+r"(w[7]), "+r"(w[8]), "+r"(w[9]), "+r"(w[10]), "+r"(w[11]), "+r"(live.half[0]),
              "+r"(live.half[1]), "+r"(live.half[2]));
    stir(&live, i);
  }
  return finish(&live);
}

NOINLINE uint64_t vectors_and_memory(uint64_t seed) {
  static uint64_t cells[8];
  struct live live = start(seed);
  for (int i = 0; i < 9; i++) {
    __asm__("subsd %1, %0" : "+x"(live.real[0]) : "x"(live.real[17]));
    __asm__("add %1, %0" : "+m"(cells[live.word[3] % 8]) : "r"(live.word[4]));
    stir(&live, cells[i % 8]);
  }
  return finish(&live);
}

int main(void) {
  SHOW(several_outputs);
  SHOW(early_clobbers);
  SHOW(ties);
  SHOW(high_bytes);
  SHOW(fixed_registers);
  SHOW(every_register);
  SHOW(vectors_and_memory);
  return 0;
}
