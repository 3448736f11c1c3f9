// More live values than the machine has registers, for a test to carry across the feature that it
// is about. After inlining and unrolling, each element of a `struct live` is a variable of its own.

#ifndef PRESSURE_H
#define PRESSURE_H

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define UNROLLED _Pragma("clang loop unroll(full)")

#ifdef __x86_64__
enum { WORDS = 12, HALVES = 3, BYTES = 2, REALS = 18 };
#else
enum { WORDS = 27, HALVES = 3, BYTES = 2, REALS = 34 };
#endif

struct live {
  uint64_t word[WORDS];
  uint32_t half[HALVES];
  uint8_t byte[BYTES];
  double real[REALS];
};

// A value that the compiler can neither predict nor compute again later.
INLINE uint64_t opaque(uint64_t value) {
  volatile uint64_t hidden = value;
  return hidden;
}

INLINE uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15u;
  return hash ^ (hash >> 29);
}

INLINE uint64_t bits_of(double real) {
  uint64_t bits;
  memcpy(&bits, &real, sizeof bits);
  return bits;
}

INLINE struct live start(uint64_t seed) {
  struct live live;
  UNROLLED for (int i = 0; i < WORDS; i++) live.word[i] = opaque(seed = mix(seed, 1));
  UNROLLED for (int i = 0; i < HALVES; i++) live.half[i] = opaque(seed = mix(seed, 2));
  UNROLLED for (int i = 0; i < BYTES; i++) live.byte[i] = opaque(seed = mix(seed, 3));
  UNROLLED for (int i = 0; i < REALS; i++) {
    volatile double hidden = (uint16_t)(seed = mix(seed, 4));
    live.real[i] = hidden;
  }
  return live;
}

// Changes every value. Each depends on the one before, so the work cannot be vectorised.
INLINE void stir(struct live *live, uint64_t input) {
  UNROLLED for (int i = 0; i < WORDS; i++) input = live->word[i] += input ^ (input >> 7);
  UNROLLED for (int i = 0; i < HALVES; i++) input += live->half[i] ^= (uint32_t)input * 5;
  UNROLLED for (int i = 0; i < BYTES; i++) input += live->byte[i] += (uint8_t)(input >> 8);
  double real = (uint16_t)input;
  UNROLLED for (int i = 0; i < REALS; i++) real = live->real[i] = (live->real[i] - real) * 0.5;
}

INLINE uint64_t finish(const struct live *live) {
  uint64_t hash = 0;
  UNROLLED for (int i = 0; i < WORDS; i++) hash = mix(hash, live->word[i]);
  UNROLLED for (int i = 0; i < HALVES; i++) hash = mix(hash, live->half[i]);
  UNROLLED for (int i = 0; i < BYTES; i++) hash = mix(hash, live->byte[i]);
  UNROLLED for (int i = 0; i < REALS; i++) hash = mix(hash, bits_of(live->real[i]));
  return hash;
}

// A call that really overwrites the registers that a call may overwrite.
static NOINLINE __attribute__((unused)) uint64_t churn(uint64_t seed) {
  struct live live = start(seed);
  stir(&live, seed);
  return finish(&live);
}

// Prints what `test` returns for each of some seeds.
#define SHOW(test)                                                                                 \
  for (uint64_t seed = 0; seed < 24; seed++)                                                       \
  printf("%s(%d) = %016llx\n", #test, (int)seed, (unsigned long long)test(opaque(seed)))

#endif
