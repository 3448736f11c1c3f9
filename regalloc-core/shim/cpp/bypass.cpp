// LLVM's own allocator stays in the pipeline behind ours, and gives the functions that we leave to
// it the code that it always would. The others must get past it, and past its analyses, at no cost.
//
// No machine pass looks at a function whose code is said to be elsewhere, so a function is said to
// be for that stretch. The pass manager knows nothing of this, nor that we have changed the
// function. So at the end, the analyses that it still keeps for later passes are run again by hand.

#include "shim.h"

#include <llvm/CodeGen/LiveDebugVariables.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/IR/LegacyPassManagers.h>
#include <llvm/Pass.h>
#include <llvm/PassInfo.h>

namespace regalloc {
namespace {

/// The analyses that the pass manager keeps at one pass.
class Analyses {
public:
  explicit Analyses(Pass &Here) : Manager(Here.getResolver()->getPMDataManager()) {}

  /// Those that depend on nothing but the graph of blocks.
  SmallVector<Pass *> ofGraph() const {
    auto IsOfGraph = [&](Pass *It) {
      const PassInfo *Info = Manager.getTopLevelManager()->findAnalysisPassInfo(It->getPassID());
      return Info && Info->isCFGOnlyPass();
    };
    return to_vector(make_filter_range(Kept, IsOfGraph));
  }

  /// The one that takes the debug instructions out of a function, for LLVM's rewriter to put back.
  SmallVector<Pass *> ofVariables() const {
    auto IsIt = [&](Pass *It) { return It->getPassID() == &LiveDebugVariablesWrapperLegacy::ID; };
    return to_vector(make_filter_range(Kept, IsIt));
  }

  /// Runs all again but those that are still `Valid`.
  void refresh(Function &F, ArrayRef<Pass *> Valid) {
    for (Pass *Analysis : Kept)
      refresh(*Analysis, F, Valid);
    for (Pass *Analysis : Done)
      if (!is_contained(Kept, Analysis))
        Analysis->releaseMemory();
  }

private:
  void refresh(Pass &Analysis, Function &F, ArrayRef<Pass *> Valid) {
    if (is_contained(Done, &Analysis) ||
        (is_contained(Valid, &Analysis) && is_contained(Kept, &Analysis)))
      return;
    const auto &Needs =
        Manager.getTopLevelManager()->findAnalysisUsage(&Analysis)->getRequiredSet();
    bool IsOfMachineCode = is_contained(Needs, &MachineModuleInfoWrapperPass::ID);
    if (!IsOfMachineCode)
      return;
    Done.push_back(&Analysis);
    for (AnalysisID Needed : Needs)
      refresh(*Analysis.getResolver()->findImplPass(Needed), F, Valid);
    Analysis.releaseMemory();
    static_cast<FunctionPass &>(Analysis).runOnFunction(F);
  }

  PMDataManager &Manager;
  SmallVector<Pass *, 24> Kept{make_second_range(*Manager.getAvailableAnalysis())};
  SmallVector<Pass *> Done;
};

} // namespace

class Bypass::End final : public FunctionPass {
public:
  static inline char ID;

  End(Bypass &Owner, bool OfFirstRound)
      : FunctionPass(ID), Owner(Owner), OfFirstRound(OfFirstRound) {}

  StringRef getPassName() const override { return "regalloc's way past LLVM's allocator"; }

  void getAnalysisUsage(AnalysisUsage &Usage) const override { Usage.setPreservesAll(); }

  bool runOnFunction(Function &F) override {
    if (Owner.Linkage && OfFirstRound == Owner.IsHalfDone) {
      F.setLinkage(*std::exchange(Owner.Linkage, std::nullopt));
      if (OfFirstRound)
        Owner.Valid.append(Analyses(*this).ofVariables());
      Analyses(*this).refresh(F, Owner.Valid);
    }
    return false;
  }

private:
  Bypass &Owner;
  bool OfFirstRound;
};

Pass *Bypass::createEnd(bool OfFirstRound) {
  (OfFirstRound ? HasFirstEnd : HasEnd) = true;
  return new End(*this, OfFirstRound);
}

void Bypass::enter(Function &F, Pass &Ours, bool KeepsGraph) {
  if (!(IsHalfDone ? HasFirstEnd : HasEnd))
    return refreshAnalyses(F, Ours);
  Valid = KeepsGraph ? Analyses(Ours).ofGraph() : SmallVector<Pass *>();
  Linkage = F.getLinkage();
  F.setLinkage(GlobalValue::AvailableExternallyLinkage);
}

void refreshAnalyses(Function &F, Pass &Here) { Analyses(Here).refresh(F, {}); }

} // namespace regalloc
