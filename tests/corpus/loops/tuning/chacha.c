// ChaCha double rounds on sixteen scalar words.
#include "kernel.h"

static inline void quarter_round(u32 *v, int a, int b, int c, int d) {
  v[a] += v[b], v[d] = rotr32(v[d] ^ v[a], 16);
  v[c] += v[d], v[b] = rotr32(v[b] ^ v[c], 12);
  v[a] += v[b], v[d] = rotr32(v[d] ^ v[a], 8);
  v[c] += v[d], v[b] = rotr32(v[b] ^ v[c], 7);
}

HOT void hot_chacha(u32 *restrict state, int rounds) {
  u32 v[16];
  UNROLLED(i, 16) v[i] = state[i];
#pragma nounroll
  while (rounds--) {
    quarter_round(v, 0, 4, 8, 12);
    quarter_round(v, 1, 5, 9, 13);
    quarter_round(v, 2, 6, 10, 14);
    quarter_round(v, 3, 7, 11, 15);
    quarter_round(v, 0, 5, 10, 15);
    quarter_round(v, 1, 6, 11, 12);
    quarter_round(v, 2, 7, 8, 13);
    quarter_round(v, 3, 4, 9, 14);
  }
  UNROLLED(i, 16) state[i] += v[i];
}

KERNEL(chacha) {
  u32 state[16];
  FILL(state, random_word());
  FOR(i, 20) hot_chacha(state, 30);
  return CHECKSUM(state);
}
