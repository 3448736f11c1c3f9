// AVX-512 instructions that name their own rounding mode, and so cannot take an operand from a
// slot.

#include "pressure.h"

#include <immintrin.h>

enum {
  VECTORS = 36,
  UP = _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC,
  DOWN = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC,
};

NOINLINE uint64_t rounded(uint64_t seed) {
  __m512 v[VECTORS], third = _mm512_set1_ps(1.0f / 3);
  UNROLLED for (int i = 0; i < VECTORS; i++) {
    v[i] = _mm512_cvt_roundepi32_ps(_mm512_set1_epi64(opaque(mix(seed, i))), UP);
  }
  for (uint64_t left = opaque(9); left > 0; left--) {
    __mmask16 less = _mm512_cmp_round_ps_mask(v[0], v[1], _CMP_LT_OQ, _MM_FROUND_NO_EXC);
    UNROLLED for (int i = 0; i < VECTORS; i++) {
      __m512 part = _mm512_mask_mul_round_ps(v[i], less, v[(i + 1) % VECTORS], third, DOWN);
      v[i] = _mm512_fmadd_round_ps(part, third, v[(i + 7) % VECTORS], UP);
    }
    v[2] = _mm512_max_round_ps(v[2], v[3], _MM_FROUND_NO_EXC);
    __m128 low = _mm_add_round_ss(_mm512_castps512_ps128(v[4]), _mm512_castps512_ps128(v[5]), DOWN);
    seed = churn(seed + _mm_cvt_roundss_i64(low, UP));
  }
  UNROLLED for (int i = 0; i < VECTORS; i++) {
    seed = mix(seed, _mm512_reduce_add_epi64(_mm512_castps_si512(v[i])));
  }
  return seed;
}

int main(void) {
  SHOW(rounded);
  return 0;
}
