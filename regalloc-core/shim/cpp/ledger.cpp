// Who allocated which functions of a module, as the user and the object are told.

#include "shim.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/Target/TargetMachine.h>

namespace regalloc {
namespace {

/// The line names no more of them.
constexpr size_t MostCauses = 3;

/// ELF has a section for the tools that made an object. Elsewhere the text becomes a constant.
void record(MachineFunction &MF, const Twine &Text) {
  Module &M = *MF.getFunction().getParent();
  LLVMContext &Context = M.getContext();
  if (MF.getTarget().getMCAsmInfo()->hasIdentDirective()) {
    MDNode *Entry = MDNode::get(Context, MDString::get(Context, Text.str()));
    M.getOrInsertNamedMetadata("llvm.ident")->addOperand(Entry);
    return;
  }
  Constant *Bytes = ConstantDataArray::getString(Context, Text.str());
  new GlobalVariable(M, Bytes->getType(), true, GlobalValue::PrivateLinkage, Bytes, "allocator");
}

} // namespace

void Ledger::noteAllocated(MachineFunction &MF, StringRef Version) {
  if (Allocated++ == 0)
    record(MF, Version);
}

void Ledger::noteLeft(MachineFunction &MF, StringRef Version, StringRef Cause) {
  if (Left.empty())
    record(MF, Version + " left some functions to LLVM's allocator");
  Group &Alike = Left[Cause.str()];
  if (Alike.Count++ == 0)
    Alike.First = MF.getName();
}

std::string Ledger::causes() const {
  std::string Text;
  raw_string_ostream Stream(Text);
  for (const auto &[Cause, Alike] : Left.getArrayRef().take_front(MostCauses)) {
    printEscapedString(Alike.First, Stream << (Text.empty() ? "`" : "; `"));
    Stream << '`';
    if (Alike.Count > 1)
      Stream << " and " << Alike.Count - 1 << " more";
    Stream << ": " << Cause;
  }
  if (Left.size() > MostCauses)
    Stream << "; and " << Left.size() - MostCauses << " more causes";
  return Text;
}

void Ledger::print(const Module &M, size_t Functions, StringRef Why) const {
  std::string Line = ("regalloc: " + M.getModuleIdentifier() + ": allocated " + Twine(Allocated) +
                      " of " + Twine(Functions) + " functions")
                         .str();
  if (!Why.empty() && Functions != 0)
    Line += (" and left " + Twine(Functions - Allocated) + " to LLVM (" + Why + ")").str();
  // Not as a warning, which -Werror would make an error. In one piece, since other compilers may be
  // writing too.
  errs() << Line + "\n";
}

} // namespace regalloc
