// A stack machine dispatched by computed goto, with its top two items cached and cold traps.
#include "kernel.h"

#define NEXT goto *words[*pc++]

u64 threaded_forth_traps;
RUNTIME u64 threaded_forth_trap(u64 a, u64 b) { return (a ^ b) % 1021 + ++threaded_forth_traps; }

HOT u64 hot_threaded_forth(const u8 *start, u64 *sp, u64 *memory, u64 size, long count) {
  static const void *const words[] = {&&literal,  &&over,  &&swap, &&add,
                                      &&multiply, &&fetch, &&again};
  const u8 *pc = start;
  u64 top = 1, second = 2, t;
  NEXT;
literal:
  *sp++ = second, second = top, top = *pc++;
  NEXT;
over:
  t = second, *sp++ = t, second = top, top = t;
  NEXT;
swap:
  t = top, top = second, second = t;
  NEXT;
add:
  top += second, second = *--sp;
  NEXT;
multiply:
  top = UNLIKELY(top >> 60) ? threaded_forth_trap(top, second) : top * second, second = *--sp;
  NEXT;
fetch:
  top = UNLIKELY(top >= size) ? threaded_forth_trap(top, size) : memory[top]++;
  NEXT;
again:
  if (--count == 0)
    return top ^ second;
  pc = start;
  NEXT;
}

KERNEL(threaded_forth) {
  static const u8 code[] = {0, 3, 5, 3, 1, 3, 2, 0, 7, 4, 1, 3, 6};
  u64 stack[8], memory[8];
  FILL(memory, random_word());
  return hot_threaded_forth(code, stack, memory, LENGTH(memory), 800);
}
