// SVE's vectors, predicates and tuples, each at the limit of the registers or past it.

#include "vectors.h"

#include <arm_neon_sve_bridge.h>
#include <arm_sve.h>

#define ALL svptrue_b32()
#define LOAD_WORDS(i, next) svuint32_t v##i = svld1(ALL, words[i]);
#define STORE_WORDS(i, next) svst1(ALL, words[i], v##i);
#define LOAD_REALS(i, next) svfloat32_t v##i = svld1(ALL, reals[i]);
#define STORE_REALS(i, next) svst1(ALL, reals[i], v##i);

// The inner loop of a matrix product.
#define ACCUMULATE(i, next) v##i = svmla_x(ALL, v##i, i % 2 ? a : b, reals[36][round + i / 2]);
#define PRODUCT(name, EACH)                                                                        \
  NOINLINE uint64_t name(uint64_t seed) {                                                          \
    fill(seed);                                                                                    \
    EACH(LOAD_REALS)                                                                               \
    ROUNDS(round) {                                                                                \
      svfloat32_t a = svld1(ALL, reals[34] + round), b = svld1(ALL, reals[35] + round);            \
      EACH(ACCUMULATE)                                                                             \
    }                                                                                              \
    EACH(STORE_REALS)                                                                              \
    return digest(seed);                                                                           \
  }

PRODUCT(product_that_fits, EACH_OF_26)
PRODUCT(product_that_spills, EACH_OF_34)

