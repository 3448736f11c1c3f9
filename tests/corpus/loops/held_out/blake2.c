// A BLAKE2b-like compression with a generated message schedule.
#include "kernel.h"

#define G(n, a, b, c, d)                                                                           \
  v[a] += v[b] + message[schedule[2 * n]], v[d] = rotr64(v[d] ^ v[a], 32);                         \
  v[c] += v[d], v[b] = rotr64(v[b] ^ v[c], 24);                                                    \
  v[a] += v[b] + message[schedule[2 * n + 1]], v[d] = rotr64(v[d] ^ v[a], 16);                     \
  v[c] += v[d], v[b] = rotr64(v[b] ^ v[c], 63)

HOT void hot_blake2(u64 *restrict state, const u64 *iv, const u64 *message, const u8 *schedule,
                    long rounds) {
  u64 v[16];
  UNROLLED(i, 8) v[i] = state[i], v[i + 8] = iv[i];
  ROLLED(r, rounds) {
    G(0, 0, 4, 8, 12);
    G(1, 1, 5, 9, 13);
    G(2, 2, 6, 10, 14);
    G(3, 3, 7, 11, 15);
    G(4, 0, 5, 10, 15);
    G(5, 1, 6, 11, 12);
    G(6, 2, 7, 8, 13);
    G(7, 3, 4, 9, 14);
    schedule += 16;
  }
  UNROLLED(i, 8) state[i] ^= v[i] ^ v[i + 8];
}

KERNEL(blake2) {
  u64 state[8] = {0}, iv[8], message[16 * 30];
  u8 schedule[16 * 12];
  FILL(iv, random_word());
  FILL(message, random_word());
  FILL(schedule, random_word() % 16);
  FOR(i, 30) hot_blake2(state, iv, message + 16 * i, schedule, 12);
  return CHECKSUM(state);
}
