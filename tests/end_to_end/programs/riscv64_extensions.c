// What RISC-V's scalar extensions compute, in plain C: the flags decide which of them are used.

#include "pressure.h"

enum { SHORT_REALS = 36 };

INLINE uint64_t rotate(uint64_t value, unsigned count) {
  return __builtin_rotateright64(value, count);
}

NOINLINE uint64_t bits(uint64_t seed) {
  struct live live = start(seed);
  uint64_t table[16];
  for (int i = 0; i < 16; i++)
    table[i] = mix(seed, i);
  for (uint64_t left = opaque(9); left > 0; left--) {
    uint64_t *w = live.word;
    w[0] += table[w[1] & 15] + (w[2] << 2) + ((uint64_t)(uint32_t)w[3] << 3);
    w[4] = rotate(w[4], w[5]) ^ rotate(w[6], 13) ^ (w[7] & ~w[8]);
    w[9] += __builtin_popcountll(w[10]) + __builtin_clzll(w[11] | 1) + __builtin_bswap64(w[12]);
    w[13] = (w[13] | 1ull << (w[14] & 63)) ^ 1ull << 40;
    w[15] += w[16] < w[17] ? w[16] : w[17];
    w[18] += w[19] & 4 ? w[20] : 0;
    // After the call these come from slots, of which the extensions read only a part.
    uint64_t fresh = churn(w[21]);
    w[22] += (int8_t)w[23] * fresh;
    w[24] += (int16_t)w[25] * fresh;
    w[26] += (uint16_t)w[1] * fresh;
    __builtin_prefetch(&table[w[0] & 7]);
    stir(&live, fresh);
  }
  return finish(&live);
}

static NOINLINE _Float16 blend(_Float16 a, _Float16 b) { return (a + b) * (_Float16)0.5; }

NOINLINE uint64_t halves(uint64_t seed) {
  struct live live = start(seed);
  _Float16 h[SHORT_REALS];
  UNROLLED for (int i = 0; i < SHORT_REALS; i++) h[i] = (int)opaque(mix(seed, i) & 255);
  for (uint64_t left = opaque(9); left > 0; left--) {
    UNROLLED for (int i = 0; i < SHORT_REALS; i++) {
      h[i] = (h[i] - h[(i + 1) % SHORT_REALS]) * (_Float16)0.25 + (_Float16)i;
    }
    h[0] = blend(h[1], h[2]);
    h[3] = (float)h[4] * 0.3f;
    h[5] = __builtin_floor(live.real[0] / 1024);
    live.real[1] += h[6];
    stir(&live, churn(left) + (h[7] < h[8]));
  }
  UNROLLED for (int i = 0; i < SHORT_REALS; i++) seed = mix(seed, bits_of(h[i]));
  return mix(seed, finish(&live));
}

int main(void) {
  SHOW(bits);
  SHOW(halves);
  return 0;
}
