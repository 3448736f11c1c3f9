// Compresses mixed data at qualities that use different matchers, and decompresses it in steps.

#include "workload.h"

#include <brotli/decode.h>
#include <brotli/encode.h>

enum { SIZE = 320 * 1024 };

static uint8_t packed[2 * SIZE], unpacked[SIZE];

static size_t unpack(size_t size, size_t step) {
  BrotliDecoderState *decoder = BrotliDecoderCreateInstance(NULL, NULL, NULL);
  REQUIRE(decoder);
  const uint8_t *in = packed;
  uint8_t *out = unpacked;
  BrotliDecoderResult result;
  do {
    size_t left = unpacked + SIZE - out, room = left < step ? left : step;
    result = BrotliDecoderDecompressStream(decoder, &size, &in, &room, &out, NULL);
  } while (result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT && out < unpacked + SIZE);
  REQUIRE(result == BROTLI_DECODER_RESULT_SUCCESS);
  BrotliDecoderDestroyInstance(decoder);
  return out - unpacked;
}

int main(void) {
  static const struct {
    int quality, window;
    size_t size, step;
  } runs[] = {
      {0, 18, SIZE, SIZE},     {1, 18, SIZE, 4096},       {2, 20, SIZE, SIZE},
      {4, 20, SIZE, 600},      {5, 16, SIZE / 2, SIZE},   {6, 20, SIZE / 2, 16384},
      {9, 18, SIZE / 4, SIZE}, {10, 18, SIZE / 20, 4096}, {11, 18, SIZE / 48, SIZE},
  };
  unsigned char *data = mixed_data(SIZE);
  for (size_t i = 0; i < COUNT(runs); i++) {
    size_t size = sizeof packed;
    REQUIRE(BrotliEncoderCompress(runs[i].quality, runs[i].window, BROTLI_MODE_GENERIC,
                                  runs[i].size, data, &size, packed));
    memset(unpacked, 0, runs[i].size);
    REQUIRE(unpack(size, runs[i].step) == runs[i].size);
    REQUIRE(memcmp(data, unpacked, runs[i].size) == 0);
    printf("quality %d: %zu %016llx\n", runs[i].quality, size, digest(packed, size));
  }
  free(data);
  return 0;
}
