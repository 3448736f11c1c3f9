// Two arms, whose values do not fit in the registers together. Only a profile tells which is hot.

#include "pressure.h"

#define ARM(name, v)                                                                               \
  __asm__ volatile("# begin " #name "\n" : "+r"(v[0]), "+r"(v[1]), "+r"(v[2]), "+r"(v[3]));        \
  __asm__ volatile("" : "+r"(v[4]), "+r"(v[5]), "+r"(v[6]), "+r"(v[7]));                           \
  __asm__ volatile("" : "+r"(v[8]));                                                               \
  __asm__ volatile("# end " #name "\n")

NOINLINE uint64_t run(const volatile char *choice, int rounds) {
  uint64_t left[9], right[9], hash = 0;
  UNROLLED for (int i = 0; i < 9; i++) left[i] = opaque(i), right[i] = opaque(~i);
  while (rounds--) {
    if (*choice == 'l') {
      ARM(left, left);
    } else {
      ARM(right, right);
    }
  }
  UNROLLED for (int i = 0; i < 9; i++) hash = mix(mix(hash, left[i]), right[i]);
  return hash;
}

int main(int count, char **arguments) {
  // The other arm runs too, or it would be compiled for size.
  return count != 2 || (run(arguments[1], 100000) ^ run("left", 100) ^ run("right", 100)) == 0;
}
