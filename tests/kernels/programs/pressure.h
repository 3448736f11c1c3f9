// Values that a kernel carries across whatever it is about, so that a tight budget makes it spill.

#ifdef TIGHT
#define KERNEL kernel __attribute__((amdgpu_num_vgpr(TIGHT), amdgpu_num_sgpr(48)))
#else
#define KERNEL kernel
#endif

#define THREAD __builtin_amdgcn_workitem_id_x()

enum { CARRIED = 48 };

// The loads are volatile, and so can be neither sunk nor repeated.
#define CARRY(memory)                                                                              \
  volatile global int *carrier = (volatile global int *)(memory);                                  \
  int vectors[CARRIED], scalars[CARRIED];                                                          \
  _Pragma("unroll") for (int i = 0; i < CARRIED; i++) {                                            \
    vectors[i] = carrier[THREAD + i];                                                              \
    scalars[i] = __builtin_amdgcn_readfirstlane(vectors[i]);                                       \
  }

#define DELIVER()                                                                                  \
  _Pragma("unroll") for (int i = 0; i < CARRIED; i++) carrier[THREAD + i] = vectors[i] - scalars[i]
