// Pointers with tags, in memory that faults if one is wrong. Tags are random, so none is printed.

#include "pressure.h"

#include <arm_acle.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { GRANULE = 16, CELLS = 12, ALL_TAGS_BUT_ZERO = 0xfffe };

static char *arena;

NOINLINE uint64_t tags(uint64_t seed) {
  struct live live = start(seed);
  uint64_t *cell[CELLS], taken = 0;
  UNROLLED for (int i = 0; i < CELLS; i++) {
    cell[i] = __arm_mte_create_random_tag((uint64_t *)(arena + i * GRANULE), taken);
    taken = __arm_mte_exclude_tag(cell[i], taken);
    __arm_mte_set_tag(cell[i]);
    *cell[i] = live.word[i];
  }
  for (uint64_t left = opaque(9); left > 0; left--) {
    UNROLLED for (int i = 0; i < CELLS; i++) {
      cell[i] = __arm_mte_increment_tag(cell[i], 3);
      __arm_mte_set_tag(cell[i]);
      *cell[i] += live.word[i] + __arm_mte_ptrdiff(cell[i], cell[0]);
    }
    uint64_t *found = __arm_mte_get_tag((uint64_t *)(arena + left * GRANULE));
    stir(&live, churn(*found));
  }
  return mix(finish(&live), __builtin_popcountll(taken));
}

int main(void) {
  unsigned long checks = PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_SYNC;
  if (prctl(PR_SET_TAGGED_ADDR_CTRL, checks | ALL_TAGS_BUT_ZERO << PR_MTE_TAG_SHIFT, 0, 0, 0))
    return 1;
  arena = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_MTE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (arena == MAP_FAILED)
    return 1;
  SHOW(tags);
  return 0;
}
