// Encodes a drawn picture with and without loss at several efforts, and decodes it.

#include "workload.h"

#include <src/webp/decode.h>
#include <src/webp/encode.h>

enum { WIDTH = 160, HEIGHT = 128, STRIDE = 4 * WIDTH };

static uint8_t pixels[HEIGHT][WIDTH][4], decoded[HEIGHT * STRIDE];

// Grainy gradients under flat, striped and translucent discs.
static void draw(void) {
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++) {
      pixels[y][x][0] = x * 240 / WIDTH + random_below(8);
      pixels[y][x][1] = y * 240 / HEIGHT + random_below(8);
      pixels[y][x][2] = x * y / 128;
      pixels[y][x][3] = 255;
    }
  for (int disc = 0; disc < 30; disc++) {
    int cx = random_below(WIDTH), cy = random_below(HEIGHT), radius = 4 + random_below(18);
    uint32_t colour = random_below(1 << 24) | (disc % 5 ? 255u : 128u + disc) << 24;
    for (int y = cy - radius; y <= cy + radius; y++)
      for (int x = cx - radius; x <= cx + radius; x++) {
        int inside = (x - cx) * (x - cx) + (y - cy) * (y - cy) <= radius * radius;
        int gap = disc % 3 == 0 && (x + 2 * y) % 7 < 3;
        if (inside && !gap && x >= 0 && x < WIDTH && y >= 0 && y < HEIGHT)
          memcpy(pixels[y][x], &colour, sizeof colour);
      }
  }
}

int main(void) {
  static const struct {
    int lossless, quality, method, alpha, sharp, width, height;
  } runs[] = {
      {0, 75, 4, 0, 0, WIDTH, HEIGHT}, {0, 40, 0, 0, 0, WIDTH, HEIGHT},
      {0, 90, 2, 0, 1, WIDTH, HEIGHT}, {0, 60, 6, 1, 0, WIDTH / 2, HEIGHT / 2},
      {1, 20, 1, 1, 0, WIDTH, HEIGHT}, {1, 70, 4, 1, 0, WIDTH / 2, HEIGHT / 2},
  };
  draw();
  for (size_t i = 0; i < COUNT(runs); i++) {
    WebPConfig config;
    WebPPicture picture;
    WebPMemoryWriter file;
    REQUIRE(WebPConfigInit(&config) && WebPPictureInit(&picture));
    WebPMemoryWriterInit(&file);
    config.lossless = runs[i].lossless;
    config.quality = runs[i].quality;
    config.method = runs[i].method;
    config.use_sharp_yuv = runs[i].sharp;
    picture.use_argb = 1;
    picture.width = runs[i].width;
    picture.height = runs[i].height;
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = &file;
    const uint8_t *rgba = (const uint8_t *)pixels;
    REQUIRE(
        (runs[i].alpha ? WebPPictureImportRGBA : WebPPictureImportRGBX)(&picture, rgba, STRIDE));
    REQUIRE(WebPEncode(&config, &picture));
    REQUIRE(WebPDecodeRGBAInto(file.mem, file.size, decoded, sizeof decoded, STRIDE));
    for (int y = 0; runs[i].lossless && y < runs[i].height; y++)
      REQUIRE(memcmp(pixels[y], decoded + y * STRIDE, 4 * runs[i].width) == 0);
    printf("%s, method %d: %zu %016llx %016llx\n", runs[i].lossless ? "lossless" : "lossy",
           runs[i].method, file.size, digest(file.mem, file.size), digest(decoded, sizeof decoded));
    WebPPictureFree(&picture);
    WebPMemoryWriterClear(&file);
  }
  return 0;
}
