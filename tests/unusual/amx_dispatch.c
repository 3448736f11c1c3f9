// One function that uses AMX's tiles, between others that only could.

#include <immintrin.h>

int printf(const char *, ...);

__attribute__((target("amx-tile"), noinline)) int scalar(int x) { return x * x + 1; }

__attribute__((target("amx-tile,amx-int8,avx512f"))) void fast(void *p) {
  __tile1024i tile = {16, 64};
  __tile_loadd(&tile, p, 64);
  __tile_stored(p, 64, tile);
}

int main(int argc, char **argv) {
  int sum = 0;
  for (int i = 0; i < 99 + argc; i++)
    sum += scalar(i + argc);
  printf("%d\n", sum);
}
