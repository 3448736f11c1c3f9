// More 512-bit vectors and masks than registers, and narrow values in the upper sixteen.

#include "pressure.h"

#include <immintrin.h>

enum { VECTORS = 36, MASKS = 10 };

NOINLINE uint64_t masks(uint64_t seed) {
  int table[128];
  for (int i = 0; i < 128; i++)
    table[i] = mix(seed, i);
  __m512i v[VECTORS];
  UNROLLED for (int i = 0; i < VECTORS; i++) v[i] = _mm512_loadu_si512(&table[3 * i]);
  for (uint64_t left = opaque(9); left > 0; left--) {
    __mmask16 k[MASKS];
    UNROLLED for (int i = 0; i < MASKS; i++) k[i] = _mm512_cmplt_epi32_mask(v[i], v[i + MASKS]);
    __mmask64 bytes = _mm512_cmpgt_epi8_mask(v[20], v[21]);
    __mmask8 quads = _mm512_test_epi64_mask(v[22], _mm512_set1_epi64(64));
    if (k[0] & 1)
      v[23] = _mm512_set1_epi64(churn(left));
    UNROLLED for (int i = 0; i < VECTORS; i++) {
      v[i] = _mm512_mask_add_epi32(v[i], k[i % MASKS], v[(i + 1) % VECTORS], v[(i + 7) % VECTORS]);
    }
    v[0] = _mm512_mask_i32gather_epi32(v[0], k[1] & ~k[2], _mm512_srli_epi32(v[1], 25), table, 4);
    v[2] = _mm512_mask_sub_epi8(v[2], bytes, v[3], v[4]);
    v[5] = _mm512_maskz_compress_epi64(quads, v[6]);
    v[7] = _mm512_ternarylogic_epi32(v[7], v[8], v[9], 0x96);
    seed = mix(seed, bytes + k[3]);
  }
  UNROLLED for (int i = 0; i < VECTORS; i++) seed = mix(seed, _mm512_reduce_add_epi64(v[i]));
  return seed;
}

// Some of these instructions have no encoding that reaches the upper sixteen registers.
NOINLINE uint64_t narrow(uint64_t seed) {
  struct live live = start(seed);
  __m128i x[VECTORS / 2];
  __m256i y[VECTORS / 2];
  UNROLLED for (int i = 0; i < VECTORS / 2; i++) {
    x[i] = _mm_set_epi64x(opaque(mix(seed, i)), live.word[i % WORDS]);
    y[i] = _mm256_set_m128i(x[i], x[i / 2]);
  }
  for (uint64_t left = opaque(9); left > 0; left--) {
    UNROLLED for (int i = 0; i < VECTORS / 2; i++) {
      int next = (i + 1) % (VECTORS / 2);
      x[i] = _mm_hadd_epi16(x[next], _mm256_castsi256_si128(y[i]));
      y[i] = _mm256_add_epi32(_mm256_sign_epi8(y[i], y[next]), _mm256_zextsi128_si256(x[i]));
    }
    stir(&live, _mm_movemask_epi8(x[0]));
  }
  UNROLLED for (int i = 0; i < VECTORS / 2; i++) seed = mix(seed, x[i][1] + y[i][0] + y[i][3]);
  return mix(seed, finish(&live));
}

int main(void) {
  SHOW(masks);
  SHOW(narrow);
  return 0;
}
