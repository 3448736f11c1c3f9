// Switches whose cases fall through, share targets and want values in different registers.

#include "pressure.h"

NOINLINE uint64_t in_a_loop(uint64_t seed) {
  struct live live = start(seed);
  for (int i = 0; i < 60; i++) {
    switch ((seed = mix(seed, i)) % 11) {
    case 0:
      stir(&live, 3);
      __attribute__((fallthrough));
    case 1:
      live.word[2] /= live.word[3] >> 40 | 1;
      break;
    case 2:
    case 7:
      live.word[4] = churn(live.word[5]);
      break;
    case 3:
      live.word[6] ^= live.word[7] << (live.byte[0] & 63);
      __attribute__((fallthrough));
    case 4:
      live.real[0] += live.real[9];
      break;
    case 5:
      continue;
    case 8:
      if (i > 50)
        return finish(&live);
      break;
    }
    stir(&live, i);
  }
  return ~finish(&live);
}

NOINLINE uint64_t nested(uint64_t seed) {
  struct live live = start(seed);
  for (int i = 0; i < 60; i++) {
    switch (live.word[11] >> 20 & 3) {
    case 0:
      switch (live.word[10] >> 20 & 7) {
      case 0:
        goto call;
      case 1:
        goto divide;
      case 2:
        live.half[0]++;
        break;
      case 3:
        live.byte[1] = ~live.byte[0];
        break;
      case 4:
        goto twice;
      }
      break;
    case 1:
    call:
      live.word[0] = churn(live.word[8]);
      break;
    case 2:
    divide:
      live.half[1] %= live.half[2] >> 9 | 1;
      break;
    case 3:
    twice:
      stir(&live, 7);
      break;
    }
    stir(&live, i);
  }
  return finish(&live);
}

int main(void) {
  SHOW(in_a_loop);
  SHOW(nested);
  return 0;
}
