// Adds a residual to rows of halves and normalises them. Each wave takes one row after another, and
// keeps the weights and the row in registers, COLUMNS vectors of each for a thread.

#include "matrix.h"

static float wave_total(float own) {
  EACH(bit, WAVE == 64 ? 6 : 5) own += neighbour(own, 1 << bit);
  return own;
}

KERNEL norm(global half8 *restrict out, global const half8 *restrict in,
            global const half8 *restrict residual, global const half8 *restrict weights, int rows) {
  uint lane = THREAD % WAVE;
  half8 gains[COLUMNS], biases[COLUMNS];
  EACH(j, COLUMNS) gains[j] = weights[j * WAVE + lane];
  EACH(j, COLUMNS) biases[j] = weights[(COLUMNS + j) * WAVE + lane];
#pragma nounroll
  for (int row = 0; row < rows; row++) {
    uint first = ((GROUP * rows + row) * WAVES + THREAD / WAVE) * COLUMNS * WAVE + lane;
    float8 x[COLUMNS];
    float total = 0, squares = 0;
    EACH(j, COLUMNS) {
      x[j] = __builtin_convertvector(in[first + j * WAVE] + residual[first + j * WAVE], float8);
      EACH(e, 8) total += x[j][e];
    }
    float mean = wave_total(total) * (1.0f / (8 * COLUMNS * WAVE));
    EACH(j, COLUMNS) EACH(e, 8) squares += (x[j][e] - mean) * (x[j][e] - mean);
    float scale =
        __builtin_amdgcn_rsqf(wave_total(squares) * (1.0f / (8 * COLUMNS * WAVE)) + 1e-5f);
    EACH(j, COLUMNS) {
      half8 normal = __builtin_convertvector((x[j] - mean) * scale, half8);
      out[first + j * WAVE] = normal * gains[j] + biases[j];
    }
  }
}
