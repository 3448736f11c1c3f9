// 8-bit division, whose remainder lands in ah, and other reads of high bytes.

#include "pressure.h"

NOINLINE uint64_t divide(uint64_t seed) {
  struct live live = start(seed);
  for (int i = 0; i < 30; i++) {
    uint8_t divisor = live.byte[1] >> 3 | 1;
    uint8_t quotient = live.byte[0] / divisor, remainder = live.byte[0] % divisor;
    _BitInt(8) negative = (_BitInt(8))live.half[0] % (_BitInt(8))divisor;
    uint16_t wider = (uint16_t)live.half[1] % (uint16_t)(live.half[2] | 1);
    stir(&live, quotient + wider);
    stir(&live, remainder * (int64_t)negative);
  }
  return finish(&live);
}

NOINLINE uint64_t high_bytes(uint64_t seed) {
  static volatile uint8_t cells[256];
  struct live live = start(seed);
  for (int i = 0; i < 30; i++) {
    UNROLLED for (int j = 0; j < 6; j++) cells[(uint8_t)(live.word[j] >> 8)] =
        live.half[j / 2] >> 8;
    stir(&live, cells[(uint8_t)(live.half[0] >> 8)]);
  }
  return finish(&live);
}

int main(void) {
  SHOW(divide);
  SHOW(high_bytes);
  return 0;
}
