// Schoolbook multiplication of big numbers with 64-bit limbs.
#include "kernel.h"

HOT void hot_bignum_multiply(u64 *restrict product, const u64 *a, long na, const u64 *b, long nb) {
  FOR(i, na) {
    u64 carry = 0;
    FOR(j, nb) {
      u128 t = (u128)a[i] * b[j] + product[i + j] + carry;
      product[i + j] = t;
      carry = t >> 64;
    }
    product[i + nb] = carry;
  }
}

KERNEL(bignum_multiply) {
  u64 a[80], b[63], product[80 + 63] = {0};
  FILL(a, random_word());
  FILL(b, random_word());
  hot_bignum_multiply(product, a, LENGTH(a), b, LENGTH(b));
  return CHECKSUM(product);
}
