// Each thread calls a function of its own, which takes a waterfall loop around the call.
#include "pressure.h"

#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
typedef int2 (*Callee)(int, int2);

KERNEL void dispatch(global int *memory, global const ulong *addresses) {
  global const Callee *table = (global const Callee *)addresses;
  CARRY(memory);
  int2 result = table[THREAD](vectors[1], (int2)(vectors[2], scalars[3]));
  while (carrier[result.x])
    result = table[result.y](vectors[4], result);
  vectors[5] = result.y;
  DELIVER();
}

int forward(Callee callee, int value, int kept) {
  return callee(value, (int2)(kept, value)).y + kept;
}
