// Loads whose results go to LDS, at the address in m0, and never to a register.
#include "pressure.h"

KERNEL void staged(global int *memory, local int *tile, int size) {
  CARRY(memory);
  __amdgpu_buffer_rsrc_t buffer = __builtin_amdgcn_make_buffer_rsrc(memory, 0, size, 0x20000);
  __builtin_amdgcn_raw_ptr_buffer_load_lds(buffer, tile, 4, vectors[0], 0, 0, 0);
  __builtin_amdgcn_load_to_lds(memory + vectors[1], tile + 64, 4, 0, 0);
  __builtin_amdgcn_s_barrier();
  vectors[2] += tile[THREAD ^ 1];
  DELIVER();
}
