// What a program with a moving collector and its runtime share.

#include "pressure.h"

// The compiler treats pointers in this address space as roots.
#define MANAGED __attribute__((address_space(1)))

struct node {
  MANAGED struct node *left, *right;
  uint64_t value;
};

// Collects first, which moves every node.
MANAGED struct node *allocate(void);

// The test turns calls of these into a statepoint that collects, and a patchpoint. Their arguments
// become its located operands, of which the first is the sum of the others.
void safepoint(uint64_t sum, ...);
void patchpoint(uint64_t sum, ...);

uint64_t mutate(uint64_t seed);
