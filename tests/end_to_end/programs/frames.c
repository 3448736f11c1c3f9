// Frames that reserve the frame pointer, and the base pointer too, beside one that does not.

#include "pressure.h"

static NOINLINE uint64_t use(uint64_t *cells, size_t count, uintptr_t alignment) {
  for (size_t i = 0; i < count; i++)
    cells[i] = churn(i + count);
  return opaque((uintptr_t)cells) % alignment;
}

NOINLINE uint64_t dynamic(uint64_t seed) {
  struct live live = start(seed);
  for (size_t count = 1 + seed % 3; count < 9; count++) {
    uint64_t cells[count];
    stir(&live, use(cells, count, 8));
    stir(&live, cells[live.word[0] % count]);
  }
  return finish(&live);
}

NOINLINE uint64_t realigned(uint64_t seed) {
  _Alignas(128) uint64_t aligned[8];
  struct live live = start(seed);
  for (int i = 0; i < 5; i++) {
    stir(&live, use(aligned, 8, 128));
    stir(&live, aligned[live.word[0] % 8]);
  }
  return finish(&live);
}

NOINLINE uint64_t dynamic_and_realigned(uint64_t seed) {
  _Alignas(128) uint64_t aligned[8];
  struct live live = start(seed);
  for (size_t count = 1 + seed % 3; count < 9; count++) {
    uint64_t *cells = __builtin_alloca(count * sizeof *cells);
    stir(&live, use(aligned, 8, 128) + use(cells, count, 8));
    stir(&live, aligned[live.word[0] % 8] + cells[live.word[1] % count]);
  }
  return finish(&live);
}

NOINLINE uint64_t frame_address(uint64_t seed) {
  // On a 32-bit machine the frame record is among the saved registers, wherever those end.
  const uintptr_t alignment = sizeof(void *) == 8 ? 16 : 4;
  struct live live = start(seed);
  for (int i = 0; i < 5; i++)
    stir(&live, churn(opaque((uintptr_t)__builtin_frame_address(0)) % alignment));
  return finish(&live);
}

int main(void) {
  SHOW(dynamic);
  SHOW(realigned);
  SHOW(dynamic_and_realigned);
  SHOW(frame_address);
  SHOW(churn);
  return 0;
}
