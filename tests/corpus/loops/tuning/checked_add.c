// A tail-calling stack interpreter whose addition calls the runtime on overflow.
#include "kernel.h"

#define STATE const u8 *pc, u64 *sp, u64 *frame, u64 acc, const void *table
#define NEXT(value) MUSTTAIL return ((const Handler *)table)[*pc](pc + 1, sp, frame, value, table)
typedef PRESERVE_NONE u64 (*Handler)(STATE);

u64 checked_add_overflows;
RUNTIME u64 checked_add_slow(u64 a, u64 b) {
  checked_add_overflows++;
  return (a >> 8) + (b >> 8);
}

HOT PRESERVE_NONE u64 hot_checked_add_add(STATE) {
  u64 operand = *--sp, sum;
  if (UNLIKELY(__builtin_add_overflow(acc, operand, &sum)))
    sum = checked_add_slow(acc, operand);
  NEXT(sum);
}

HOT PRESERVE_NONE u64 hot_checked_add_local(STATE) {
  *sp++ = frame[*pc++];
  NEXT(acc);
}

HOT PRESERVE_NONE u64 hot_checked_add_loop(STATE) {
  if (--frame[0] == 0)
    return acc;
  pc -= *pc;
  NEXT(acc);
}

KERNEL(checked_add) {
  enum { ADD, LOCAL, LOOP };
  static const Handler table[] = {hot_checked_add_add, hot_checked_add_local, hot_checked_add_loop};
  static const u8 code[] = {LOCAL, 0, LOCAL, 1, LOCAL, 2, ADD, ADD, ADD, LOOP, 10};
  u64 stack[4], frame[] = {1000, 12345, random_word() >> 8};
  return table[code[0]](code + 1, stack, frame, 0, table);
}
