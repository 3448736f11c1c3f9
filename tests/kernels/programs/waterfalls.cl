// Operands that must be scalar but differ by thread: a buffer's descriptor and a tuple's index.
#include "pressure.h"

KERNEL void buffers(global int *memory, global const ulong *addresses) {
  CARRY(memory);
  __amdgpu_buffer_rsrc_t buffer =
      __builtin_amdgcn_make_buffer_rsrc((void *)addresses[THREAD], 0, vectors[0], 0);
  vectors[1] = __builtin_amdgcn_raw_buffer_load_b32(buffer, vectors[2], 0, 0);
  if (vectors[1] > 0)
    __builtin_amdgcn_raw_buffer_store_b32(vectors[3], buffer, vectors[4], vectors[5], 0);
  DELIVER();
}

// LLVM indexes a short tuple with selects.
typedef int Long __attribute__((ext_vector_type(32)));

kernel void indices(global Long *tuples, volatile global int *indices, int uniform) {
  Long tuple = tuples[THREAD];
  tuple[uniform] = tuple[uniform + 1] + 1;
  indices[THREAD] = tuple[indices[THREAD]];
  tuples[THREAD] = tuple;
}
