// A register machine dispatched by computed goto, with no hints that its runtime calls are rare.
#include "register_machine.h"

#define RARE(x) (x)
#define ADDRESS(name, ...) &&do_##name,
#define DISPATCH                                                                                   \
  insn = *pc++;                                                                                    \
  goto *handlers[insn & 255];
#define HANDLER(name, ...)                                                                         \
  do_##name : { __VA_ARGS__; }                                                                     \
  DISPATCH

HOT u64 hot_goto_interpreter(const u32 *pc, u64 *regs, const u64 *constants, u64 *heap, u64 size,
                             i64 fuel) {
  static const void *const handlers[] = {OPERATIONS(ADDRESS)};
  u64 acc = 0, flag = 0, *sp = regs + 32;
  double real = 0;
  u32 insn;
  DISPATCH
  OPERATIONS(HANDLER)
}

KERNEL(goto_interpreter) {
  u64 regs[64] = {0}, heap[8] = {0};
  return hot_goto_interpreter(program, regs, program_constants, heap, LENGTH(heap), 5000);
}
