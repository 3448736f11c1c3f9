// What allocation has added to each loop, for -Rpass-missed=regalloc. The remarks have the names
// and keys of greedy's, so that the tools which read those read these.

#include "shim.h"

#include <llvm/CodeGen/MachineBlockFrequencyInfo.h>
#include <llvm/CodeGen/MachineBranchProbabilityInfo.h>
#include <llvm/CodeGen/MachineDominators.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineLoopInfo.h>
#include <llvm/CodeGen/MachineOptimizationRemarkEmitter.h>
#include <llvm/CodeGen/PseudoSourceValue.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>

namespace regalloc {
namespace {

constexpr const char *RemarkingPass = "regalloc";

enum Addition : uint8_t { Spill, FoldedSpill, Reload, FoldedReload, Copy, Additions };

struct Wording {
  StringLiteral CountKey, Counted, CostKey, Costed;
};

constexpr Wording Wordings[Additions] = {
    {"NumSpills", " spills ", "TotalSpillsCost", " total spills cost "},
    {"NumFoldedSpills", " folded spills ", "TotalFoldedSpillsCost", " total folded spills cost "},
    {"NumReloads", " reloads ", "TotalReloadsCost", " total reloads cost "},
    {"NumFoldedReloads", " folded reloads ", "TotalFoldedReloadsCost",
     " total folded reloads cost "},
    {"NumVRCopies", " virtual registers copies ", "TotalCopiesCost", " total copies cost "}};

struct Totals {
  unsigned Counts[Additions] = {};
  float Costs[Additions] = {};
};

SmallVector<Addition, 2> additionsIn(const MachineInstr &MI) {
  const MachineFunction &MF = *MI.getMF();
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  SmallVector<Addition, 2> Found;
  if (MI.isCopy() && !MI.isIdentityCopy())
    Found.push_back(Copy);
  for (const MachineMemOperand *Access : MI.memoperands()) {
    const auto *Object = dyn_cast_if_present<FixedStackPseudoSourceValue>(Access->getPseudoValue());
    if (!Object || !MF.getFrameInfo().isSpillSlotObjectIndex(Object->getFrameIndex()))
      continue;
    int Slot = 0;
    if (Access->isLoad())
      Found.push_back(TII.isLoadFromStackSlot(MI, Slot) ? Reload : FoldedReload);
    if (Access->isStore())
      Found.push_back(TII.isStoreToStackSlot(MI, Slot) ? Spill : FoldedSpill);
  }
  return Found;
}

void emit(MachineOptimizationRemarkEmitter &Emitter, MachineOptimizationRemarkMissed Remark,
          const Totals &Sum, StringRef Where) {
  using Value = DiagnosticInfoOptimizationBase::Argument;
  for (auto [Words, Count, Cost] : zip(Wordings, Sum.Counts, Sum.Costs))
    if (Count != 0)
      Remark << Value(Words.CountKey, Count) << Words.Counted << Value(Words.CostKey, Cost)
             << Words.Costed;
  if (!Remark.getArgs().empty())
    Emitter.emit(Remark << Where);
}

} // namespace

void remark(MachineFunction &MF) {
  if (!MachineOptimizationRemarkEmitter(MF, nullptr).allowExtraAnalysis(RemarkingPass))
    return;
  MachineDominatorTree Dominators(MF);
  MachineLoopInfo Loops(Dominators);
  MachineBranchProbabilityInfo Probabilities;
  MachineBlockFrequencyInfo Frequencies(MF, Probabilities, Loops);

  // What is in a loop counts for the loops around it too, and for the function, which is no loop.
  DenseMap<const MachineLoop *, Totals> Sums;
  auto Count = [&](const MachineBasicBlock &MBB, Addition What) {
    for (const MachineLoop *Loop = Loops.getLoopFor(&MBB);; Loop = Loop->getParentLoop()) {
      Sums[Loop].Counts[What] += 1;
      Sums[Loop].Costs[What] += Frequencies.getBlockFreqRelativeToEntryBlock(&MBB);
      if (!Loop)
        return;
    }
  };
  for (const MachineBasicBlock &MBB : MF)
    for (const MachineInstr &MI : MBB)
      for (Addition What : additionsIn(MI))
        Count(MBB, What);

  MachineOptimizationRemarkEmitter Emitter(MF, &Frequencies);
  auto Outermost = Loops.getLoopsInPreorder();
  for (const MachineLoop *Loop : reverse(Outermost))
    emit(Emitter, {RemarkingPass, "LoopSpillReloadCopies", Loop->getStartLoc(), Loop->getHeader()},
         Sums[Loop], "generated in loop");
  DebugLoc Start;
  if (DISubprogram *Own = MF.getFunction().getSubprogram())
    Start = DILocation::get(Own->getContext(), Own->getLine(), 1, Own);
  emit(Emitter, {RemarkingPass, "SpillReloadCopies", Start, &MF.front()}, Sums[nullptr],
       "generated in function");
}

} // namespace regalloc
