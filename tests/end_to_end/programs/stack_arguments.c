// Arguments and results that travel through memory.

#include "pressure.h"

struct block {
  uint64_t cells[40];
};

NOINLINE uint64_t scalars(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f,
                          uint64_t g, int8_t h, uint32_t i, uint64_t j, double p, double q,
                          double r, double s, double t, double u, double v, double w, double x,
                          float y) {
  struct live live = start(a);
  for (int round = 0; round < 4; round++) {
    stir(&live, churn(mix(mix(mix(mix(b, c), d), e), f)) + g * h);
    stir(&live, bits_of(((((p - q) * r - s) * t - u) * v - w) * x - y) + i);
    j = mix(j, live.word[0]);
  }
  return finish(&live) + j;
}

NOINLINE struct block aggregate(struct block block, uint64_t index) {
  block.cells[index % 40] += churn(block.cells[(index >> 8) % 40]);
  return block;
}

NOINLINE uint64_t caller(uint64_t seed) {
  struct live live = start(seed);
  struct block block = {{1, 2, seed}};
  const uint64_t *w = live.word;
  const double *r = live.real;
  for (int i = 0; i < 4; i++) {
    stir(&live, scalars(w[0], w[1], w[2], w[3], w[4], w[0], w[6], live.byte[0], live.half[0], 77,
                        r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[0], r[8], r[9]));
    block = aggregate(block, w[7]);
    stir(&live, block.cells[w[7] % 40]);
  }
  return finish(&live);
}

int main(void) {
  SHOW(caller);
  return 0;
}
