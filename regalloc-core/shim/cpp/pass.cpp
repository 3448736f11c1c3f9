// The pass that stands in for LLVM's allocator, and what it says when it cannot.

#include "shim.h"

#include <llvm/CodeGen/MIRPrinter.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/xxhash.h>
#include <llvm/Target/TargetMachine.h>

namespace regalloc {
namespace {

/// A file's name takes no more of a function's.
constexpr size_t MostOfName = 100;

/// Other schemes enter a pad with other registers intact, or from other places than calls.
StringRef unsupportedExceptions(const MachineFunction &MF) {
  if (none_of(MF, std::mem_fn(&MachineBasicBlock::isEHPad)))
    return "";
  if (MF.getFunction().getParent()->getModuleFlag("eh-asynch"))
    return "asynchronous exceptions (/EHa) are not supported";
  ExceptionHandling Scheme = MF.getTarget().getMCAsmInfo()->getExceptionHandlingType();
  bool HasTables = Scheme != ExceptionHandling::SjLj && Scheme != ExceptionHandling::Wasm;
  return HasTables ? "" : "exceptions that are not unwound by tables are not supported";
}

class Allocation final : public MachineFunctionPass {
public:
  static inline char ID;

  Allocation(Session &Shared, bool IsSecondRound)
      : MachineFunctionPass(ID), Shared(Shared), IsSecondRound(IsSecondRound) {}

  StringRef getPassName() const override { return "regalloc"; }

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    // That is true of a function that we leave alone. The bypass makes it true of the others.
    Usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    bool IsHalfDone = std::exchange(Shared.Bypass.IsHalfDone, false);
    if (Shared.IsMisplaced || (IsSecondRound && !IsHalfDone))
      return false;
    if (!IsSecondRound && Shared.Seen++ == 0)
      Shared.ask(namesOf(MF.getSubtarget()));
    IsChanged = IsSecondRound;
    if (StringRef Cause = unsupportedExceptions(MF); !Cause.empty())
      return fail(MF, Cause, nullptr, false);
    MF.getRegInfo().freezeReservedRegs();
    IsChanged |= settleTailCalls(MF);
    IsChanged |= markReturnAddresses(MF);
    regalloc::Outcome Outcome{allocate(MF, true)};
    if (!Outcome.Error.empty())
      return fail(MF, Outcome.Error, culpritOf(Outcome), Outcome.IsFault);

    bool KeepsGraph = !apply(Source, Outcome);
    if (!KeepsGraph)
      MF.RenumberBlocks();
    if (!Outcome.TargetInfo.empty())
      if (std::string Error = Facts.amend(MF, Outcome.TargetInfo); !Error.empty())
        reportFatalInternalError("regalloc: LLVM refuses the target's record: " + Twine(Error));
    Shared.Bypass.IsHalfDone = Outcome.IsHalfDone;
    if (!Outcome.IsHalfDone) {
      forgetVirtualRegs(MF);
      remark(MF);
      Shared.Ledger.noteAllocated(MF, Shared.Plan.Version);
    }
    Shared.Bypass.enter(MF.getFunction(), *this, KeepsGraph);
    return true;
  }

private:
  /// Returns the answer that holds the outcome.
  Answer allocate(MachineFunction &MF, bool MayRepair) {
    Request Input(RequestKind::Allocate);
    Source.take(MF, Input);
    Facts.describe(MF, Source.LargestCallFrame, Shared.Plan.WantsTargetInfo, Input);
    Input.one(IsSecondRound);
    Input.one(Shared.Plan.WantsTexts);
    if (Shared.Plan.WantsTexts)
      describeTexts(Source, Input);
    Answer Reply = Shared.ask(Input);
    if (regalloc::Outcome{Reply}.WantsRegisters) {
      Shared.ask(registersOf(*MF.getSubtarget().getRegisterInfo()));
      Reply = Shared.ask(Input);
    }
    regalloc::Outcome Outcome{Reply};
    if (Outcome.Error.empty())
      return Reply;
    Source.discard();
    const MachineInstr *Culprit = culpritOf(Outcome);
    bool MayHelp = Culprit && (Culprit->isPHI() || (Outcome.IsCrowded && Culprit->isInlineAsm()));
    if (!MayRepair || !MayHelp || !repair(MF))
      return Reply;
    IsChanged = true;
    return allocate(MF, false);
  }

