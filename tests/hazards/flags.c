// Each of many flags changes the object without leaving a mark in the IR.
extern _Thread_local int t;
extern int e;
int d = 1;
void g(void);
int f(int x) {
  g();
  return t + e + d + x;
}
__attribute__((constructor)) void c(void) { g(); }
