// A tail-calling packet filter in the default convention, with a cold call for loads out of range.
#include "kernel.h"

#define STATE const struct insn *pc, const u8 *packet, u64 length, u64 a, u64 x
#define NEXT(skip, a, x) MUSTTAIL return pc[1 + (skip)].run(pc + 1 + (skip), packet, length, a, x)
struct insn {
  u64 (*run)(STATE);
  u64 k;
};

u64 packet_filter_faults;
RUNTIME u64 packet_filter_fault(u64 offset) { return offset + packet_filter_faults++; }

HOT u64 hot_packet_filter_load(STATE) {
  u64 offset = (x & 63) + pc->k;
  NEXT(0, a + (UNLIKELY(offset >= length) ? packet_filter_fault(offset) : packet[offset]), x);
}

HOT u64 hot_packet_filter_exchange(STATE) { NEXT(0, x, a); }

HOT u64 hot_packet_filter_hash(STATE) { NEXT(0, a * pc->k ^ x, a >> 3); }

HOT u64 hot_packet_filter_test(STATE) { NEXT((a & pc->k) != 0, a, x); }

HOT u64 hot_packet_filter_accept(STATE) { return a + x + pc->k + packet[length - 1]; }

KERNEL(packet_filter) {
  static const struct insn code[] = {{hot_packet_filter_load, 2},  {hot_packet_filter_hash, 31},
                                     {hot_packet_filter_test, 4},  {hot_packet_filter_exchange, 0},
                                     {hot_packet_filter_load, 0},  {hot_packet_filter_hash, 77},
                                     {hot_packet_filter_accept, 1}};
  u8 packet[64];
  FILL(packet, random_word());
  u64 sum = 0;
  FOR(i, 800) sum = code->run(code, packet, LENGTH(packet), sum, i);
  return sum;
}
