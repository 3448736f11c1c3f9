// With an 8-byte stack alignment, a 16-byte spill slot is not aligned. Build with
// -mstack-alignment=8.
typedef float v4 __attribute__((vector_size(16)));
void call(void);
v4 f(v4 a, v4 b, v4 c) {
  call();
  return a * b + c;
}
