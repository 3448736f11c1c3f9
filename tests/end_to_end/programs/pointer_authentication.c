// Signed pointers, whose sequences overwrite x16 and x17. The keys differ from run to run, so no
// signature is ever printed.

#include "pressure.h"

#include <ptrauth.h>

typedef uint64_t step(uint64_t);

static NOINLINE uint64_t twice(uint64_t value) { return churn(churn(value)); }

NOINLINE uint64_t data(uint64_t seed) {
  struct live live = start(seed);
  uint64_t cells[2] = {seed, ~seed};
  for (uint64_t left = opaque(9); left > 0; left--) {
    uint64_t blended = ptrauth_blend_discriminator(&cells, 77), salt = live.word[1];
    uint64_t *cell = ptrauth_sign_unauthenticated(&cells[left & 1], ptrauth_key_asda, blended);
    stir(&live, *ptrauth_strip(cell, ptrauth_key_asda));
    cell = ptrauth_auth_and_resign(cell, ptrauth_key_asda, blended, ptrauth_key_asdb, salt);
    uint64_t signature = ptrauth_sign_generic_data(live.word[2], salt);
    stir(&live, churn(signature == ptrauth_sign_generic_data(opaque(live.word[2]), salt)));
    *ptrauth_auth_data(cell, ptrauth_key_asdb, salt) += live.word[3];
  }
  return mix(finish(&live), cells[0] ^ cells[1]);
}

NOINLINE uint64_t depart(step *callee, uint64_t seed) { return callee(churn(seed)); }

NOINLINE uint64_t calls(uint64_t seed) {
  struct live live = start(seed);
  step *volatile chosen = seed & 1 ? twice : churn;
  step *callee = chosen;
  // This one is signed with its own address too.
  step *__ptrauth(ptrauth_key_asib, 1, 1234) volatile bound = callee;
  for (uint64_t left = opaque(5); left > 0; left--) {
    stir(&live, callee(live.word[0]));
    stir(&live, bound(live.word[1]));
  }
  return depart(callee, finish(&live));
}

NOINLINE uint64_t jumps(uint64_t seed) {
  struct live live = start(seed);
  void *volatile targets[2];
  targets[0] = &&even, targets[1] = &&odd;
  uint64_t left = opaque(9);
  goto *targets[seed & 1];
even:
  stir(&live, churn(left));
odd:
  stir(&live, left);
  if (--left > 0)
    goto *targets[live.word[0] >> 9 & 1];
  return finish(&live);
}

int main(void) {
  SHOW(data);
  SHOW(calls);
  SHOW(jumps);
  return 0;
}
