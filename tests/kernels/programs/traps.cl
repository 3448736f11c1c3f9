// A trap, which gfx1100 makes of several instructions and a register of the trap handler, and
// assembly with 16-bit operands.
#include "pressure.h"

KERNEL void checked(global int *memory) {
  CARRY(memory);
  if (vectors[0] < 0)
    __builtin_trap();
  short half_word = vectors[1];
  __asm__("; %0" : "+v"(half_word));
  vectors[2] += half_word;
  DELIVER();
}
