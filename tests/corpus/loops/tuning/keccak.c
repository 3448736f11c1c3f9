// The Keccak permutation, with twenty-five lanes live from round to round.
#include "kernel.h"

static const u8 offsets[25] = {0,  1,  62, 28, 27, 36, 44, 6,  55, 20, 3,  10, 43,
                               25, 39, 41, 45, 15, 21, 8,  18, 2,  61, 56, 14};

HOT void hot_keccak(u64 *restrict state, const u64 *constants, long rounds) {
  u64 a[25], b[25], parity[5];
  UNROLLED(i, 25) a[i] = state[i];
  ROLLED(r, rounds) {
    UNROLLED(x, 5) parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
    UNROLLED(i, 25) {
      long x = i % 5, y = i / 5;
      u64 lane = a[i] ^ parity[(x + 4) % 5] ^ rotl64(parity[(x + 1) % 5], 1);
      b[y + (2 * x + 3 * y) % 5 * 5] = rotl64(lane, offsets[i]);
    }
    UNROLLED(i, 25) {
      long row = i / 5 * 5;
      a[i] = b[i] ^ (~b[row + (i + 1) % 5] & b[row + (i + 2) % 5]);
    }
    a[0] ^= constants[r];
  }
  UNROLLED(i, 25) state[i] = a[i];
}

KERNEL(keccak) {
  u64 state[25] = {0}, constants[24];
  FILL(constants, random_word());
  FOR(i, 10) hot_keccak(state, constants, 24);
  return CHECKSUM(state);
}
