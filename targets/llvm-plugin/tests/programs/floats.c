// Twenty floats that are live throughout a loop.

#include <stdio.h>

#define UNROLLED _Pragma("clang loop unroll(full)")

enum { COUNT = 20 };

__attribute__((noinline)) float twenty(volatile float *numbers, int rounds) {
  float live[COUNT], sum = 0;
  UNROLLED for (int i = 0; i < COUNT; i++) live[i] = numbers[i % 3];
  _Pragma("nounroll") do {
    float last = *numbers;
    UNROLLED for (int i = 0; i < COUNT; i++) last = live[i] -= last;
  }
  while (--rounds)
    ;
  UNROLLED for (int i = 0; i < COUNT; i++) sum += live[i];
  return sum;
}

int main(void) {
  float numbers[] = {1, 2, 5};
  printf("%g\n", twenty(numbers, 4));
}
