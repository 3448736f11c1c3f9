// The Takeuchi function: arguments live across three recursive calls.
#include "kernel.h"

HOT long hot_takeuchi(long x, long y, long z) {
  if (y >= x)
    return z;
  long a = hot_takeuchi(x - 1, y, z);
  long b = hot_takeuchi(y - 1, z, x);
  long c = hot_takeuchi(z - 1, x, y);
  return hot_takeuchi(a, b, c);
}

KERNEL(takeuchi) { return hot_takeuchi(14, 9, 4); }
