// Code that runs in parked threads too, whose registers it must not overwrite.
#include "pressure.h"

int set_inactive(int active, int inactive) __asm("llvm.amdgcn.set.inactive.i32");
int whole_wave(int value) __asm("llvm.amdgcn.strict.wwm.i32");

enum { ROW_SHIFT_RIGHT = 0x110, ALL = 15 };

#define SHIFTED(value, count)                                                                      \
  __builtin_amdgcn_update_dpp(0, value, ROW_SHIFT_RIGHT + count, ALL, ALL, false)

static int row_sums(int value) {
  int sum = set_inactive(value, 0);
  sum += SHIFTED(sum, 1);
  sum += SHIFTED(sum, 2);
  sum += SHIFTED(sum, 4);
  sum += SHIFTED(sum, 8);
  return whole_wave(sum + __builtin_amdgcn_readlane(sum, 15));
}

KERNEL void scan_in_one_arm(global int *memory) {
  CARRY(memory);
  if (carrier[THREAD] > 0)
    vectors[0] = row_sums(vectors[1]);
  else
    carrier[vectors[2]] = vectors[3];
  DELIVER();
}

KERNEL void scan_in_a_loop(global int *memory) {
  CARRY(memory);
  while (carrier[vectors[0]])
    vectors[0] = row_sums(vectors[0] + vectors[40]);
  DELIVER();
}

int scan_in_a_function(int value, int kept) { return value > 0 ? row_sums(value) * kept : kept; }

// LLVM sums the addends by a scalar loop over the enabled threads.
KERNEL void atomic_sum(global int *memory, global int *total) {
  CARRY(memory);
  if (vectors[0] > 0)
    vectors[1] = __atomic_fetch_add(total, vectors[2], __ATOMIC_RELAXED);
  vectors[3] = __builtin_amdgcn_ds_bpermute(vectors[4], vectors[5]);
  DELIVER();
}
