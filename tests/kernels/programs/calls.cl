// Kernels that call, and functions that are called: directly, in one arm, and as a tail.
#include "pressure.h"

__attribute__((noinline)) int4 leaf(global int *memory, int4 value, long wide) {
  CARRY(memory);
  if (value.x > 0)
    carrier[wide] = value.y;
  DELIVER();
  return value.wzyx;
}

__attribute__((noinline)) int4 middle(global int *memory, int4 value) {
  CARRY(memory);
  while (carrier[value.x])
    value += leaf(memory, value.yxwz, vectors[7]);
  DELIVER();
  return value;
}

__attribute__((noinline)) int4 tail(global int *memory, int4 value) {
  return leaf(memory + value.x, value.zwxy, value.y);
}

KERNEL void caller(global int *memory, global int4 *values) {
  CARRY(memory);
  int4 value = middle(memory, values[THREAD]);
  if (value.x > vectors[0])
    value = tail(memory, value);
  values[THREAD] = value;
  DELIVER();
}
