// Threads that part ways: in nested arms, at a switch, and on leaving loops.
#include "pressure.h"

KERNEL void arms(global int *memory, int limit) {
  CARRY(memory);
  int key = carrier[THREAD];
  if (key > limit) {
    for (int i = 0; i < 8; i++)
      vectors[i] = vectors[i + 8] * carrier[key + i];
    if (key & 1)
      carrier[vectors[20]] = scalars[3];
  } else if (limit == 7) {
    vectors[30] = carrier[scalars[40]];
  } else {
    int first = vectors[0];
    for (int i = 0; i < 15; i++)
      vectors[i] = vectors[i + 1];
    vectors[15] = first;
    carrier[key] = first;
  }
  DELIVER();
}

KERNEL void cases(global int *memory) {
  CARRY(memory);
  switch (carrier[THREAD]) {
  case 1:
    vectors[1] = carrier[vectors[41]];
    break;
  case 5:
    carrier[vectors[42]] = vectors[2];
    __attribute__((fallthrough));
  case 9:
    vectors[3] = carrier[vectors[43]];
    break;
  case 12:
    return;
  }
  DELIVER();
}

// The counter is scalar within the loop, but each thread leaves with its own.
KERNEL void counter(global int *memory) {
  CARRY(memory);
  int count = 0;
  do
    count++;
  while (carrier[THREAD]);
  DELIVER();
  carrier[THREAD] = count;
}

// The values rotate, so the back edges need cycles of moves.
KERNEL void nested_loops(global int *memory) {
  CARRY(memory);
  while (carrier[vectors[0]]) {
    for (int step = 0; step < vectors[1]; step++) {
      int first = vectors[2];
      vectors[2] = vectors[3];
      vectors[3] = vectors[4];
      vectors[4] = first;
      if (carrier[first] == scalars[5])
        break;
      carrier[step] = vectors[40];
    }
    int first = vectors[0];
    vectors[0] = vectors[1];
    vectors[1] = first;
  }
  DELIVER();
}
