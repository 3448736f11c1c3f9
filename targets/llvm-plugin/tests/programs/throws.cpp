// Calls that share landing pads, which need values that the calls' other paths go on to change.

#include "pressure.h"

namespace {

uint64_t trace;

struct Fault {
  uint64_t code;
};

// Its value lives in a register or a slot until the pad that destroys it.
struct Guard {
  uint64_t value;
  __attribute__((always_inline)) ~Guard() { trace = mix(trace, value); }
};

NOINLINE uint64_t risky(uint64_t value) {
  value = churn(value);
  if (value % 7 == 0)
    throw Fault{value};
  if (value % 11 == 0)
    throw static_cast<int>(value >> 40);
  return value;
}

NOINLINE uint64_t risky_with_many(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e,
                                  uint64_t f, uint64_t g, uint64_t h, uint64_t i, uint64_t j) {
  return risky(mix(mix(mix(mix(a, b), mix(c, d)), mix(mix(e, f), mix(g, h))), mix(i, j)));
}

NOINLINE long double risky_real(uint64_t value) { return risky(value) & 0xffff; }

#ifdef __aarch64__
// It preserves more vector registers than the unwinder restores.
#define CONVENTION __attribute__((aarch64_vector_pcs))
#else
#define CONVENTION
#endif

NOINLINE CONVENTION uint64_t risky_but_tidy(uint64_t value) { return risky(value); }

NOINLINE uint64_t under_pressure(uint64_t seed) {
  struct live live = start(seed);
  const uint64_t *w = live.word;
  for (int round = 0; round < 6; round++) {
    uint64_t stage = 0;
    try {
      stir(&live, risky(w[0]));
      stage = w[1];
      stir(&live, risky_with_many(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9]));
      stage = 2;
      stir(&live, risky_but_tidy(w[2]));
      stage = w[3] + 1;
      stir(&live, static_cast<uint64_t>(risky_real(w[4])));
    } catch (const Fault &fault) {
      stir(&live, fault.code + stage);
    } catch (int code) {
      stir(&live, code - stage);
    }
  }
  return finish(&live);
}

// Each result takes the register that the pad would have read, once its call has returned.
NOINLINE uint64_t chained(uint64_t seed) {
  uint64_t last = seed;
  try {
    UNROLLED for (int i = 0; i < 6; i++) last = risky(last + i);
  } catch (...) {
    return ~last;
  }
  return last;
}

NOINLINE uint64_t cleaned_up(uint64_t seed) {
  Guard outer{seed * 3};
  for (int i = 0; i < 3; i++) {
    Guard inner{risky(outer.value)};
    outer.value += risky(inner.value);
    inner.value ^= risky(outer.value + i);
  }
  return outer.value;
}

NOINLINE uint64_t rethrown(uint64_t seed) {
  try {
    Guard guard{seed};
    try {
      guard.value = cleaned_up(seed);
    } catch (const Fault &fault) {
      guard.value += fault.code;
      throw;
    }
  } catch (...) {
    return ~trace;
  }
  return trace;
}

} // namespace

int main() {
  SHOW(under_pressure);
  SHOW(chained);
  SHOW(rethrown);
}
