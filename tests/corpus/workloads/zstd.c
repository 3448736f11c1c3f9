// Compresses and expands mixed data with each family of match finders, and with a dictionary.

#include "workload.h"

#include <zstd.h>

enum { SIZE = 1024 * 1024, DICTIONARY = 32 * 1024 };

static void round_trip(const unsigned char *data, size_t size, int level, size_t dictionary) {
  static unsigned char packed[2 * SIZE], unpacked[SIZE];
  ZSTD_CCtx *encoder = ZSTD_createCCtx();
  ZSTD_DCtx *decoder = ZSTD_createDCtx();
  ZSTD_CCtx_setParameter(encoder, ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(encoder, ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_loadDictionary(encoder, data + SIZE - dictionary, dictionary);
  ZSTD_DCtx_loadDictionary(decoder, data + SIZE - dictionary, dictionary);

  size_t packed_size = ZSTD_compress2(encoder, packed, sizeof packed, data, size);
  REQUIRE(!ZSTD_isError(packed_size));
  REQUIRE(ZSTD_decompressDCtx(decoder, unpacked, SIZE, packed, packed_size) == size);
  REQUIRE(memcmp(data, unpacked, size) == 0);
  printf("level %d: %zu -> %zu %016llx\n", level, size, packed_size, digest(packed, packed_size));
  ZSTD_freeCCtx(encoder);
  ZSTD_freeDCtx(decoder);
}

int main(void) {
  unsigned char *data = mixed_data(SIZE);
  round_trip(data, SIZE, -3, 0);
  round_trip(data, SIZE, 1, 0);
  round_trip(data, SIZE, 3, 0);
  round_trip(data, SIZE / 2, 5, 0);
  round_trip(data, SIZE / 2, 9, 0);
  round_trip(data, SIZE / 8, 11, 0);
  round_trip(data, SIZE / 16, 16, 0);
  round_trip(data, SIZE / 32, 19, 0);
  for (int level = 1; level <= 7; level += 2)
    round_trip(data, SIZE / 16, level, DICTIONARY);
  free(data);
  return 0;
}
