// AArch64's accesses of 64 bytes, each of which takes eight registers in a row.

#include "pressure.h"

#include <arm_acle.h>

enum { BLOCKS = 4 };

static _Alignas(64) data512_t device[BLOCKS];

NOINLINE uint64_t blocks(uint64_t seed) {
  struct live live = start(seed);
  data512_t block[BLOCKS];
  UNROLLED for (int i = 0; i < BLOCKS; i++) block[i] = __arm_ld64b(&device[i]);
  for (uint64_t left = opaque(9); left > 0; left--) {
    stir(&live, churn(block[0].val[7]));
    UNROLLED for (int i = 0; i < BLOCKS; i++) {
      block[i].val[2 * i] += live.word[i];
      __arm_st64b(&device[i], block[i]);
    }
    live.word[0] += __arm_st64bv(&device[0], block[1]) + __arm_st64bv0(&device[1], block[2]);
    __asm__ volatile("ld64b %0, [%1]" : "=r"(block[3]) : "r"(device) : "memory");
  }
  return finish(&live);
}

int main(void) {
  SHOW(blocks);
  return 0;
}
