// A tiled product of matrices. Each wave keeps ROWS by COLUMNS sums. The next tiles are fetched
// while those in LDS are multiplied. With FP8, each step along the depth has a scale of its own.

#include "matrix.h"

#define DEPTH 2
// The waves form a square, so each tile of factors serves two of them.
#define A_SHARE (ROWS * DEPTH / 2)
#define B_SHARE (COLUMNS * DEPTH / 2)

KERNEL gemm(global sum *restrict c, global const factor *restrict a,
            global const factor *restrict b, global const float *restrict scales, int steps,
            float alpha) {
  local factor a_tile[A_SHARE * THREADS], b_tile[B_SHARE * THREADS];
  uint lane = THREAD % WAVE, wave = THREAD / WAVE;
  local const factor *own_a = a_tile + wave / 2 * ROWS * DEPTH * WAVE + lane;
  local const factor *own_b = b_tile + wave % 2 * COLUMNS * DEPTH * WAVE + lane;
  a += GROUP * steps * A_SHARE * THREADS + THREAD;
  b += __builtin_amdgcn_workgroup_id_y() * steps * B_SHARE * THREADS + THREAD;

  sum sums[ROWS][COLUMNS] = {};
  factor next_a[A_SHARE], next_b[B_SHARE];
  EACH(i, A_SHARE) next_a[i] = a[i * THREADS];
  EACH(j, B_SHARE) next_b[j] = b[j * THREADS];
#pragma nounroll
  for (int step = 0; step < steps; step++) {
    synchronise();
    EACH(i, A_SHARE) a_tile[i * THREADS + THREAD] = next_a[i];
    EACH(j, B_SHARE) b_tile[j * THREADS + THREAD] = next_b[j];
    synchronise();
    a += A_SHARE * THREADS, b += B_SHARE * THREADS;
    EACH(i, A_SHARE) next_a[i] = a[i * THREADS];
    EACH(j, B_SHARE) next_b[j] = b[j * THREADS];
#ifdef FP8
    EACH(i, ROWS) EACH(j, COLUMNS) {
      sum part = 0;
      EACH(k, DEPTH)
      part = MULTIPLY(own_a[(i * DEPTH + k) * WAVE], own_b[(j * DEPTH + k) * WAVE], part);
      sums[i][j] += part * scales[step * ROWS + i];
    }
#else
    EACH(k, DEPTH) EACH(i, ROWS) EACH(j, COLUMNS) {
      sums[i][j] =
          MULTIPLY(own_a[(i * DEPTH + k) * WAVE], own_b[(j * DEPTH + k) * WAVE], sums[i][j]);
    }
#endif
  }
  c += GROUP * ROWS * COLUMNS * THREADS + THREAD;
  EACH(i, ROWS) EACH(j, COLUMNS) c[(i * COLUMNS + j) * THREADS] = alpha * sums[i][j];
}
