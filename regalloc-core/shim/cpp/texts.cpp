// How a person would name the parts of a function, for `explain`.

#include "shim.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Path.h>

namespace regalloc {
namespace {

std::string textOf(const MachineOperand &Symbol) {
  // On its own, metadata would be printed by its address.
  if (Symbol.isMetadata())
    return "!metadata";
  std::string Text;
  raw_string_ostream(Text) << Symbol;
  return Text;
}

SmallString<128> fileOf(const DILocation *Location) {
  SmallString<128> Path(Location ? Location->getFilename() : "");
  if (!Path.empty())
    sys::path::make_absolute(Location->getDirectory(), Path);
  return Path;
}

/// The variable that a debug instruction says a register is, with nothing done to it.
StringRef variableOf(const MachineInstr &MI) {
  if (!MI.isNonListDebugValue() || MI.isIndirectDebugValue() ||
      MI.getDebugExpression()->isComplex())
    return "";
  return MI.getDebugVariable()->getName();
}

} // namespace

void describeTexts(const Snapshot &Source, Request &Out) {
  Out.array(demangle(Source.MF->getName()));
  Out.one<uint32_t>(Source.SourceSymbols.size());
  for (const MachineOperand &Symbol : Source.SourceSymbols)
    Out.array(textOf(Symbol));
  Out.one<uint32_t>(Source.SourceInsts.size());
  for (const MachineInstr *MI : Source.SourceInsts) {
    const DILocation *Location = MI->getDebugLoc();
    Out.array(fileOf(Location));
    Out.one<uint32_t>(Location ? Location->getLine() : 0);
    Out.array(variableOf(*MI));
  }
}

} // namespace regalloc
