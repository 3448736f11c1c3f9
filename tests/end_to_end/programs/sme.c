// SME: switches of mode with values live across them, tiles, and SME2's lists and counters.

#include "pressure.h"

#include <arm_sme.h>

// What is inlined here does not depend on the mode.
#pragma clang diagnostic ignored "-Waarch64-sme-attributes"

#define STREAMING __attribute__((target("sme"))) NOINLINE
#define WITH_SME2 __attribute__((target("sme2"))) NOINLINE

static uint32_t data[256];

static STREAMING double streamed(double factor, uint64_t seed) __arm_streaming {
  svuint32_t numbers = svindex_u32(seed, 3);
  svst1_u32(svwhilelt_b32(0, 4), data, svmul_u32_x(svptrue_b32(), numbers, numbers));
  return factor * (data[3] & 0xff);
}

static STREAMING double either(double factor) __arm_streaming_compatible { return factor + 1; }

// A switch leaves nothing in a vector register, and may change their length.
STREAMING uint64_t switching(uint64_t seed) {
  struct live live = start(seed);
  for (uint64_t left = opaque(3); left > 0; left--) {
    live.real[0] = streamed(live.real[1], live.word[2]) + either(live.real[3]);
    stir(&live, bits_of(live.real[0]));
  }
  return finish(&live);
}

__arm_locally_streaming STREAMING uint64_t locally(uint64_t seed) {
  struct live live = start(seed);
  svuint32_t kept = svindex_u32(seed, 5);
  stir(&live, churn(seed));
  return finish(&live) + svaddv_u32(svwhilelt_b32(0, 4), kept);
}

// Debian's runtime lacks it, and only a caller that has tiles of its own would need it.
void __arm_tpidr2_save(void) { __builtin_trap(); }

// LLVM names the tiles before allocation. Only their operands are chosen.
__arm_new("za") __arm_locally_streaming STREAMING uint64_t tiled(uint64_t seed) {
  const svbool_t all = svptrue_b8();
  for (uint64_t left = opaque(5); left > 0; left--, seed = mix(seed, left)) {
    svmopa_za32_m(0, all, all, svindex_u8(seed, 3), svindex_u8(seed >> 8, left));
    svmopa_za32_m(1, all, all, svindex_u8(seed >> 16, 5), svindex_u8(seed, 3));
  }
  svuint32_t row = svread_hor_za32_m(svdup_u32(0), all, 0, seed & 3);
  return svaddv(all, svread_ver_za32_m(row, svwhilelt_b32(0, 2), 1, seed >> 2 & 3));
}

void elsewhere(void) __arm_streaming __attribute__((weak));

// Never called, since few emulators can run it. It has more counters and lists than there are
// registers.
WITH_SME2 void lists(uint32_t *to, const uint32_t *from, const int64_t *ends) __arm_streaming {
#define TEN(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7) each(8) each(9)
#define LOAD(n)                                                                                    \
  svcount_t count##n = svwhilelt_c32((int64_t)0, ends[n], 4);                                      \
  svuint32x4_t list##n = svld1_vnum_x4(count##n, from, 4 * n);
#define STORE(n)                                                                                   \
  svst1_vnum(count##n, to, 4 * n, svzip(svadd(list##n, svget4(list0, n % 4))));                    \
  svst1_vnum(count##n, to, 40 + 2 * n, svcreate2(svget4(list##n, 3), svget4(list9, 1)));
  TEN(LOAD)
  TEN(STORE)
  elsewhere();
  TEN(STORE)
}

int main(void) {
  SHOW(switching);
  SHOW(locally);
  SHOW(tiled);
  return 0;
}
