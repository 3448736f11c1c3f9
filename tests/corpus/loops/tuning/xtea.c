// XTEA encryption with cipher block chaining.
#include "kernel.h"

HOT void hot_xtea(u32 *data, long blocks, const u32 *key, int rounds) {
  u32 left = 0, right = 0;
  FOR(i, blocks) {
    u32 sum = 0;
    left ^= data[2 * i], right ^= data[2 * i + 1];
    FOR(r, rounds) {
      left += ((right << 4 ^ right >> 5) + right) ^ (sum + key[sum & 3]);
      sum += 0x9e3779b9;
      right += ((left << 4 ^ left >> 5) + left) ^ (sum + key[sum >> 11 & 3]);
    }
    data[2 * i] = left, data[2 * i + 1] = right;
  }
}

KERNEL(xtea) {
  u32 data[128], key[4];
  FILL(data, random_word());
  FILL(key, random_word());
  hot_xtea(data, 64, key, 32);
  return CHECKSUM(data);
}
