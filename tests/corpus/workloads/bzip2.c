// Compresses and expands mixed data, with both sorting algorithms and both decoders.

#include "workload.h"

#include <bzlib.h>

enum { BYTES = 384 * 1024 };

static void round_trip(unsigned char *data, unsigned size, int block_size, int small) {
  static char packed[2 * BYTES], unpacked[BYTES];
  unsigned packed_size = sizeof packed, unpacked_size = sizeof unpacked;
  REQUIRE(BZ2_bzBuffToBuffCompress(packed, &packed_size, (char *)data, size, block_size, 0, 0) ==
          BZ_OK);
  REQUIRE(BZ2_bzBuffToBuffDecompress(unpacked, &unpacked_size, packed, packed_size, small, 0) ==
          BZ_OK);
  REQUIRE(unpacked_size == size && memcmp(data, unpacked, size) == 0);
  printf("%u -> %u %016llx\n", size, packed_size, digest(packed, packed_size));
}

int main(void) {
  unsigned char *data = mixed_data(BYTES);
  round_trip(data, BYTES, 9, 0);
  round_trip(data, BYTES / 2, 1, 0);
  round_trip(data, BYTES / 8, 1, 1);
  // Short blocks go to the fallback sort.
  for (unsigned size = 0; size < 10000; size += 3000)
    round_trip(data + size, size, 1, 0);
  free(data);
  return 0;
}
