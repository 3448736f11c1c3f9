// AVX512-FP16: more halves and vectors of them than registers.

#include "pressure.h"

#include <immintrin.h>

enum { COUNT = 36 };

NOINLINE uint64_t scalars(uint64_t seed) {
  struct live live = start(seed);
  _Float16 h[COUNT];
  UNROLLED for (int i = 0; i < COUNT; i++) h[i] = (int)opaque(mix(seed, i) & 255);
  for (uint64_t left = opaque(9); left > 0; left--) {
    UNROLLED for (int i = 0; i < COUNT; i++) {
      h[i] = __builtin_fmaf16(h[i] - h[(i + 1) % COUNT], 0.25, i);
    }
    h[0] = live.real[0] / 1024;
    live.real[1] += h[1];
    stir(&live, churn((int)h[2]) + (h[3] < h[4]));
  }
  UNROLLED for (int i = 0; i < COUNT; i++) seed = mix(seed, bits_of(h[i]));
  return mix(seed, finish(&live));
}

NOINLINE uint64_t vectors(uint64_t seed) {
  __m512h v[COUNT], quarter = _mm512_set1_ph(0.25);
  UNROLLED for (int i = 0; i < COUNT; i++) {
    __m512i bytes = _mm512_srli_epi16(_mm512_set1_epi64(opaque(mix(seed, i))), 12);
    v[i] = _mm512_cvtepi16_ph(bytes);
  }
  for (uint64_t left = opaque(9); left > 0; left--) {
    __mmask32 less = _mm512_cmp_ph_mask(v[0], v[1], _CMP_LT_OQ);
    UNROLLED for (int i = 0; i < COUNT; i++) {
      v[i] = _mm512_mask_sub_ph(v[i], less, v[(i + 1) % COUNT], v[(i + 7) % COUNT]) * quarter;
    }
    // The result of a complex product may share no register with a factor.
    v[2] = _mm512_fmul_pch(v[2], quarter);
    v[3] = _mm512_fcmadd_pch(v[4], quarter, v[3]);
    v[5] = _mm512_castsi512_ph(_mm512_zextsi128_si512(_mm_cvtsi16_si128(churn(less) & 0x3fff)));
    v[6] = _mm512_zextph128_ph512(_mm512_cvtpd_ph(_mm512_cvtph_pd(_mm512_castph512_ph128(v[7]))));
  }
  UNROLLED for (int i = 0; i < COUNT; i++) {
    seed = mix(seed, _mm512_reduce_add_epi64(_mm512_castph_si512(v[i])));
  }
  return seed;
}

int main(void) {
  SHOW(scalars);
  SHOW(vectors);
  return 0;
}
