// A switch that tail duplication copies into its predecessors, so several jumps use one table.

#include "pressure.h"

enum { STEPS = 80, STOP = 5 };

NOINLINE uint64_t interpret(uint64_t seed) {
  uint8_t code[STEPS + 1];
  for (int i = 0; i < STEPS; i++)
    code[i] = mix(seed, i + 1) % STOP;
  code[STEPS] = STOP;

  struct live live = start(seed);
  for (const uint8_t *next = code;;) {
    // Left to guess, LLVM would think one case dominant and test for it ahead of the jump.
    switch (__builtin_expect_with_probability(*next++, 0, 0.2)) {
    case 0:
      stir(&live, opaque(1));
      break;
    case 1:
      live.word[0] = churn(live.word[1]);
      break;
    case 2:
      live.word[2] %= live.word[3] >> 9 | 1;
      break;
    case 3:
      live.word[4] ^= live.word[5] >> (live.byte[0] & 63);
      break;
    case 4:
      live.real[3] -= live.real[17];
      break;
    case STOP:
      return opaque(1) + finish(&live);
    default:
      __builtin_unreachable();
    }
  }
}

int main(void) {
  SHOW(interpret);
  return 0;
}
