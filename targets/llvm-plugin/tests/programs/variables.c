// At the trap, one variable is in a slot and another has left the register that it arrived in.

#define NOINLINE __attribute__((noinline))
#define ALL                                                                                        \
  "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "r8", "r9", "r10", "r11", "r12", "r13", "r14",  \
      "r15"

NOINLINE long square(long number) {
  __asm__ volatile("" : "+r"(number));
  return number * number;
}

NOINLINE long subject(long seed) {
  long spilled = square(seed);
  __asm__ volatile("xor %%eax, %%eax" ::: ALL);
  long moved = square(seed + 10);
  __asm__ volatile("xor %%eax, %%eax" ::: "rax");
  __asm__ volatile("int3; nop" ::: "rax");
  return spilled + moved;
}

int main(int count, char **arguments) {
  (void)arguments;
  return subject(count + 36) != 37 * 37 + 47 * 47;
}
