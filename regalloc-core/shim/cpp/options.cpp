// The options as LLVM's own, which a compiler's cache sees where it would miss a variable of the
// environment. The allocator reads their values.

#include "shim.h"

#include <llvm/Support/CommandLine.h>

namespace regalloc {
namespace {

constexpr StringLiteral Prefix = "regalloc-";

using Option = cl::opt<std::string>;
Option Check("regalloc-check", cl::ValueOptional, cl::desc("Prove each allocation"));
Option Fallback("regalloc-fallback", cl::ValueOptional,
                cl::desc("Leave what regalloc does not support to LLVM's allocator"));
Option Report("regalloc-report", cl::ValueOptional,
              cl::desc("Say how many functions regalloc allocated"));
Option MaxRegisters("regalloc-max-registers", cl::desc("Allocate at most so many of each bank"));
Option Save("regalloc-save", cl::desc("Save what regalloc cannot allocate in this folder"));

} // namespace

Pairs givenOptions() {
  Pairs Given;
  for (const Option *It : {&Check, &Fallback, &Report, &MaxRegisters, &Save}) {
    bool IsBareSwitch = It->empty() && It->getValueExpectedFlag() == cl::ValueOptional;
    if (It->getNumOccurrences() != 0)
      Given.push_back({It->ArgStr.substr(Prefix.size()), IsBareSwitch ? "1" : StringRef(*It)});
  }
  return Given;
}

} // namespace regalloc
