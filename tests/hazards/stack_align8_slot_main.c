#include <stdio.h>
typedef float v4 __attribute__((vector_size(16)));
v4 f(v4, v4, v4), shifted(v4, v4, v4);
void call(void) {}
// Calls f with rsp 8 bytes lower, which -mstack-alignment=8 allows.
__asm__(".text\nshifted: call f\n ret");
int main(void) {
  v4 a = {1, 2, 3, 4};
  printf("%g %g\n", f(a, a, a)[3], shifted(a, a, a)[3]);
}
