// Puts our pass into each pipeline that LLVM builds, ahead of its allocator.
//
// LLVM calls a plug-in before a target adds its passes, and lets it replace those that are added by
// name. The allocators are not: each target makes its own, up to three of them. So the target is
// given a stand-in for the pass manager, which watches for the run of passes that the description's
// hand-off names, and lays the bypass round it.

#include "shim.h"

#include <llvm-c/Core.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/PassInfo.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Target/RegisterTargetPassConfigCallback.h>

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <mutex>

namespace regalloc {
namespace {

/// The pass manager that a target adds to is a private member, which only the arguments of an
/// explicit instantiation may name.
PassManagerBase *&managerOf(TargetPassConfig &Config);
template <PassManagerBase *TargetPassConfig::*Member> struct Opener {
  friend PassManagerBase *&managerOf(TargetPassConfig &Config) { return Config.*Member; }
};
template struct Opener<&TargetPassConfig::PM>;

/// Counts the runs of a pass up to a boundary.
class Landmark {
public:
  explicit Landmark(const regalloc::Boundary &Boundary) : Boundary(Boundary) {}

  /// Takes note of the next pass, and says whether that lies beyond the boundary.
  bool isPassedBy(StringRef Pass) {
    bool WasPassed = Runs > Boundary.Instance;
    Runs += Pass == Boundary.Pass ? 1 : 0;
    return Boundary.IsAfter ? WasPassed : Runs > Boundary.Instance;
  }

private:
  const regalloc::Boundary &Boundary;
  uint32_t Runs = 0;
};

/// The stand-in for the pass manager. As a pass, it lives as long as the pipeline and has a word
/// before and after each module.
class Splice final : public ImmutablePass, public PassManagerBase {
public:
  static inline char ID;

  Splice(TargetMachine &TM, PassManagerBase &Manager)
      : ImmutablePass(ID), Shared(TM.getTargetTriple().str()), Manager(Manager),
        Optimises(TM.getOptLevel() != CodeGenOptLevel::None || Shared.Plan.Insists) {}

  StringRef getPassName() const override { return "regalloc's place in the pipeline"; }

  void takeOver(TargetPassConfig &Config) {
    if (!Optimises || !Shared.Plan.Error.empty() || !Shared.Plan.Lacking.empty())
      return;
    setFlags();
    managerOf(Config) = this;
  }

  void add(Pass *Next) override {
    const PassInfo *Info = lookupPassInfo(Next->getPassID());
    StringRef Name = Info ? Info->getPassArgument() : "";
    bool IsCut = Cut.isPassedBy(Name);
    IsResumed = Resume.isPassedBy(Name);
    passInterval(Name);
    if (IsCut && !IsInstalled) {
      Manager.add(createAllocation(Shared, /*IsSecondRound=*/false));
      IsInstalled = true;
      IsEarly = !IsResumed && !IsInInterval;
      IsBypassed = true;
    }
    // These have nothing to do behind us, yet would have analyses computed for them.
    bool IsIdle = Name == "stack-slot-coloring" || Name == "regallocscoringpass";
    if (IsBypassed && IsResumed && !IsIdle) {
      Manager.add(Shared.Bypass.createEnd(/*OfFirstRound=*/false));
      IsBypassed = false;
    }
    Manager.add(Next);
  }

  bool doInitialization(Module &M) override {
    bool Completes = TargetPassConfig::willCompleteCodeGenPipeline();
    bool IsWhole = IsResumed && (IsPastInterval || Shared.Plan.IntervalEnd.Pass.empty());
    Shared.IsMisplaced = IsInstalled && (!IsEarly || (!IsWhole && Completes));
    std::string Problem = Shared.Plan.Error;
    if (Problem.empty() && Optimises && !Shared.Plan.FallsBack && !obstacle().empty())
      Problem = obstacle().str() +
                (Shared.Plan.Insists ? "" : "; set REGALLOC_FALLBACK=1 to leave that to LLVM");
    if (!Problem.empty())
      M.getContext().diagnose(DiagnosticInfoGeneric("regalloc: " + Problem));
    return false;
  }

