// A whole HIP program, with just enough of a runtime to hand over the code that it would load.
#include <stdio.h>

#define __global__ __attribute__((global))

struct dim3 {
  unsigned x, y, z;
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

extern "C" {
int __hipPushCallConfiguration(dim3, dim3, size_t = 0, void * = nullptr) { return 0; }
int __hipPopCallConfiguration(dim3 *, dim3 *, size_t *, void **) { return 0; }
int hipLaunchKernel(const void *, dim3, dim3, void **, size_t, void *) { return puts("launched"); }
void *__hipRegisterFatBinary(void *code) { return code; }
void __hipUnregisterFatBinary(void *) {}
void __hipRegisterFunction(void *, void *, char *, const char *name) { puts(name); }
}

extern "C" __global__ void saxpy(float a, const float *x, float *y) {
  unsigned i = __builtin_amdgcn_workitem_id_x();
  y[i] += a * x[i];
}

int main() { saxpy<<<1, 64>>>(2, nullptr, nullptr); }
