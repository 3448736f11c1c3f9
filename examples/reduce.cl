// Sums the squares of each work-group's positive inputs. It needs no device library:
//
//   regalloc-amdgpu compile examples/reduce.cl --mcpu gfx1100 -S -o -

#define GROUP 256

kernel void reduce(global const float *input, global float *sums, local float *partial,
                   uint count) {
  uint thread = __builtin_amdgcn_workitem_id_x();
  uint group = __builtin_amdgcn_workgroup_id_x();

  float sum = 0;
  for (uint i = thread; i < count; i += GROUP) {
    float x = input[group * count + i];
    if (x > 0)
      sum += x * x;
  }

  partial[thread] = sum;
  for (uint stride = GROUP / 2; stride > 0; stride /= 2) {
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    if (thread < stride)
      partial[thread] += partial[thread + stride];
  }
  if (thread == 0)
    sums[group] = partial[0];
}
