// A register machine dispatched by a switch, with hints that its runtime calls are rare.
#include "register_machine.h"

#define RARE(x) UNLIKELY(x)
#define HANDLER(name, ...)                                                                         \
  case name: {                                                                                     \
    __VA_ARGS__;                                                                                   \
  }                                                                                                \
    continue;

HOT u64 hot_switch_interpreter(const u32 *pc, u64 *regs, const u64 *constants, u64 *heap, u64 size,
                               i64 fuel) {
  u64 acc = 0, flag = 0, *sp = regs + 32;
  double real = 0;
  for (;;) {
    u32 insn = *pc++;
    switch (insn & 255) {
      OPERATIONS(HANDLER)
    default:
      __builtin_unreachable();
    }
  }
}

KERNEL(switch_interpreter) {
  u64 regs[64] = {0}, heap[8] = {0};
  return hot_switch_interpreter(program, regs, program_constants, heap, LENGTH(heap), 5000);
}
