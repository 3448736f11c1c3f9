// With -mretpoline, LLVM adds a function after allocation.
void f(void (*g)(void)) {
  g();
  g();
}
