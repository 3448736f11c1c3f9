// Small locals beyond the reach of an offset, so that LLVM addresses several from one register.

#include "pressure.h"

static NOINLINE void touch(volatile void *object, uint64_t value) {
  *(volatile uint8_t *)object = value;
}

// Gives a frame in which a small local fits a gap among the saved registers, or does not.
#define FRAME(name, words, attributes)                                                             \
  NOINLINE attributes uint64_t name(uint64_t seed) {                                               \
    volatile uint8_t near[3000];                                                                   \
    volatile uint64_t first = seed;                                                                \
    _Alignas(16) volatile uint8_t aligned[16];                                                     \
    volatile uint32_t second = 2;                                                                  \
    volatile uint8_t third = 3;                                                                    \
    volatile uint8_t far[40000];                                                                   \
    uint64_t kept[words];                                                                          \
    UNROLLED for (int i = 0; i < words; i++) kept[i] = opaque(seed + i);                           \
    touch(near, 1), touch(far, 2), touch(aligned, 3);                                              \
    touch(&first, 4), touch(&second, 5), touch(&third, 6);                                         \
    UNROLLED for (int i = 0; i < words; i++) seed = mix(seed, kept[i]);                            \
    return mix(mix(mix(mix(seed, first), second), third), aligned[0] + near[0] + far[0]);          \
  }

FRAME(odd_saves, 1, __attribute__((no_stack_protector)))
FRAME(even_saves, 2, __attribute__((no_stack_protector)))
FRAME(protected, 30, )

int main(void) {
  SHOW(odd_saves);
  SHOW(even_saves);
  SHOW(protected);
  return 0;
}
