// The backward pass of flash attention, for keys and values. Each wave has COLUMNS tiles of keys,
// and goes through the queries ROWS tiles at a time. A head is HEAD tiles wide.

#include "matrix.h"

#define DEPTH (HEAD * FACTORS_IN_SUM)
#define SHARE ((ROWS * DEPTH + WAVES - 1) / WAVES)

KERNEL attention_backward(global sum *restrict out, global const factor *restrict q,
                          global const factor *restrict k, global const factor *restrict v,
                          global const factor *restrict d_out, global const float2 *restrict rows,
                          int steps, float scale) {
  local factor queries[SHARE * THREADS], slopes[SHARE * THREADS];
  uint lane = THREAD % WAVE, first_key = GROUP * COLUMNS * THREADS + THREAD;
  factor keys[COLUMNS][DEPTH], values[COLUMNS][DEPTH];
  sum d_keys[COLUMNS][HEAD] = {}, d_values[COLUMNS][HEAD] = {};
  EACH(j, COLUMNS) EACH(d, DEPTH) {
    keys[j][d] = k[(first_key + j * THREADS) * DEPTH + d];
    values[j][d] = v[(first_key + j * THREADS) * DEPTH + d];
  }
#pragma nounroll
  for (int step = 0; step < steps; step++, q += SHARE * THREADS, d_out += SHARE * THREADS) {
    synchronise();
    EACH(n, SHARE) queries[n * THREADS + THREAD] = q[n * THREADS + THREAD];
    EACH(n, SHARE) slopes[n * THREADS + THREAD] = d_out[n * THREADS + THREAD];
    synchronise();
    EACH(i, ROWS) EACH(j, COLUMNS) {
      // The logarithm of the row's total, and the product of its output and that one's slope.
      float2 row = rows[(step * ROWS + i) * WAVE + lane];
      sum weights = 0, d_scores = 0;
      EACH(d, DEPTH) {
        weights = MULTIPLY(queries[(i * DEPTH + d) * WAVE + lane], keys[j][d], weights);
        d_scores = MULTIPLY(slopes[(i * DEPTH + d) * WAVE + lane], values[j][d], d_scores);
      }
      EACH(e, SUM_LENGTH) weights[e] = __builtin_amdgcn_exp2f(weights[e] * scale - row.x);
      d_scores = weights * (d_scores - row.y);
      EACH(p, FACTORS_IN_SUM) EACH(h, HEAD) {
        uint transposed = (i * DEPTH + p * HEAD + h) * WAVE + (lane ^ 1);
        d_values[j][h] = MULTIPLY(slopes[transposed], to_factor(weights, p), d_values[j][h]);
        d_keys[j][h] = MULTIPLY(queries[transposed], to_factor(d_scores, p), d_keys[j][h]);
      }
    }
  }
  EACH(j, COLUMNS) EACH(h, HEAD) {
    global sum *own = out + ((first_key + j * THREADS) * HEAD + h) * 2;
    own[0] = d_keys[j][h] * scale, own[1] = d_values[j][h];
  }
}
