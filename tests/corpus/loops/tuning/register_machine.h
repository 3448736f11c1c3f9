// The bytecode machine that two interpreters share. The includer defines RARE, its branch hint.
#include "kernel.h"

// An instruction is an opcode and three operands, a byte each; B and C together make WIDE.
#define ENCODE(op, a, b, c) ((op) | (a) << 8 | (b) << 16 | (c) << 24)
#define A regs[insn >> 8 & 255]
#define B regs[insn >> 16 & 255]
#define C regs[insn >> 24]
#define WIDE (insn >> 16)

// clang-format off
#define OPERATIONS(OP)                                                                             \
  OP(CONSTANT, A = constants[WIDE])                                                                \
  OP(ADD, u64 sum; if (RARE(__builtin_add_overflow(B, C, &sum))) sum = runtime(B, C); A = sum)     \
  OP(ACCUMULATE, acc += A; flag = acc & 1)                                                         \
  OP(LOAD, if (RARE(B >= size)) A = runtime(B, size); else A = heap[B])                            \
  OP(STORE, if (RARE(B >= size)) runtime(A, size); else heap[B] = A)                               \
  OP(PUSH, *sp++ = acc)                                                                            \
  OP(POP, acc ^= *--sp >> 1)                                                                       \
  OP(ADD_REAL, real += (i64)A)                                                                     \
  OP(LOOP, if (RARE(--fuel < 0)) fuel = runtime(fuel, 1000); if (--A) pc -= WIDE)                  \
  OP(HALT, return acc + flag + (i64)real + fuel)                                                   \
  OP(CALL, A = runtime(B, acc))                                                                    \
  OP(SHIFT, A = B << (C & 63))                                                                     \
  OP(DIVIDE, A = B / (C | 1))                                                                      \
  OP(SKIP, if (flag) pc += WIDE)                                                                   \
  OP(CALL_TWICE, acc = runtime(acc, runtime(A, B)))                                                \
  OP(SCALE_REAL, real *= (i64)runtime(A, 1))
// clang-format on

#define OPCODE(name, ...) name,
enum { OPERATIONS(OPCODE) };

static volatile u64 runtime_calls;
RUNTIME static u64 runtime(u64 a, u64 b) {
  runtime_calls++;
  __asm__ volatile("" ::: "memory");
  return a + b;
}

static const u64 program_constants[] = {400, 3};
static const u32 program[] = {
    ENCODE(CONSTANT, 0, 0, 0),   ENCODE(CONSTANT, 1, 1, 0), ENCODE(ADD, 2, 2, 1),
    ENCODE(ACCUMULATE, 2, 0, 0), ENCODE(STORE, 2, 1, 0),    ENCODE(LOAD, 3, 1, 0),
    ENCODE(PUSH, 0, 0, 0),       ENCODE(SHIFT, 4, 3, 1),    ENCODE(ACCUMULATE, 4, 0, 0),
    ENCODE(POP, 0, 0, 0),        ENCODE(ADD_REAL, 3, 0, 0), ENCODE(SKIP, 0, 0, 0),
    ENCODE(LOOP, 0, 11, 0),      ENCODE(HALT, 0, 0, 0)};
