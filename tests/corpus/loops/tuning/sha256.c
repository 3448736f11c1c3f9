// The SHA-256 message schedule and rounds, rolled up.
#include "kernel.h"

HOT void hot_sha256(u32 *restrict state, u32 *restrict w, const u32 *k, long rounds) {
  ROLLED(i, rounds - 16) {
    u32 x = w[i + 1], y = w[i + 14];
    w[i + 16] = w[i] + w[i + 9] + (rotr32(x, 7) ^ rotr32(x, 18) ^ x >> 3) +
                (rotr32(y, 17) ^ rotr32(y, 19) ^ y >> 10);
  }
  u32 a = state[0], b = state[1], c = state[2], d = state[3];
  u32 e = state[4], f = state[5], g = state[6], h = state[7];
  ROLLED(i, rounds) {
    u32 t1 =
        h + (rotr32(e, 6) ^ rotr32(e, 11) ^ rotr32(e, 25)) + ((e & f) ^ (~e & g)) + k[i] + w[i];
    u32 t2 = (rotr32(a, 2) ^ rotr32(a, 13) ^ rotr32(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
  }
  state[0] += a, state[1] += b, state[2] += c, state[3] += d;
  state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

KERNEL(sha256) {
  u32 state[8] = {0}, w[64], k[64];
  FILL(k, random_word());
  FOR(block, 16) {
    FILL(w, random_word());
    hot_sha256(state, w, k, 64);
  }
  return CHECKSUM(state);
}
