// Assembly that jumps, with outputs that are read on every path.

#include "pressure.h"

NOINLINE uint64_t output_on_both_paths(uint64_t seed) {
  struct live live = start(seed);
  for (int i = 0; i < 20; i++) {
    uint64_t output;
    __asm__ goto("lea 5(%1), %0; test $16, %0; jz %l[taken]"
                 : "=r"(output)
                 : "r"(live.word[3])
                 : "cc"
                 : taken);
    stir(&live, output);
    continue;
  taken:
    live.word[0] ^= churn(i);
    stir(&live, ~output);
  }
  return finish(&live);
}

NOINLINE uint64_t shared_labels(uint64_t seed) {
  struct live live = start(seed);
  int left = 30;
again:
  stir(&live, left);
  if (--left <= 0)
    return finish(&live);
  __asm__ goto("add %1, %0; test $32, %0; jz %l[again]; inc %1; test $64, %0; jz %l[call]"
               : "+r"(live.word[0]), "+r"(live.word[1])
               :
               : "cc"
               : again, call);
  stir(&live, 2);
  __asm__ goto("xor %%ebx, %%ebx; test $8, %0; jz %l[call]"
               :
               : "r"(live.half[2])
               : "rbx", "cc"
               : call);
  goto again;
call:
  live.word[2] += churn(live.word[0]);
  goto again;
}

int main(void) {
  SHOW(output_on_both_paths);
  SHOW(shared_labels);
  return 0;
}
