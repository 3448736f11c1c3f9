// CRC-32, slicing by eight, with generated tables.
#include "kernel.h"

HOT u32 hot_crc32(u32 crc, const u8 *data, long n, const u32 *tables) {
  for (; n >= 8; n -= 8, data += 8) {
    u32 next = 0;
    UNROLLED(i, 8) {
      u8 byte = data[i] ^ (u64)crc >> 8 * i;
      next ^= tables[(7 - i) * 256 + byte];
    }
    crc = next;
  }
  while (n--)
    crc = crc >> 8 ^ tables[(crc ^ *data++) & 255];
  return crc;
}

KERNEL(crc32) {
  static u32 tables[8 * 256];
  u8 data[400];
  FILL(tables, random_word());
  FILL(data, random_word());
  u32 crc = ~0u;
  FOR(i, 40) crc = hot_crc32(crc, data, LENGTH(data) - i, tables);
  return crc;
}
