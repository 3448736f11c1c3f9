// A tape machine dispatched by a switch, with a cold call to flush its output.
#include "kernel.h"

u64 tape_machine_flushed;
RUNTIME void tape_machine_flush(const u8 *buffer, long n) {
  tape_machine_flushed = mix_bytes(tape_machine_flushed, buffer, n);
}

HOT u64 hot_tape_machine(const u8 *code, long length, u8 *tape, u64 mask, u8 *buffer,
                         long capacity) {
  u64 head = 0, carries = 0;
  long used = 0;
  u8 cell = 0;
  for (long pc = 0; pc < length; pc += 2) {
    u8 operand = code[pc + 1];
    switch (code[pc]) {
    case 0:
      carries += __builtin_add_overflow(cell, operand, &cell);
      break;
    case 1:
      tape[head] = cell, head = (head + operand) & mask, cell = tape[head];
      break;
    case 2:
      pc += cell & 1 ? 2 * (operand & 3) : 0;
      break;
    case 3:
      tape[(head + 1) & mask] += cell * operand;
      break;
    case 4:
      if (UNLIKELY(used == capacity))
        tape_machine_flush(buffer, used), used = 0;
      buffer[used++] = cell;
      break;
    }
  }
  return head + carries + used + cell;
}

KERNEL(tape_machine) {
  static u8 code[8000], tape[64], buffer[100];
  FOR(i, LENGTH(code)) code[i] = random_word() % (i % 2 ? 256 : 5);
  u64 result = hot_tape_machine(code, LENGTH(code), tape, 63, buffer, LENGTH(buffer));
  return mix(result, tape_machine_flushed);
}
