// Twenty-two reads of a global reached through the GOT, all live until they are written out.
#include "kernel.h"

enum { READS = 22 };
volatile int volatile_port_input;

HOT void hot_volatile_port(volatile int *out) {
  int values[READS];
  UNROLLED(i, READS) values[i] = volatile_port_input;
  UNROLLED(i, READS) out[i] = values[i];
}

KERNEL(volatile_port) {
  int out[READS];
  u64 sum = 0;
  FOR(i, 500) {
    volatile_port_input = i;
    hot_volatile_port(out);
    sum = mix(sum, out[i % READS]);
  }
  return sum;
}
