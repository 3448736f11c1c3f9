// SipHash-2-4 over whole words.
#include "kernel.h"

static inline void sip_round(u64 *v) {
  v[0] += v[1], v[1] = rotl64(v[1], 13) ^ v[0], v[0] = rotl64(v[0], 32);
  v[2] += v[3], v[3] = rotl64(v[3], 16) ^ v[2];
  v[0] += v[3], v[3] = rotl64(v[3], 21) ^ v[0];
  v[2] += v[1], v[1] = rotl64(v[1], 17) ^ v[2], v[2] = rotl64(v[2], 32);
}

HOT u64 hot_siphash(const u64 *words, long n, u64 k0, u64 k1) {
  u64 v[4] = {k0 ^ 0x736f6d6570736575, k1 ^ 0x646f72616e646f6d, k0 ^ 0x6c7967656e657261,
              k1 ^ 0x7465646279746573};
  FOR(i, n) {
    v[3] ^= words[i];
    UNROLLED(r, 2) sip_round(v);
    v[0] ^= words[i];
  }
  v[2] ^= 0xff;
  UNROLLED(r, 4) sip_round(v);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}

KERNEL(siphash) {
  u64 words[64], sum = 0;
  FILL(words, random_word());
  FOR(n, 64) sum = hot_siphash(words, n, sum, n);
  return sum;
}
