// Runs every registered kernel in order of name and prints its checksum.
#include "kernel.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

u64 random_state;
static struct kernel *kernels;

void register_kernel(struct kernel *kernel) {
  struct kernel **link = &kernels;
  while (*link && strcmp((*link)->name, kernel->name) < 0)
    link = &(*link)->next;
  kernel->next = *link;
  *link = kernel;
}

int main(void) {
  for (struct kernel *kernel = kernels; kernel; kernel = kernel->next) {
    random_state = 0;
    printf("%s %016" PRIx64 "\n", kernel->name, kernel->run());
  }
  return 0;
}
