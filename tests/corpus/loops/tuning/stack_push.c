// A push whose cold call to make room rejoins the fast path.
#include "kernel.h"

static u64 stack[256], spilled;
u64 *stack_push_top, *stack_push_limit;

RUNTIME u64 *stack_push_make_room(u64 *top) {
  while (top > stack)
    spilled = mix(spilled, *top--);
  return top;
}

HOT u64 hot_stack_push(const u64 *operands) {
  u64 *top = stack_push_top;
  if (UNLIKELY(stack_push_limit - top < 2))
    top = stack_push_make_room(top);
  *++top = operands[1];
  stack_push_top = top;
  return operands[0];
}

KERNEL(stack_push) {
  static u64 operands[3001];
  FILL(operands, random_word());
  stack_push_top = stack;
  stack_push_limit = stack + LENGTH(stack);
  u64 sum = 0;
  FOR(i, 3000) sum = mix(sum, hot_stack_push(operands + i));
  return mix(sum, spilled);
}
