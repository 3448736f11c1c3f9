// Thread-local variables in each model. Two of them hide a call.

#include "pressure.h"

_Thread_local uint64_t general = 1;
static _Thread_local uint64_t local[4] = {2, 3, 4, 5};
static _Thread_local uint32_t also_local;
_Thread_local __attribute__((tls_model("initial-exec"))) uint64_t initial = 6;
_Thread_local __attribute__((tls_model("local-exec"))) uint64_t fixed[4];

NOINLINE uint64_t every_model(uint64_t seed) {
  struct live live = start(seed);
  for (int i = 0; i < 12; i++) {
    if (live.word[0] & 16)
      stir(&live, general += live.word[1]);
    if (live.word[2] & 16)
      stir(&live, local[i % 4] += also_local++);
    stir(&live, initial ^= fixed[live.word[3] % 4]++);
  }
  return finish(&live);
}

int main(void) {
  SHOW(every_model);
  return 0;
}
