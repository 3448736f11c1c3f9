// More results of VP2INTERSECT than there are pairs of mask registers.

#include "pressure.h"

#include <immintrin.h>

enum { PAIRS = 6 };

NOINLINE uint64_t pairs(uint64_t seed) {
  int table[64];
  for (int i = 0; i < 64; i++)
    table[i] = mix(seed, i) & 31;
  __m512i sum = _mm512_loadu_si512(table);
  __mmask16 first[PAIRS], second[PAIRS];
  UNROLLED for (int i = 0; i < PAIRS; i++) {
    _mm512_2intersect_epi32(sum, _mm512_loadu_si512(&table[8 * i + 1]), &first[i], &second[i]);
  }
  __m512i fresh = _mm512_set1_epi64(churn(opaque(seed)));
  UNROLLED for (int i = 0; i < PAIRS; i++) {
    sum = _mm512_mask_add_epi32(sum, first[i], sum, fresh);
    sum = _mm512_mask_rol_epi32(sum, second[i], sum, 5);
  }
  return _mm512_reduce_add_epi64(sum);
}

int main(void) {
  SHOW(pairs);
  return 0;
}
