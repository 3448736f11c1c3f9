// Lists of consecutive D and Q registers, built from and taken apart into more vectors than fit.

#include "pressure.h"

#include <arm_neon.h>

enum { VECTORS = 34, SIZE = 1024 };

#define LIST(lanes, length, ...) ((uint8x##lanes##x##length##_t){{__VA_ARGS__}})

static uint8_t memory[SIZE];

static NOINLINE void fill(uint64_t seed) {
  for (int i = 0; i < SIZE; i++)
    memory[i] = (seed = mix(seed, i)) >> 20;
}

static NOINLINE uint64_t digest(uint64_t hash) {
  for (int i = 0; i < SIZE; i++)
    hash = mix(hash, memory[i]);
  return hash;
}

// The same test for each width: `q` is empty for D registers.
#define STRUCTURES(name, q, lanes)                                                                 \
  NOINLINE uint64_t name(uint64_t seed) {                                                          \
    fill(seed);                                                                                    \
    uint8x##lanes##_t v[VECTORS];                                                                  \
    UNROLLED for (int i = 0; i < VECTORS; i++) v[i] = vld1##q##_u8(memory + 17 * i);               \
    uint8_t *at = memory;                                                                          \
    for (uint64_t left = opaque(6); left > 0; left--, at += 4 * lanes) {                           \
      uint8x##lanes##x4_t four = vld4##q##_u8(at);                                                 \
      uint8x##lanes##x3_t three = vld3##q##_u8(at + 100);                                          \
      uint8x##lanes##x2_t two = vld2##q##_dup_u8(at + 200);                                        \
      UNROLLED for (int i = 0; i < VECTORS; i++) {                                                 \
        v[i] += (four.val[i % 4] ^ v[(i + 5) % VECTORS]) * three.val[i % 3] + two.val[i % 2];      \
      }                                                                                            \
      /* In another order, with one vector twice, and from two lists. */                           \
      vst4##q##_u8(at + 300, LIST(lanes, 4, v[9], v[2], v[9], four.val[0]));                       \
      vst3##q##_u8(at + 400, LIST(lanes, 3, three.val[2], three.val[1], four.val[3]));             \
      if (v[3][1] & 4)                                                                             \
        seed = churn(seed);                                                                        \
      vst2##q##_u8(at + 500, LIST(lanes, 2, four.val[1], four.val[2]));                            \
      three = vld3##q##_lane_u8(at + 7, LIST(lanes, 3, v[4], v[20], v[4]), 3);                     \
      v[4] = three.val[2], v[11] = three.val[0], v[20] = three.val[1];                             \
      vst4##q##_lane_u8(at + 9, four, 5);                                                          \
      vst1##q##_u8_x3(at + 550, three);                                                            \
    }                                                                                              \
    UNROLLED for (int i = 0; i < VECTORS; i++) vst1##q##_u8(memory + 16 * i, v[i]);                \
    return digest(seed);                                                                           \
  }

STRUCTURES(d_structures, , 8)
STRUCTURES(q_structures, q, 16)

// Tables that overlap, change in the loop and outlive a call.
NOINLINE uint64_t tables(uint64_t seed) {
  fill(seed);
  uint8x16x4_t t[7];
  UNROLLED for (int i = 0; i < 7; i++) t[i] = vld1q_u8_x4(memory + 64 * i);
  uint8x16_t x = vld1q_u8(memory + 600), mask = vdupq_n_u8(63);
  for (uint64_t left = opaque(9); left > 0; left--) {
    UNROLLED for (int i = 0; i < 7; i++) {
      uint8x16x4_t *next = &t[(i + 1) % 7];
      x += vqtbl4q_u8(t[i], x & mask);
      x = vqtbx3q_u8(x, LIST(16, 3, t[i].val[3], next->val[0], x), x & mask);
      uint8x8_t low = vqtbl2_u8(LIST(16, 2, t[i].val[1], t[i].val[2]), vget_low_u8(x >> 3));
      next->val[i % 4] ^= vcombine_u8(low, vget_high_u8(x));
    }
    if (x[0] & 1)
      x[1] = churn(x[2]);
  }
  UNROLLED for (int i = 0; i < 7; i++) vst4q_u8(memory + 64 * i, t[i]);
  return digest(x[5]);
}

// A list that arrives in registers and leaves in others.
NOINLINE float32x4x4_t rotate(float32x4x4_t list) {
  return (float32x4x4_t){{list.val[3], list.val[0], list.val[1], list.val[2] * 0.5f}};
}

NOINLINE uint64_t passed(uint64_t seed) {
  float reals[32];
  for (int i = 0; i < 32; i++)
    reals[i] = (uint8_t)mix(seed, i);
  float32x4x4_t kept = vld4q_f32(reals), moving = vld4q_f32(reals + 16);
  for (uint64_t left = opaque(seed % 5); left > 0; left--) {
    moving = rotate(moving);
    moving.val[1] += kept.val[2];
  }
  vst4q_f32(reals, moving);
  vst1q_f32_x4(reals + 16, kept);
  for (int i = 0; i < 32; i++)
    seed = mix(seed, bits_of(reals[i]));
  return seed;
}

int main(void) {
  SHOW(d_structures);
  SHOW(q_structures);
  SHOW(tables);
  SHOW(passed);
  return 0;
}
