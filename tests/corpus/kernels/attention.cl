// The forward pass of flash attention. Each wave has ROWS tiles of queries, and goes through the
// keys COLUMNS tiles at a time. A head is HEAD tiles wide.

#include "matrix.h"

#define DEPTH (HEAD * FACTORS_IN_SUM)
#define SHARE ((COLUMNS * DEPTH + WAVES - 1) / WAVES)

KERNEL attention(global sum *restrict out, global const factor *restrict q,
                 global const factor *restrict k, global const factor *restrict v, int steps,
                 float scale) {
  local factor keys[SHARE * THREADS], values[SHARE * THREADS];
  uint lane = THREAD % WAVE, first_query = GROUP * ROWS * THREADS + THREAD;
  factor queries[ROWS][DEPTH];
  sum outs[ROWS][HEAD] = {};
  float highest[ROWS], total[ROWS] = {};
  EACH(i, ROWS) {
    EACH(d, DEPTH) queries[i][d] = q[(first_query + i * THREADS) * DEPTH + d];
    highest[i] = -INFINITY;
  }
#pragma nounroll
  for (int step = 0; step < steps; step++, k += SHARE * THREADS, v += SHARE * THREADS) {
    synchronise();
    EACH(n, SHARE) keys[n * THREADS + THREAD] = k[n * THREADS + THREAD];
    EACH(n, SHARE) values[n * THREADS + THREAD] = v[n * THREADS + THREAD];
    synchronise();
    sum scores[ROWS][COLUMNS] = {};
    EACH(j, COLUMNS) EACH(d, DEPTH) EACH(i, ROWS) {
      scores[i][j] = MULTIPLY(keys[(j * DEPTH + d) * WAVE + lane], queries[i][d], scores[i][j]);
    }
    // Only the tiles on the diagonal have keys that lie in the future.
    if (step >= GROUP) {
      EACH(i, ROWS) EACH(j, COLUMNS) EACH(e, SUM_LENGTH) {
        bool is_future = (step * COLUMNS + j) * SUM_LENGTH + e > first_query + i * THREADS;
        scores[i][j][e] = is_future ? -INFINITY : scores[i][j][e];
      }
    }
    EACH(i, ROWS) {
      float peak = highest[i];
      EACH(j, COLUMNS) EACH(e, SUM_LENGTH) peak = __builtin_fmaxf(peak, scores[i][j][e]);
      peak = __builtin_fmaxf(peak, neighbour(peak, WAVE / 2));
      float correction = __builtin_amdgcn_exp2f((highest[i] - peak) * scale);
      highest[i] = peak;
      total[i] *= correction;
      EACH(j, COLUMNS) EACH(e, SUM_LENGTH) {
        scores[i][j][e] = __builtin_amdgcn_exp2f((scores[i][j][e] - peak) * scale);
        total[i] += scores[i][j][e];
      }
      EACH(h, HEAD) outs[i][h] *= correction;
    }
    EACH(j, COLUMNS) EACH(p, FACTORS_IN_SUM) EACH(h, HEAD) EACH(i, ROWS) {
      factor value = values[((j * FACTORS_IN_SUM + p) * HEAD + h) * WAVE + lane];
      outs[i][h] = MULTIPLY(value, to_factor(scores[i][j], p), outs[i][h]);
    }
  }
  EACH(i, ROWS) {
    float share = __builtin_amdgcn_rcpf(total[i] + neighbour(total[i], WAVE / 2));
    EACH(h, HEAD) out[(first_query + i * THREADS) * HEAD + h] = outs[i][h] * share;
  }
}