  bool doFinalization(Module &M) override {
    auto HasCode = [](const Function &F) { return !F.isDeclarationForLinker(); };
    size_t Count = obstacle().empty() ? Shared.Seen : count_if(M, HasCode);
    std::string Why = obstacle().empty() ? Shared.Ledger.causes() : obstacle().str();
    bool FellBack = Optimises && Shared.Plan.FallsBack && Count != 0 && !Why.empty();
    if (FellBack || Shared.Plan.Reports)
      Shared.Ledger.print(M, Count, Why);
    return false;
  }

private:
  /// Puts the end of the first round and the start of the second round around the passes between.
  void passInterval(StringRef Name) {
    if (Shared.Plan.IntervalEnd.Pass.empty())
      return;
    if (IntervalStart.isPassedBy(Name) && !std::exchange(IsInInterval, true))
      Manager.add(Shared.Bypass.createEnd(/*OfFirstRound=*/true));
    if (IntervalEnd.isPassedBy(Name) && !std::exchange(IsPastInterval, true))
      Manager.add(createAllocation(Shared, /*IsSecondRound=*/true));
  }

  /// Why no function of the module is ours, or empty.
  StringRef obstacle() const {
    if (!Optimises)
      return "-O0 is left to LLVM";
    if (!Shared.Plan.Lacking.empty())
      return Shared.Plan.Lacking;
    if (!IsInstalled)
      return "this pipeline has no greedy allocator to replace";
    return Shared.IsMisplaced ? "an option has changed LLVM's own allocators" : "";
  }

  /// What the user has set stays.
  void setFlags() const {
    static std::mutex Options;
    std::scoped_lock Lock(Options);
    for (const regalloc::Flag &Flag : Shared.Plan.Flags) {
      cl::Option *Option = cl::getRegisteredOptions().lookup(Flag.Name);
      if (!Option ||
          (Option->getNumOccurrences() == 0 && Option->addOccurrence(0, Flag.Name, Flag.Value)))
        reportFatalInternalError("regalloc: cannot set LLVM's option " + Twine(Flag.Name));
    }
  }

  Session Shared;
  PassManagerBase &Manager;
  Landmark Cut{Shared.Plan.Cut}, Resume{Shared.Plan.Resume};
  Landmark IntervalStart{Shared.Plan.IntervalStart}, IntervalEnd{Shared.Plan.IntervalEnd};
  bool Optimises;
  bool IsInstalled = false, IsResumed = false, IsInInterval = false, IsPastInterval = false;
  /// Our pass went in ahead of the place to resume at, as it must.
  bool IsEarly = false;
  /// The passes that are being added are not for the functions that we allocate.
  bool IsBypassed = false;
};

/// We bring our own LLVM along, so a program that has another would run on without us.
void refuseOtherVersions() {
  unsigned Major = 0, Minor = 0, Patch = 0;
  // Both are looked up in the program first. Before LLVM 16, it has only the former.
  void *Theirs = dlsym(RTLD_DEFAULT, "LLVMContextCreate");
  if (void *GetVersion = dlsym(RTLD_DEFAULT, "LLVMGetVersion"))
    reinterpret_cast<decltype(&LLVMGetVersion)>(GetVersion)(&Major, &Minor, &Patch);
  if (Theirs == reinterpret_cast<void *>(&LLVMContextCreate) && Major == LLVM_VERSION_MAJOR)
    return;
  Dl_info Library{};
  std::fprintf(stderr, "error: regalloc: the plug-in is for LLVM %d, but this program uses %s\n",
               LLVM_VERSION_MAJOR,
               Theirs && dladdr(Theirs, &Library) != 0 ? Library.dli_fname : "another");
  std::_Exit(EXIT_FAILURE);
}

PassConfigCallback load() {
  refuseOtherVersions();
  abi::regalloc_loaded();
  return [](TargetMachine &TM, PassManagerBase &Manager, TargetPassConfig *Config) {
    auto *StandIn = new Splice(TM, Manager);
    Manager.add(StandIn);
    StandIn->takeOver(*Config);
  };
}

const RegisterTargetPassConfigCallback Registration(load());

} // namespace
} // namespace regalloc
