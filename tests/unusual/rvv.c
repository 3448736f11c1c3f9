// A loop that RISC-V's vector extension takes.

void twice(int *restrict to, const int *from, int n) {
  for (int i = 0; i < n; i++)
    to[i] = 2 * from[i];
}
