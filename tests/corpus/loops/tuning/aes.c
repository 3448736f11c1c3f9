// AES rounds by four generated tables.
#include "kernel.h"

HOT void hot_aes(u32 *restrict data, long blocks, const u32 *keys, int rounds, const u32 *tables) {
  FOR(block, blocks) {
    u32 s[4], t[4];
    UNROLLED(i, 4) s[i] = data[4 * block + i] ^ keys[i];
    ROLLED(r, rounds) {
      UNROLLED(i, 4) {
        t[i] = keys[4 * r + 4 + i];
        UNROLLED(j, 4) t[i] ^= tables[256 * j + (s[(i + j) % 4] >> 8 * j & 255)];
      }
      UNROLLED(i, 4) s[i] = t[i];
    }
    UNROLLED(i, 4) data[4 * block + i] = s[i];
  }
}

KERNEL(aes) {
  static u32 data[400], keys[44], tables[1024];
  FILL(data, random_word());
  FILL(keys, random_word());
  FILL(tables, random_word());
  hot_aes(data, 100, keys, 10, tables);
  return CHECKSUM(data);
}
