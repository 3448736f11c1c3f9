// RISC-V's groups, segments and masks, each at the limit of the registers or past it.

#include "vectors.h"

#include <riscv_vector.h>

#define LOAD_M1(i, next) vuint32m1_t v##i = __riscv_vle32_v_u32m1(words[i], length);
#define LOAD_M2(i, next) vuint32m2_t v##i = __riscv_vle32_v_u32m2(words[i], length);
#define LOAD_M4(i, next) vuint32m4_t v##i = __riscv_vle32_v_u32m4(words[i], length);
#define LOAD_M8(i, next) vuint32m8_t v##i = __riscv_vle32_v_u32m8(words[i], length);
#define STORE(i, next) __riscv_vse32(words[i], v##i, length);

// The inner loop of a matrix product, with groups of each size.
#define ACCUMULATE(i, next) v##i = __riscv_vmacc(v##i, words[36][round + i], a, length);
#define PRODUCT(name, m, LOAD, EACH)                                                               \
  NOINLINE uint64_t name(uint64_t seed) {                                                          \
    fill(seed);                                                                                    \
    size_t length = __riscv_vsetvl_e32##m(opaque(60));                                             \
    EACH(LOAD)                                                                                     \
    ROUNDS(round) {                                                                                \
      vuint32##m##_t a = __riscv_vle32_v_u32##m(words[35] + round, length);                        \
      EACH(ACCUMULATE)                                                                             \
    }                                                                                              \
    EACH(STORE)                                                                                    \
    return digest(seed);                                                                           \
  }

PRODUCT(singles_that_fit, m1, LOAD_M1, EACH_OF_26)
PRODUCT(singles_that_spill, m1, LOAD_M1, EACH_OF_34)
PRODUCT(pairs_that_spill, m2, LOAD_M2, EACH_OF_18)
PRODUCT(fours_that_fit, m4, LOAD_M4, EACH_OF_6)
PRODUCT(fours_that_spill, m4, LOAD_M4, EACH_OF_10)
PRODUCT(eights_that_fit, m8, LOAD_M8, EACH_OF_3)
PRODUCT(eights_that_spill, m8, LOAD_M8, EACH_OF_6)

// Each mask must pass through v0, which a masked result must keep out of.
NOINLINE uint64_t masks(uint64_t seed) {
  fill(seed);
  size_t length = __riscv_vsetvl_e32m4(opaque(29));
  EACH_OF_6(LOAD_M4)
#define COMPARE(i, next) vbool8_t p##i = __riscv_vmsgtu(v##i, v##next, length);
  EACH_OF_6(COMPARE)
  ROUNDS(round) {
#define STEP(i, next)                                                                              \
  v##i = __riscv_vadd_mu(p##next, v##i, v##i, v##next, length);                                    \
  p##i = __riscv_vmxor(p##i, __riscv_vmsltu(v##i, 1u << 31, length), length);
    EACH_OF_6(STEP)
#undef STEP
    if (__riscv_vcpop(p2, length) & 1)
      seed = churn(seed);
  }
  EACH_OF_6(STORE)
  return digest(seed);
}

// A result that is wider or narrower than its source may not overlap it freely, nor may a gather's.
NOINLINE uint64_t widths(uint64_t seed) {
  fill(seed);
  size_t length = __riscv_vsetvl_e32m2(opaque(15));
  EACH_OF_10(LOAD_M2)
  vuint64m4_t wide = __riscv_vzext_vf2(v0, length);
  ROUNDS(round) {
    vuint8mf2_t bytes = __riscv_vle8_v_u8mf2((uint8_t *)words[20] + round, length);
#define STEP(i, next)                                                                              \
  wide = __riscv_vwmaccu(wide, v##i, v##next, length);                                             \
  v##i =                                                                                           \
      __riscv_vadd(__riscv_vnsrl(wide, 9 + i, length), __riscv_vzext_vf4(bytes, length), length);  \
  v##i = __riscv_vslideup(                                                                         \
      v##next, __riscv_vrgather(v##i, __riscv_vand(v##next, 3, length), length), 1, length);
    EACH_OF_10(STEP)
#undef STEP
  }
  EACH_OF_10(STORE)
  return digest(seed);
}

// Tuples of registers and of groups, taken apart and put together in another order.
NOINLINE uint64_t segments(uint64_t seed) {
  fill(seed);
  size_t length = __riscv_vsetvl_e32m1(opaque(7));
  EACH_OF_10(LOAD_M1)
  vuint32m2x3_t kept = __riscv_vlseg3e32_v_u32m2x3(words[20], length);
  ROUNDS(round) {
    vuint32m1x7_t seven = __riscv_vlseg7e32_v_u32m1x7(words[21] + round, length);
    vuint32m4x2_t two = __riscv_vlseg2e32_v_u32m4x2(words[23] + round, length);
#define STEP(i, next)                                                                              \
  v##i = __riscv_vmacc(v##next, __riscv_vget_u32m1(seven, i % 7),                                  \
                       __riscv_vlmul_trunc_u32m1(__riscv_vget_u32m4(two, i % 2)), length);
    EACH_OF_10(STEP)
#undef STEP
    __riscv_vsseg3e32(words[25], __riscv_vcreate_v_u32m1x3(v7, __riscv_vget_u32m1(seven, 2), v7),
                      length);
    vuint32m2_t sum =
        __riscv_vadd(__riscv_vget_u32m2(kept, 0), __riscv_vlmul_ext_u32m2(v3), length);
    kept = __riscv_vcreate_v_u32m2x3(__riscv_vget_u32m2(kept, 1), __riscv_vget_u32m2(kept, 2), sum);
    __riscv_vsseg3e32(words[26], kept, length);
    if (__riscv_vmv_x(v5) & 4)
      seed = churn(seed);
  }
  EACH_OF_10(STORE)
  return digest(seed);
}

