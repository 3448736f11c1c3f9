// Deflates mixed data at several levels and strategies, and inflates it in large and small steps.

#include "workload.h"

#include <zlib.h>

enum { SIZE = 512 * 1024, RAW = -15, ZLIB = 15, GZIP = 31 };

static unsigned char packed[2 * SIZE], unpacked[SIZE];

static unsigned pack(unsigned char *data, int level, int strategy, int format) {
  z_stream stream = {
      .next_in = data, .avail_in = SIZE, .next_out = packed, .avail_out = sizeof packed};
  REQUIRE(deflateInit2(&stream, level, Z_DEFLATED, format, 8, strategy) == Z_OK);
  REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&stream) == Z_OK);
  return stream.total_out;
}

static void unpack(unsigned size, int format, unsigned step) {
  z_stream stream = {.next_in = packed, .avail_in = size, .next_out = unpacked};
  int status = inflateInit2(&stream, format);
  while (status == Z_OK) {
    stream.avail_out = SIZE - stream.total_out < step ? SIZE - stream.total_out : step;
    status = inflate(&stream, Z_NO_FLUSH);
  }
  REQUIRE(status == Z_STREAM_END && stream.total_out == SIZE && inflateEnd(&stream) == Z_OK);
}

int main(void) {
  static const struct {
    int level, strategy, format;
    unsigned step;
  } runs[] = {
      {1, Z_DEFAULT_STRATEGY, GZIP, SIZE}, {3, Z_FIXED, RAW, 16384},
      {6, Z_DEFAULT_STRATEGY, ZLIB, SIZE}, {5, Z_FILTERED, GZIP, 600},
      {7, Z_DEFAULT_STRATEGY, RAW, 4096},  {6, Z_RLE, ZLIB, SIZE},
      {0, Z_DEFAULT_STRATEGY, GZIP, 4096},
  };
  unsigned char *data = mixed_data(SIZE);
  for (size_t i = 0; i < COUNT(runs); i++) {
    unsigned size = pack(data, runs[i].level, runs[i].strategy, runs[i].format);
    unpack(size, runs[i].format, runs[i].step);
    REQUIRE(memcmp(data, unpacked, SIZE) == 0);
    printf("level %d: %u %016llx\n", runs[i].level, size, digest(packed, size));
  }
  free(data);
  return 0;
}
