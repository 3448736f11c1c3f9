// Calls that preserve other registers than usual, or only their low halves.

#include "pressure.h"

#if defined(__AVX512F__)
enum { LANES = 8 };
#elif defined(__AVX__)
enum { LANES = 4 };
#else
enum { LANES = 2 };
#endif
enum { VECTORS = 12 };

typedef uint64_t vector __attribute__((vector_size(LANES * sizeof(uint64_t))));

INLINE uint64_t carry_across(uint64_t seed, uint64_t (*call)(uint64_t, uint64_t, double)) {
  struct live live = start(seed);
  vector vectors[VECTORS];
  UNROLLED for (int i = 0; i < VECTORS; i++) {
    UNROLLED for (int lane = 0; lane < LANES; lane++) vectors[i][lane] = mix(live.word[i], lane);
  }
  for (uint64_t left = opaque(5); left > 0; left--) {
    stir(&live, call(live.word[0], live.word[1], live.real[2]));
    vector carry = vectors[VECTORS - 1] + live.word[2];
    UNROLLED for (int i = 0; i < VECTORS; i++) carry = vectors[i] += carry >> 3;
  }
  uint64_t hash = finish(&live);
  UNROLLED for (int i = 0; i < VECTORS; i++) {
    UNROLLED for (int lane = 0; lane < LANES; lane++) hash = mix(hash, vectors[i][lane]);
  }
  return hash;
}

INLINE uint64_t plain(uint64_t a, uint64_t b, double c) { return churn(a) + b + bits_of(c); }

// The callee is under pressure too, so it uses every register that its convention lets it.
#define CONVENTION(name)                                                                           \
  NOINLINE __attribute__((name)) void name##_callee(uint64_t *out, uint64_t a, uint64_t b) {       \
    *out = carry_across(*out + a + b, plain);                                                      \
  }                                                                                                \
  INLINE uint64_t through_##name(uint64_t a, uint64_t b, double c) {                               \
    name##_callee(&a, b, bits_of(c));                                                              \
    return a;                                                                                      \
  }                                                                                                \
  NOINLINE uint64_t calls_##name(uint64_t seed) { return carry_across(seed, through_##name); }

CONVENTION(ms_abi)
CONVENTION(preserve_most)
CONVENTION(preserve_none)

int main(void) {
  SHOW(calls_ms_abi);
  SHOW(calls_preserve_most);
  SHOW(calls_preserve_none);
  return 0;
}
