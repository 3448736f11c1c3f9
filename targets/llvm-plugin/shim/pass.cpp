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

/// The names of a target's things, by their numbers.
class NameTables {
public:
  abi::Names of(const TargetSubtargetInfo &Target) {
    if (Opcodes.empty())
      collect(*Target.getInstrInfo(), *Target.getRegisterInfo());
    return {slice(Opcodes), slice(Regs), slice(Classes), slice(SubRegs)};
  }

private:
  void collect(const TargetInstrInfo &TII, const TargetRegisterInfo &TRI) {
    Opcodes.reserve(TII.getNumOpcodes());
    for (unsigned Opcode = 0; Opcode < TII.getNumOpcodes(); ++Opcode)
      Opcodes.push_back(text(TII.getName(Opcode)));
    for (unsigned Reg = 0; Reg < TRI.getNumRegs(); ++Reg)
      Regs.push_back(text(TRI.getName(Reg)));
    for (const TargetRegisterClass *Class : TRI.regclasses())
      Classes.push_back(text(TRI.getRegClassName(Class)));
    for (unsigned Index = 0; Index < TRI.getNumSubRegIndices(); ++Index)
      SubRegs.push_back(text(Index == 0 ? "" : TRI.getSubRegIndexName(Index)));
  }

  std::vector<abi::Text> Opcodes, Regs, Classes, SubRegs;
};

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

/// After an error LLVM still runs the later passes, which must not meet a virtual register.
void empty(MachineFunction &MF) {
  for (MachineBasicBlock &MBB : MF) {
    MBB.erase(MBB.begin(), MBB.end());
    MBB.setCallFrameSize(0);
    while (!MBB.succ_empty())
      MBB.removeSuccessor(MBB.succ_begin());
  }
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
    ++Shared.Seen;
    MF.getRegInfo().freezeReservedRegs();
    abi::Function Input = Source.take(MF);
    Input.About = Facts.describe(MF, Shared.Plan.WantsTargetInfo);
    abi::Names Names = Tables.of(MF.getSubtarget());
    abi::Outcome Outcome{};
    if (!unwindsByTables(MF) && any_of(MF, std::mem_fn(&MachineBasicBlock::isEHPad)))
      return fail(MF, "not supported: exceptions that are not unwound by DWARF tables", nullptr);
    abi::regalloc_allocate(Shared.Allocator, &Names, &Input, &Outcome);
    if (Outcome.Error.Count != 0)
      return fail(MF, string(Outcome.Error),
                  Outcome.Culprit == abi::None ? nullptr : Source.SourceInsts[Outcome.Culprit]);

    for (uint32_t Opcode : Outcome.Undescribed)
      say(MF, DS_Warning,
          "the description lacks `" + string(Names.Opcodes[Opcode]) +
              "`, so it is allocated conservatively");
    if (apply(Source, Outcome))
      refreshAnalyses(MF);
    if (Outcome.TargetInfo.Count != 0)
      if (std::string Error = Facts.amend(MF, string(Outcome.TargetInfo)); !Error.empty())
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
    Stream << "\n  " << save(MF) << "\n  "
           << (FallsBack ? "LLVM's greedy allocator takes it instead"
                         : "set REGALLOC_FALLBACK=1 to leave it to LLVM's greedy allocator");
    say(MF, FallsBack ? DS_Warning : DS_Error, Message,
        Culprit ? Culprit->getDebugLoc() : DebugLoc());
    Source.discard();
    if (!FallsBack) {
      empty(MF);
      forgetVirtualRegs(MF);
    }
    return true;
  }

  /// Returns what to tell the user.
  std::string save(MachineFunction &MF) {
    StringRef Folder = string(Shared.Plan.SaveIn);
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
  NameTables Tables;
};

} // namespace

Pass *createAllocation(Session &Shared) { return new Allocation(Shared); }

} // namespace regalloc
