// More 256-bit vectors than registers, with gathers, fused multiply-adds and narrower views.

#include "pressure.h"

#include <immintrin.h>

enum { VECTORS = 20 };

INLINE uint64_t mix_vector(uint64_t hash, __m256i vector) {
  UNROLLED for (int lane = 0; lane < 4; lane++) hash = mix(hash, vector[lane]);
  return hash;
}

NOINLINE uint64_t integers(uint64_t seed) {
  int table[64];
  for (int i = 0; i < 64; i++)
    table[i] = mix(seed, i);
  __m256i v[VECTORS];
  UNROLLED for (int i = 0; i < VECTORS; i++) v[i] = _mm256_loadu_si256((__m256i *)&table[2 * i]);
  for (uint64_t left = opaque(9); left > 0; left--) {
    UNROLLED for (int i = 0; i < VECTORS; i++) {
      v[i] =
          _mm256_add_epi32(v[i], _mm256_shuffle_epi8(v[(i + 1) % VECTORS], v[(i + 7) % VECTORS]));
    }
    // A gather faults if its result, its indices and its mask are not three registers.
    __m256i indices = _mm256_srli_epi32(v[0], 26);
    v[1] = _mm256_mask_i32gather_epi32(indices, table, indices, v[2], 4);
    v[3] = _mm256_blendv_epi8(v[4], _mm256_permutevar8x32_epi32(v[5], v[1]), v[6]);
    // A 128-bit instruction zeroes the upper half, which is then read.
    __m128i low = _mm_add_epi16(_mm256_castsi256_si128(v[7]), _mm256_extracti128_si256(v[8], 1));
    v[9] = _mm256_zextsi128_si256(low);
    if (_mm256_movemask_epi8(v[10]) & 1)
      v[11] = _mm256_set1_epi64x(churn(left));
  }
  UNROLLED for (int i = 0; i < VECTORS; i++) seed = mix_vector(seed, v[i]);
  return seed;
}

NOINLINE uint64_t reals(uint64_t seed) {
  __m256d sums[VECTORS], step = _mm256_set_pd(0.1, -0.2, 0.3, 1.0 / (seed + 2));
  UNROLLED for (int i = 0; i < VECTORS; i++) sums[i] = _mm256_set1_pd(opaque(seed + i));
  for (uint64_t left = opaque(9); left > 0; left--) {
    UNROLLED for (int i = 0; i < VECTORS; i++) {
      sums[i] = _mm256_fmadd_pd(sums[(i + 3) % VECTORS], step, sums[i]);
    }
    sums[0] = _mm256_fmsub_pd(step, step, sums[0]);
    step = _mm256_permute4x64_pd(step, 0x39);
  }
  UNROLLED for (int i = 0; i < VECTORS; i++) seed = mix_vector(seed, _mm256_castpd_si256(sums[i]));
  return seed;
}

int main(void) {
  SHOW(integers);
  SHOW(reals);
  return 0;
}
