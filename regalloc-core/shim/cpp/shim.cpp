// The parts are compiled as one unit, since LLVM's headers take far longer than they do.

#include "apply.cpp"
#include "debug.cpp"
#include "describe.cpp"
#include "facts.cpp"
#include "pass.cpp"
#include "pipeline.cpp"
#include "tail_calls.cpp"