// Each of these instructions overwrites an operand, and some operands live on.
NOINLINE uint64_t destructive(uint64_t seed) {
  fill(seed);
  EACH_OF_18(LOAD_WORDS)
  ROUNDS(round) {
    svuint32_t x = svld1(ALL, words[30] + round), odd = svorr_x(ALL, x, 1);
#define STEP(i, next)                                                                              \
  x = svmla_x(ALL, v##next, svabd_x(ALL, x, v##i), odd);                                           \
  v##i = svlsr_x(ALL, svmax_x(ALL, svdiv_x(ALL, x, odd), v##i), svclz_x(ALL, x)) + x;
    EACH_OF_18(STEP)
#undef STEP
  }
  EACH_OF_18(STORE_WORDS)
  return digest(seed);
}

// More predicates than there are, of which only eight can govern a load or a sum.
NOINLINE uint64_t predicates(uint64_t seed) {
  fill(seed);
#define COMPARE(i, next)                                                                           \
  svbool_t p##i = svcmpgt(ALL, svld1(ALL, words[i]), svld1(ALL, words[next]));
  EACH_OF_18(COMPARE)
  svuint32_t sum = svdup_u32(1);
  ROUNDS(round) {
#define STEP(i, next)                                                                              \
  sum = svadd_m(p##i, sum, svld1(p##next, words[i] + round));                                      \
  p##i = sveor_z(ALL, p##i, svcmplt(p##next, sum, 1u << 31));
    EACH_OF_18(STEP)
#undef STEP
    if (svptest_first(ALL, p3))
      seed = churn(seed);
  }
#define STORE(i, next) svst1(p##i, words[i], sum);
  EACH_OF_18(STORE)
#undef STORE
  return digest(seed);
}

// Tuples that are taken apart, put together in another order, and kept across a call.
NOINLINE uint64_t tuples(uint64_t seed) {
  fill(seed);
#define LOAD(i, next) svuint32x4_t t##i = svld4(ALL, words[i]);
  EACH_OF_6(LOAD)
#undef LOAD
  ROUNDS(round) {
    svuint32x3_t three = svld3(ALL, words[20] + round);
    svuint32x2_t two = svld2(ALL, words[21] + round);
#define STEP(i, next)                                                                              \
  t##i =                                                                                           \
      svset4(t##i, i % 4,                                                                          \
             svtbl2(svcreate2(svget4(t##next, 3), svget3(three, i % 3)), svget2(two, i % 2) & 7) + \
                 svget4(t##i, (i + 1) % 4));                                                       \
  svst4(ALL, words[10 + i], t##i);
    EACH_OF_6(STEP)
#undef STEP
    svst3(ALL, words[22], svcreate3(svget3(three, 2), svget4(t0, 1), svget3(three, 2)));
    if (svlastb(ALL, svget4(t2, 2)) & 4)
      seed = churn(seed);
    svst2(ALL, words[23], svcreate2(svget2(two, 1), svget2(two, 0)));
  }
#define STORE(i, next) svst4(ALL, words[i], t##i);
  EACH_OF_6(STORE)
#undef STORE
  return digest(seed);
}

// It must preserve half of the vectors and most predicates, and needs them all itself.
NOINLINE svuint32x2_t crowded_callee(svbool_t active, svuint32_t a, svuint32x2_t pair) {
  EACH_OF_34(LOAD_WORDS)
  ROUNDS(round) {
#define STEP(i, next) a = svadd_m(active, a, v##i), v##i = sveor_x(ALL, v##next, a);
    EACH_OF_34(STEP)
#undef STEP
  }
  return svcreate2(svget2(pair, 1) + a, svget2(pair, 0));
}

NOINLINE uint64_t vector_calls(uint64_t seed) {
  fill(seed);
  EACH_OF_18(LOAD_WORDS)
  svbool_t some = svcmpgt(ALL, v0, v1), others = svcmpgt(ALL, v2, v3);
  ROUNDS(round) {
    svuint32x2_t pair = crowded_callee(some, v4, svcreate2(v6, v5));
#define STEP(i, next) v##i = svadd_m(i % 3 ? some : others, v##i, svget2(pair, i % 2));
    EACH_OF_18(STEP)
#undef STEP
  }
  EACH_OF_18(STORE_WORDS)
  return digest(seed);
}

// Every register is taken, and the values change places.
NOINLINE uint64_t rotation(uint64_t seed) {
  fill(seed);
  EACH_OF_34(LOAD_WORDS)
  for (uint64_t left = opaque(seed); left > 0; left--) {
    svuint32_t first = v0;
#define STEP(i, next) v##i = next == 0 ? first : v##next;
    EACH_OF_34(STEP)
#undef STEP
    v7 += v20;
  }
  EACH_OF_34(STORE_WORDS)
  return digest(seed);
}

// Floats, NEON's vectors and scalable ones share the registers, but not the slots.
NOINLINE uint64_t three_sizes(uint64_t seed) {
  fill(seed);
  struct live live = start(seed);
  EACH_OF_10(LOAD_WORDS)
  uint32x4_t fixed = vld1q_u32(words[20]);
  ROUNDS(round) {
    stir(&live, svaddv(ALL, v3));
#define STEP(i, next)                                                                              \
  fixed += svget_neonq(v##next);                                                                   \
  v##i += svdup_neonq(fixed) ^ svreinterpret_u32(svdup_f64(live.real[i]));
    EACH_OF_10(STEP)
#undef STEP
    if (fixed[1] & 1)
      seed = churn(seed);
  }
  EACH_OF_10(STORE_WORDS)
  return digest(seed + finish(&live));
}

// A gather's result and the first-fault register.
NOINLINE uint64_t gathers(uint64_t seed) {
  fill(seed);
  EACH_OF_34(LOAD_WORDS)
  ROUNDS(round) {
    svsetffr();
#define STEP(i, next) v##i += svldff1_gather_index(ALL, words[36], v##next & 127);
    EACH_OF_34(STEP)
#undef STEP
    seed += svcntp_b32(ALL, svrdffr());
  }
  EACH_OF_34(STORE_WORDS)
  return digest(seed);
}

int main(void) {
  SHOW(product_that_fits);
  SHOW(product_that_spills);
  SHOW(destructive);
  SHOW(predicates);
  SHOW(tuples);
  SHOW(vector_calls);
  SHOW(rotation);
  SHOW(three_sizes);
  SHOW(gathers);
  return 0;
}
