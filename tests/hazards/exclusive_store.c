// No store may stand between a load-exclusive and its store-exclusive. Build for AArch64 with
// -mno-outline-atomics.
#include <stdatomic.h>
void g(void);
long f(_Atomic long *p, long e) {
  long old = e;
  if (atomic_compare_exchange_weak(p, &old, e + 1)) {
    g();
    return old;
  }
  return 0;
}
