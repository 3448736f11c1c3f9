// AArch64 adds 8192 as 2, shifted. That is no offset to merge with a frame object's.
#include <stdio.h>
__attribute__((noinline)) void show(char *from, char *to) { printf("%d\n", (int)(to - from)); }
int main(void) {
  char big[20000];
  show(big + 8, big + 8 + 4096);
  show(big, big + 8192);
}