  const MachineInstr *culpritOf(const regalloc::Outcome &Outcome) const {
    return Outcome.Culprit == abi::None ? nullptr : Source.SourceInsts[Outcome.Culprit];
  }

  static void forgetVirtualRegs(MachineFunction &MF) {
    MachineRegisterInfo &MRI = MF.getRegInfo();
    for (unsigned Index = 0; Index < MRI.getNumVirtRegs(); ++Index)
      if (!MRI.reg_empty(Register::index2VirtReg(Index)))
        reportFatalInternalError("regalloc: a virtual register is left in " + MF.getName());
    MRI.clearVirtRegs();
    MF.DebugPHIPositions.clear();
    MF.getProperties().setNoVRegs().resetIsSSA();
  }

  /// LLVM's allocator takes the function even after an error, since later passes still run.
  bool fail(MachineFunction &MF, StringRef Cause, const MachineInstr *Culprit, bool IsFault) {
    std::string Saved = Shared.Plan.SaveIn.empty() ? "" : save(MF);
    if (Shared.Plan.FallsBack && !IsFault)
      Shared.Ledger.noteLeft(MF, Shared.Plan.Version,
                             (Cause + (Saved.empty() ? "" : ", ") + Saved).str());
    else
      reportError(MF, Cause, Culprit, Saved, !IsFault && !Shared.Plan.Insists);
    if (IsChanged)
      refreshAnalyses(MF.getFunction(), *this);
    return IsChanged;
  }

  static void reportError(MachineFunction &MF, StringRef Cause, const MachineInstr *Culprit,
                          StringRef Saved, bool CouldFallBack) {
    std::string Message;
    raw_string_ostream Stream(Message);
    Stream << "regalloc: cannot allocate `" << MF.getName() << "`: " << Cause;
    if (Culprit)
      Culprit->print(Stream << "\n  at ", /*IsStandalone=*/true, /*SkipOpers=*/false,
                     /*SkipDebugLoc=*/true, /*AddNewLine=*/false);
    Stream << "\n  " << (Saved.empty() ? "set REGALLOC_SAVE=FOLDER to save it as MIR" : Saved);
    if (CouldFallBack)
      Stream << "\n  set REGALLOC_FALLBACK=1 to leave it to LLVM's allocator";
    const Function &F = MF.getFunction();
    F.getContext().diagnose(
        DiagnosticInfoUnsupported(F, Message, Culprit ? Culprit->getDebugLoc() : DebugLoc()));
  }

  /// Returns what to tell the user.
  std::string save(MachineFunction &MF) {
    StringRef Folder = Shared.Plan.SaveIn;
    // Many files of a build may have a function of this name.
    const Module &M = *MF.getFunction().getParent();
    std::string Name = MF.getName().take_front(MostOfName).str();
    std::replace_if(Name.begin(), Name.end(), [](char C) { return !isAlnum(C); }, '_');
    uint32_t Hash = xxh3_64bits(M.getSourceFileName() + MF.getName().str());
    SmallString<128> Path(Folder);
    sys::path::append(Path, Name + "-" + utohexstr(Hash, true) + ".mir");

    // LLVM prints the arguments of call sites as something that is not YAML.
    while (!MF.getCallSitesInfo().empty())
      MF.eraseAdditionalCallInfo(MF.getCallSitesInfo().begin()->first);
    auto Print = [&](raw_ostream &File) {
      printMIR(File, M);
      printMIR(File, getAnalysis<MachineModuleInfoWrapperPass>().getMMI(), MF);
      return Error::success();
    };
    Error Failure = errorCodeToError(sys::fs::create_directories(Folder));
    if (!Failure)
      Failure = writeToOutput(Path, Print);
    if (Failure)
      return ("cannot save it in " + Folder + ": " + toString(std::move(Failure))).str();
    return ("saved as " + Path + ", for `alloc --replay`").str();
  }

  Session &Shared;
  bool IsSecondRound;
  Snapshot Source;
  FactFinder Facts;
  /// The function in hand was changed to suit us.
  bool IsChanged = false;
};

} // namespace

Pass *createAllocation(Session &Shared, bool IsSecondRound) {
  return new Allocation(Shared, IsSecondRound);
}

} // namespace regalloc
