// A direct-mapped cache with a cold call on a miss.
#include "kernel.h"

struct entry {
  u64 key, value, uses;
};

u64 memo_lookup_misses;
RUNTIME u64 memo_lookup_compute(u64 key) { return mix(key, ++memo_lookup_misses); }

HOT u64 hot_memo_lookup(struct entry *cache, u64 mask, u64 key, u64 bias) {
  struct entry *entry = cache + ((key ^ key >> 7) & mask);
  if (UNLIKELY(entry->key != key))
    *entry = (struct entry){key, memo_lookup_compute(key), 0};
  entry->uses++;
  return entry->value + bias;
}

KERNEL(memo_lookup) {
  static struct entry cache[64];
  u64 sum = 0;
  FOR(i, 3000) sum = mix(sum, hot_memo_lookup(cache, 63, 1 + random_word() % 64, i));
  return CHECKSUM(cache) ^ sum;
}
