// Microsoft's __try, whose filters and __finally blocks are functions of their own.

#include "pressure.h"

void RaiseException(uint32_t code, uint32_t flags, uint32_t count, const void *arguments);

static uint64_t trace;

static NOINLINE uint64_t risky(uint64_t value) {
  value = churn(value);
  if (value % 5 == 0)
    RaiseException(0xe0000000 | (value >> 8 & 0xff), 0, 0, 0);
  return value;
}

NOINLINE uint64_t excepted(uint64_t seed) {
  struct live live = start(seed);
  for (uint64_t left = opaque(6); left > 0; left--) {
    uint64_t stage = 0;
    __try {
      stir(&live, risky(live.word[0]));
      stage = live.word[1];
      stir(&live, risky(live.word[2]));
    } __except (1) {
      stir(&live, _exception_code() + stage);
    }
  }
  return finish(&live);
}

NOINLINE uint64_t finalised(uint64_t seed) {
  uint64_t kept = churn(seed), last = seed;
  __try {
    __try {
      last = risky(risky(last) + kept);
    } __finally {
      trace = mix(trace, last);
    }
  } __except (kept != 0) {
    kept ^= trace;
  }
  return kept + last;
}

int main(void) {
  SHOW(excepted);
  SHOW(finalised);
  return 0;
}
