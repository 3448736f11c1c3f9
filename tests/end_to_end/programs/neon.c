// More vectors than registers, with narrower views, low-only operands, and calls that keep half.

#include "pressure.h"

#include <arm_acle.h>
#include <arm_neon.h>

// Assembly does not record the features of each function.
__asm__(".arch armv8.2-a+aes+sha2+dotprod+fp16");

enum { VECTORS = 35 };

INLINE uint64x2_t vector_of(uint64_t seed) {
  return (uint64x2_t){opaque(mix(seed, 1)), opaque(seed)};
}

INLINE uint64_t mix_vector(uint64_t hash, uint64x2_t v) { return mix(mix(hash, v[0]), v[1]); }

// Runs `step` on each vector `a` with two others, `b` and `c`.
#define UNDER_PRESSURE(name, features, type, step)                                                 \
  NOINLINE __attribute__((target(features))) uint64_t name(uint64_t seed) {                        \
    type v[VECTORS];                                                                               \
    UNROLLED for (int i = 0; i < VECTORS; i++) v[i] = (type)vector_of(seed = mix(seed, i));        \
    for (uint64_t left = opaque(4); left > 0; left--) {                                            \
      UNROLLED for (int i = 0; i < VECTORS; i++) {                                                 \
        type a = v[i], b = v[(i + 1) % VECTORS], c = v[(i + 19) % VECTORS];                        \
        v[i] = step;                                                                               \
      }                                                                                            \
    }                                                                                              \
    UNROLLED for (int i = 0; i < VECTORS; i++) seed = mix_vector(seed, (uint64x2_t)v[i]);          \
    return seed;                                                                                   \
  }

// A 16-bit element can only be chosen from v0 to v15.
UNDER_PRESSURE(by_element, "simd", int16x8_t, vmlaq_laneq_s16(a, b, c, 5))

UNDER_PRESSURE(halves, "simd", uint16x8_t,
               vshrn_high_n_u32(vqmovn_u32(vmull_high_u16(a, b) >> 15),
                                vmull_u16(vget_low_u16(c), vget_low_u16(a)), 9))

// A D instruction zeroes the upper half, which is then read.
UNDER_PRESSURE(zeroed, "simd", uint8x16_t,
               vbslq_u8(a, b, c) + vcombine_u8(vget_low_u8(b) * vget_low_u8(a), vdup_n_u8(0)))

UNDER_PRESSURE(reduced, "simd", uint8x16_t,
               vsetq_lane_u8(vmaxvq_u8(b), a, 3) + (uint8x16_t)vdupq_n_u16(vaddlvq_u8(c)))

UNDER_PRESSURE(ciphers, "aes,sha2", uint8x16_t,
               (uint8x16_t)vsha256hq_u32((uint32x4_t)vaesmcq_u8(vaeseq_u8(a, b)), (uint32x4_t)c,
                                         (uint32x4_t)a))

UNDER_PRESSURE(checksums, "crc,dotprod", uint32x4_t,
               vdotq_u32(a, (uint8x16_t)b, (uint8x16_t)c) + __crc32cw(a[0], c[1]))

UNDER_PRESSURE(half_precision, "fp16", int16x8_t,
               vcvtq_s16_f16(vfmaq_laneq_f16(vcvtq_f16_s16(a >> 2), vcvtq_f16_s16(b >> 8),
                                             vcvtq_f16_s16(c >> 8), 2)))

// Each callee uses every register that its convention lets it.
NOINLINE uint64_t standard(uint64_t seed) { return halves(seed) + churn(seed); }

#define CONVENTION(name)                                                                           \
  NOINLINE __attribute__((name)) uint64_t name(uint64_t seed) { return standard(seed) + 1; }

CONVENTION(aarch64_vector_pcs)
CONVENTION(preserve_most)
CONVENTION(preserve_all)
CONVENTION(preserve_none)

// Few enough vectors that the callee-saved registers tempt. The standard call keeps only `narrow`.
#define ACROSS(callee)                                                                             \
  NOINLINE uint64_t across_##callee(uint64_t seed) {                                               \
    uint64x2_t wide[5];                                                                            \
    uint32x2_t narrow[5];                                                                          \
    UNROLLED for (int i = 0; i < 5; i++) narrow[i] = vmovn_u64(wide[i] = vector_of(seed + i));     \
    for (uint64_t left = opaque(3); left > 0; left--) {                                            \
      seed = callee(seed);                                                                         \
      UNROLLED for (int i = 0; i < 5; i++) {                                                       \
        wide[i] = vmlal_u32(wide[i], narrow[i], vdup_n_u32(seed));                                 \
        narrow[i] += (uint32x2_t)vget_low_u64(wide[(i + 1) % 5]);                                  \
      }                                                                                            \
    }                                                                                              \
    UNROLLED for (int i = 0; i < 5; i++) seed = mix_vector(seed, vaddw_u32(wide[i], narrow[i]));   \
    return seed;                                                                                   \
  }

ACROSS(standard)
ACROSS(aarch64_vector_pcs)
ACROSS(preserve_most)
ACROSS(preserve_all)
ACROSS(preserve_none)

int main(void) {
  SHOW(by_element);
  SHOW(halves);
  SHOW(zeroed);
  SHOW(reduced);
  SHOW(ciphers);
  SHOW(checksums);
  SHOW(half_precision);
  SHOW(across_standard);
  SHOW(across_aarch64_vector_pcs);
  SHOW(across_preserve_most);
  SHOW(across_preserve_all);
  SHOW(across_preserve_none);
  return 0;
}
