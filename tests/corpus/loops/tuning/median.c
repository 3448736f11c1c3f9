// A sliding median of seven samples, by an odd-even sorting network.
#include "kernel.h"

static inline void order(i32 *v, long i) {
  i32 a = v[i], b = v[i + 1];
  v[i] = a < b ? a : b;
  v[i + 1] = a < b ? b : a;
}

HOT void hot_median(i32 *restrict out, const i32 *in, long n) {
  i32 window[7] = {0}, v[7];
  ROLLED(i, n) {
    i32 sample = in[i];
    UNROLLED(j, 7) {
      i32 older = window[j];
      window[j] = sample;
      sample = older;
    }
    UNROLLED(j, 7) v[j] = window[j];
    UNROLLED(pass, 7) { UNROLLED(j, 3) order(v, 2 * j + pass % 2); }
    out[i] = v[3];
  }
}

KERNEL(median) {
  static i32 in[800], out[800];
  FILL(in, random_word() % 4096);
  hot_median(out, in, LENGTH(in));
  return CHECKSUM(out);
}
