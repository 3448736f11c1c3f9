// An eight-tap fixed-point FIR filter with its taps and delay line in variables.
#include "kernel.h"

enum { TAPS = 8 };

HOT void hot_fir(i32 *restrict out, const i32 *in, const i32 *taps, long n) {
  i32 k[TAPS], delay[TAPS] = {0};
  UNROLLED(j, TAPS) k[j] = taps[j];
  ROLLED(i, n) {
    i32 sample = in[i];
    UNROLLED(j, TAPS) {
      i32 older = delay[j];
      delay[j] = sample;
      sample = older;
    }
    i32 sum = 0;
    UNROLLED(j, TAPS) sum += k[j] * delay[j];
    out[i] = sum >> 10;
  }
}

KERNEL(fir) {
  static i32 in[1500], out[1500], taps[TAPS];
  FILL(in, random_real() * 1024);
  FILL(taps, random_real() * 1024);
  hot_fir(out, in, taps, LENGTH(in));
  return CHECKSUM(out);
}
