// The four passes of MD5, each a rolled loop.
#include "kernel.h"

#define PASS(pass, function, word)                                                                 \
  ROLLED(i, steps) {                                                                               \
    u32 t = a + (function) + k[steps * pass + i] + data[(word) & 15];                              \
    a = d, d = c, c = b;                                                                           \
    b += rotl32(t, shifts[4 * pass + (i & 3)]);                                                    \
  }

HOT void hot_md5(u32 *restrict state, const u32 *data, long blocks, const u32 *k, const u8 *shifts,
                 long steps) {
  for (; blocks > 0; blocks--, data += 16) {
    u32 a = state[0], b = state[1], c = state[2], d = state[3];
    PASS(0, (b & c) | (~b & d), i);
    PASS(1, (d & b) | (~d & c), 5 * i + 1);
    PASS(2, b ^ c ^ d, 3 * i + 5);
    PASS(3, c ^ (b | ~d), 7 * i);
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
  }
}

KERNEL(md5) {
  static const u8 shifts[] = {7, 12, 17, 22, 5, 9, 14, 20, 4, 11, 16, 23, 6, 10, 15, 21};
  u32 state[4] = {0}, data[640], k[64];
  FILL(data, random_word());
  FILL(k, random_word());
  hot_md5(state, data, 40, k, shifts, 16);
  return CHECKSUM(state);
}
