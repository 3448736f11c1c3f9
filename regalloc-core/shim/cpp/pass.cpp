// The pass that stands in for LLVM's allocator, and what it says when it cannot.

#include "shim.h"

#include <llvm/CodeGen/MIRPrinter.h>
#include <llvm/CodeGen/MachineDominators.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineLoopInfo.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetRegisterInfo.h>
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

/// The names of a target's things, in the order of their numbers.
Request namesOf(const TargetSubtargetInfo &Target) {
  const TargetInstrInfo &TII = *Target.getInstrInfo();
  const TargetRegisterInfo &TRI = *Target.getRegisterInfo();
  Request Names(RequestKind::Names);
  auto Add = [&](unsigned Count, auto NameOf) {
    std::string Lines;
    for (unsigned Number = 0; Number < Count; ++Number)
      (Lines += NameOf(Number)) += '\n';
    Names.array(Lines);
  };
  Add(TII.getNumOpcodes(), [&](unsigned It) { return TII.getName(It); });
  Add(TRI.getNumRegs(), [&](unsigned It) { return TRI.getName(It); });
  Add(TRI.getNumRegClasses(),
      [&](unsigned It) { return TRI.getRegClassName(TRI.getRegClass(It)); });
  Add(TRI.getNumSubRegIndices(), [&](unsigned It) { return It ? TRI.getSubRegIndexName(It) : ""; });
  return Names;
}

void say(const MachineFunction &MF, DiagnosticSeverity Severity, const Twine &Message,
         const DebugLoc &Where = {}) {
  const Function &F = MF.getFunction();
  F.getContext().diagnose(DiagnosticInfoUnsupported(F, "regalloc: " + Message, Where, Severity));
}

/// Other schemes enter a pad with other registers intact, or as a function of its own.
bool unwindsByTables(const MachineFunction &MF) {
  return MF.getTarget().getMCAsmInfo()->getExceptionHandlingType() == ExceptionHandling::DwarfCFI &&
         !MF.hasEHFunclets();
}

/// After an error LLVM still runs its later passes, none of which expects a function that has no
/// registers. They skip one whose code is said to be elsewhere, and those that look at the whole
/// module find it empty.
void abandon(MachineFunction &MF) {
  for (MachineBasicBlock &MBB : MF)
    MBB.erase(MBB.begin(), MBB.end());
  MF.getFunction().setLinkage(GlobalValue::AvailableExternallyLinkage);
}

class Allocation final : public MachineFunctionPass {
public:
  static inline char ID;

  explicit Allocation(Session &Shared) : MachineFunctionPass(ID), Shared(Shared) {}

  StringRef getPassName() const override { return "regalloc"; }

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    // Most functions keep their graph. The others have these computed again below.
    Usage.addPreserved<MachineDominatorTreeWrapperPass>();
    Usage.addPreserved<MachineLoopInfoWrapperPass>();
    Usage.addRequired<MachineDominatorTreeWrapperPass>();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    if (Shared.Seen++ == 0)
      Shared.ask(namesOf(MF.getSubtarget()));
    MF.getRegInfo().freezeReservedRegs();
    settleTailCalls(MF);
    Request Input(RequestKind::Allocate);
    Source.take(MF, Input);
    Facts.describe(MF, Source.LargestCallFrame, Shared.Plan.WantsTargetInfo, Input);
    if (!unwindsByTables(MF) && any_of(MF, std::mem_fn(&MachineBasicBlock::isEHPad)))
      return fail(MF, "not supported: exceptions that are not unwound by DWARF tables", nullptr);
    regalloc::Outcome Outcome{Shared.ask(Input)};
    if (!Outcome.Error.empty())
      return fail(MF, Outcome.Error,
                  Outcome.Culprit == abi::None ? nullptr : Source.SourceInsts[Outcome.Culprit]);

    for (uint32_t Opcode : Outcome.Undescribed)
      say(MF, DS_Warning,
          "the description lacks `" + MF.getSubtarget().getInstrInfo()->getName(Opcode) +
              "`, so it is allocated conservatively");
    if (apply(Source, Outcome))
      refreshAnalyses(MF);
    if (!Outcome.TargetInfo.empty())
      if (std::string Error = Facts.amend(MF, Outcome.TargetInfo); !Error.empty())
        reportFatalInternalError("regalloc: LLVM refuses the target's record: " + Twine(Error));
    forgetVirtualRegs(MF);
    ++Shared.Allocated;
    return true;
  }

private:
  void refreshAnalyses(MachineFunction &MF) {
    MF.RenumberBlocks();
    MachineDominatorTree &Dominators = getAnalysis<MachineDominatorTreeWrapperPass>().getDomTree();
    Dominators.recalculate(MF);
    if (auto *Loops = getAnalysisIfAvailable<MachineLoopInfoWrapperPass>())
      Loops->getLI().calculate(Dominators);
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

  bool fail(MachineFunction &MF, StringRef Cause, const MachineInstr *Culprit) {
    bool FallsBack = Shared.Plan.FallsBack;
    std::string Message;
    raw_string_ostream Stream(Message);
    Stream << "cannot allocate `" << MF.getName() << "`: " << Cause;
    if (Culprit && Culprit->getParent())
      Culprit->print(Stream << "\n  at ", /*IsStandalone=*/true, /*SkipOpers=*/false,
                     /*SkipDebugLoc=*/true, /*AddNewLine=*/false);
    Stream << "\n  " << save(MF);
    if (FallsBack)
      Stream << "\n  LLVM's greedy allocator takes it instead";
    else if (!Shared.Plan.Insists)
      Stream << "\n  set REGALLOC_FALLBACK=1 to leave it to LLVM's greedy allocator";
    say(MF, FallsBack ? DS_Warning : DS_Error, Message,
        Culprit ? Culprit->getDebugLoc() : DebugLoc());
    Source.discard();
    if (!FallsBack)
      abandon(MF);
    return true;
  }

  /// Returns what to tell the user.
  std::string save(MachineFunction &MF) {
    StringRef Folder = Shared.Plan.SaveIn;
    if (Folder.empty())
      return "set REGALLOC_SAVE=FOLDER to save it as MIR";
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
  Snapshot Source;
  FactFinder Facts;
};

} // namespace

Pass *createAllocation(Session &Shared) { return new Allocation(Shared); }

} // namespace regalloc
