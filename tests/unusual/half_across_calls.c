// A 16-bit float that must be spilled.

void clobber(void);

__bf16 kept(__bf16 half, float *single) {
  __asm__ volatile("" ::
                       : "fs0", "fs1", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9",
                         "fs10", "fs11");
  clobber();
  *single = half;
  __asm__ volatile("" ::
                       : "fs0", "fs1", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9",
                         "fs10", "fs11");
  clobber();
  return half;
}
