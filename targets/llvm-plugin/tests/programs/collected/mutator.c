// More roots, and more state for deoptimisation, than there are registers.

#include "heap.h"

typedef MANAGED struct node *ref;

enum { ROOTS = 20 };

static NOINLINE ref tree(uint64_t seed, int depth) {
  ref left = depth > 0 ? tree(mix(seed, 1), depth - 1) : 0;
  ref right = depth > 0 && seed & 8 ? tree(mix(seed, 2), depth - 1) : left;
  ref node = allocate();
  node->left = left, node->right = right, node->value = seed;
  return node;
}

static NOINLINE uint64_t hash_of(ref node) {
  if (!node)
    return 1;
  safepoint(node->value, node->value);
  return mix(mix(hash_of(node->left), node->value), hash_of(node->right));
}

#define STATE(w) w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[3]
#define SUM(w)                                                                                     \
  (w[0] + w[1] + w[2] + w[3] + w[4] + w[5] + w[6] + w[7] + w[8] + w[9] + w[10] + w[11] + w[3])

uint64_t mutate(uint64_t seed) {
  struct live live = start(seed);
  const uint64_t *w = live.word;
  ref roots[ROOTS];
  UNROLLED for (int i = 0; i < ROOTS; i++) roots[i] = tree(mix(seed, i), i % 3);
  // It points into a node, and must move with it.
  MANAGED uint64_t *inner = &roots[5]->value;
  for (uint64_t left = opaque(6); left > 0; left--) {
    safepoint(SUM(w), STATE(w));
    stir(&live, *inner += roots[7]->value);
    patchpoint(SUM(w), STATE(w));
    ref first = roots[0];
    UNROLLED for (int i = 0; i < 10; i += 2) roots[i] = roots[i + 2];
    roots[10] = first;
    if (w[2] & 1) {
      // Two roots are now one value.
      roots[12] = roots[13];
      inner = &roots[3]->value;
      safepoint(w[1] + 77, w[1], (uint64_t)77);
    } else {
      roots[13] = tree(w[4], 1);
    }
    UNROLLED for (int i = 0; i < ROOTS; i += 3) roots[i]->value += w[i % WORDS];
  }
  UNROLLED for (int i = 0; i < ROOTS; i++) seed = mix(seed, hash_of(roots[i]));
  return seed + finish(&live);
}
