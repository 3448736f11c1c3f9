// What the programs on scalable vectors share. Such vectors cannot be put in arrays, so macros
// repeat a statement for each of many variables.

#ifndef VECTORS_H
#define VECTORS_H

#include "pressure.h"

// Each gives `f` a number, and the next one round.
#define EACH_OF_3(f) f(0, 1) f(1, 2) f(2, 0)
#define UP_TO_5(f) f(0, 1) f(1, 2) f(2, 3) f(3, 4) f(4, 5)
#define EACH_OF_6(f) UP_TO_5(f) f(5, 0)
#define UP_TO_9(f) UP_TO_5(f) f(5, 6) f(6, 7) f(7, 8) f(8, 9)
#define EACH_OF_10(f) UP_TO_9(f) f(9, 0)
#define UP_TO_17(f)                                                                                \
  UP_TO_9(f) f(9, 10) f(10, 11) f(11, 12) f(12, 13) f(13, 14) f(14, 15) f(15, 16) f(16, 17)
#define EACH_OF_18(f) UP_TO_17(f) f(17, 0)
#define UP_TO_25(f)                                                                                \
  UP_TO_17(f) f(17, 18) f(18, 19) f(19, 20) f(20, 21) f(21, 22) f(22, 23) f(23, 24) f(24, 25)
#define EACH_OF_26(f) UP_TO_25(f) f(25, 0)
#define EACH_OF_34(f)                                                                              \
  UP_TO_25(f)                                                                                      \
  f(25, 26) f(26, 27) f(27, 28) f(28, 29) f(29, 30) f(30, 31) f(31, 32) f(32, 33) f(33, 0)

// A row holds eight of the longest vectors that are tried.
enum { ROWS = 40, ROW = 128 };

static uint32_t words[ROWS][ROW];
static float reals[ROWS][ROW];

static NOINLINE void fill(uint64_t seed) {
#pragma clang loop vectorize(disable)
  for (int i = 0; i < ROWS * ROW; i++) {
    words[i / ROW][i % ROW] = (seed = mix(seed, i)) >> 20;
    reals[i / ROW][i % ROW] = (int)(seed >> 60) * 0.125f;
  }
}

static NOINLINE uint64_t digest(uint64_t hash) {
  for (int i = 0; i < ROWS * ROW; i++)
    hash = mix(mix(hash, words[i / ROW][i % ROW]), bits_of(reals[i / ROW][i % ROW]));
  return hash;
}

#define ROUNDS(round) for (uint64_t round = opaque(7); round > 0; round--)

#endif