// It must preserve half of the registers, and needs them all itself.
NOINLINE vuint32m2_t crowded_callee(vbool16_t active, vuint32m2_t a, size_t length) {
  EACH_OF_18(LOAD_M2)
  ROUNDS(round) {
#define STEP(i, next)                                                                              \
  a = __riscv_vadd_mu(active, a, a, v##i, length), v##i = __riscv_vxor(v##next, a, length);
    EACH_OF_18(STEP)
#undef STEP
  }
  return a;
}

NOINLINE uint64_t vector_calls(uint64_t seed) {
  fill(seed);
  size_t length = __riscv_vsetvl_e32m2(opaque(13));
  EACH_OF_10(LOAD_M2)
  vbool16_t some = __riscv_vmsgtu(v0, v1, length);
  ROUNDS(round) {
    vuint32m2_t result = crowded_callee(some, v4, length);
#define STEP(i, next) v##i = __riscv_vadd_mu(some, v##i, v##next, result, length);
    EACH_OF_10(STEP)
#undef STEP
  }
  EACH_OF_10(STORE)
  return digest(seed);
}

// Every register is taken, and the values change places.
NOINLINE uint64_t rotation(uint64_t seed) {
  fill(seed);
  size_t length = __riscv_vsetvl_e32m4(opaque(31));
  EACH_OF_10(LOAD_M4)
  for (uint64_t left = opaque(seed); left > 0; left--) {
    vuint32m4_t first = v0;
#define STEP(i, next) v##i = next == 0 ? first : v##next;
    EACH_OF_10(STEP)
#undef STEP
    v7 = __riscv_vadd(v7, v2, length);
  }
  EACH_OF_10(STORE)
  return digest(seed);
}

// Several lengths are live while the scalar registers are short too, so the second round spills
// what `vsetvli` reads. A load that may stop early gives a length of its own.
NOINLINE uint64_t lengths(uint64_t seed) {
  fill(seed);
  struct live live = start(seed);
  size_t length = __riscv_vsetvl_e32m4(opaque(23));
  EACH_OF_10(LOAD_M4)
  ROUNDS(round) {
    size_t loaded;
    vuint32m4_t x = __riscv_vle32ff_v_u32m4(words[30] + round, &loaded, length);
    stir(&live, loaded + __riscv_vmv_x(v1));
#define STEP(i, next)                                                                              \
  v##i = __riscv_vmacc_tu(v##i, (uint32_t)live.word[i], x,                                         \
                          live.word[next] % 4 + (i % 2 ? 0 : loaded / 2));
    EACH_OF_10(STEP)
#undef STEP
  }
  EACH_OF_10(STORE)
  return digest(seed + finish(&live));
}

int main(void) {
  SHOW(singles_that_fit);
  SHOW(singles_that_spill);
  SHOW(pairs_that_spill);
  SHOW(fours_that_fit);
  SHOW(fours_that_spill);
  SHOW(eights_that_fit);
  SHOW(eights_that_spill);
  SHOW(masks);
  SHOW(widths);
  SHOW(segments);
  SHOW(vector_calls);
  SHOW(rotation);
  SHOW(lengths);
  return 0;
}
