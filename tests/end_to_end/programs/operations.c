// Every operation on every type, so that a target meets the opcodes that real programs seldom have.

#include "pressure.h"

#define FOLD(value) hash = hash * 31 + (uint64_t)(value)

#define ATOMICS(type, order)                                                                       \
  {                                                                                                \
    static type cell;                                                                              \
    type expected = hash;                                                                          \
    FOLD(__atomic_fetch_add(&cell, a, order) + __atomic_load_n(&cell, __ATOMIC_ACQUIRE));          \
    FOLD(__atomic_fetch_sub(&cell, b, order));                                                     \
    FOLD(__atomic_fetch_nand(&cell, hash, order));                                                 \
    FOLD(__atomic_fetch_max(&cell, a, order));                                                     \
    FOLD(__atomic_fetch_and(&cell, hash, order));                                                  \
    FOLD(__atomic_fetch_or(&cell, b, order));                                                      \
    FOLD(__atomic_fetch_min(&cell, hash, order));                                                  \
    FOLD(__atomic_fetch_xor(&cell, a, order));                                                     \
    FOLD(__atomic_compare_exchange_n(&cell, &expected, b, 0, order, __ATOMIC_RELAXED));            \
    FOLD(__atomic_exchange_n(&cell, expected, order));                                             \
    __atomic_thread_fence(order);                                                                  \
  }

NOINLINE uint64_t atomics(uint64_t seed) {
  struct live live = start(seed);
  uint64_t hash = seed, a = live.word[0], b = live.word[1];
  ATOMICS(int8_t, __ATOMIC_SEQ_CST)
  ATOMICS(uint16_t, __ATOMIC_RELAXED)
  ATOMICS(int32_t, __ATOMIC_ACQUIRE)
  ATOMICS(uint32_t, __ATOMIC_ACQ_REL)
  ATOMICS(int64_t, __ATOMIC_RELAXED)
  ATOMICS(uint64_t, __ATOMIC_RELEASE)
  stir(&live, hash);
  return finish(&live);
}

#define INTEGERS(type)                                                                             \
  {                                                                                                \
    volatile type cell = hash;                                                                     \
    type a = cell, b = opaque(seed + 2) | 1, result;                                               \
    FOLD(a / b), FOLD((type)hash % b), FOLD(a >> (b & 7)), FOLD(a >> 3), FOLD(a < b), FOLD(a < 9); \
    FOLD(__builtin_mul_overflow(a, b, &result)), FOLD(result);                                     \
    FOLD(__builtin_elementwise_add_sat(a, b)), FOLD(__builtin_elementwise_max(a, b));              \
  }

NOINLINE uint64_t integers(uint64_t seed) {
  uint64_t hash = churn(seed);
  INTEGERS(int8_t) INTEGERS(uint8_t) INTEGERS(int16_t) INTEGERS(uint16_t);
  INTEGERS(int32_t) INTEGERS(uint32_t) INTEGERS(int64_t) INTEGERS(uint64_t);
  FOLD(__builtin_popcountll(hash)), FOLD(__builtin_clzll(hash | 1)), FOLD(__builtin_ctz(hash | 64));
  FOLD(__builtin_bswap64(hash)), FOLD(__builtin_bitreverse32(hash));
  FOLD(__builtin_rotateleft32(hash, seed)), FOLD((__int128)(int64_t)hash * seed >> 64);
  if (opaque(seed) == 99)
    __builtin_trap();
  if (opaque(seed) == 98) {
    __builtin_debugtrap();
    FOLD(__builtin_readcyclecounter());
  }
  return hash;
}

#define REAL(value) FOLD(bits_of(value))

#define FLOATS(type, f)                                                                            \
  {                                                                                                \
    volatile type cells[] = {(int32_t)hash % 99, (uint32_t)hash, (int64_t)hash, hash, 0};          \
    type a = cells[0] / 4, b = cells[1], c = cells[2], d = cells[3];                               \
    REAL(a + b), REAL(a - c), REAL(a * d), REAL(b / d), REAL(-a), REAL(__builtin_sqrt##f(b));      \
    REAL(__builtin_fma##f(a, b, c)), REAL(__builtin_fma##f(a, b, -d));                             \
    REAL(__builtin_fma##f(-a, c, d)), REAL(__builtin_fma##f(-b, c, -d));                           \
    REAL(__builtin_fabs##f(c)), REAL(__builtin_copysign##f(b, a));                                 \
    REAL(__builtin_fmin##f(a, c)), REAL(__builtin_fmax##f(b, c)), REAL(a < c ? b : d);             \
    REAL(__builtin_floor##f(a)), REAL(__builtin_rint##f(a)), REAL((float)c);                       \
    FOLD(a == b), FOLD(a <= c), FOLD(__builtin_isnormal(a)), FOLD(__builtin_isless(a, d));         \
    FOLD((int32_t)a), FOLD((uint32_t)(b / 2)), FOLD((int64_t)(c / 2)), FOLD((uint64_t)(d / 2));    \
    FOLD(__builtin_lround##f(a));                                                                  \
  }

NOINLINE uint64_t reals(uint64_t seed) {
  struct live live = start(seed);
  uint64_t hash = churn(seed);
  FLOATS(float, f)
  FLOATS(double, )

  FOLD(__builtin_flt_rounds());

  stir(&live, hash);
  return finish(&live);
}

int main(void) {
  SHOW(atomics);
  SHOW(integers);
  SHOW(reals);
  return 0;
}
