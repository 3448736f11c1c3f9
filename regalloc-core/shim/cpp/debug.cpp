// Debug instructions, on the way in and out. src/debug.rs explains the method.

#include "shim.h"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/CodeGen/LexicalScopes.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/DataLayout.h>
#include <llvm/IR/DebugInfoMetadata.h>

namespace regalloc {
namespace {

bool namesRegister(const MachineOperand &MO) { return MO.isReg() && MO.getReg(); }

/// Whether a location is a slot, and its offset can be trusted: it counts from the low end.
bool isInKnownBytes(const MachineInstr &MI, const abi::Operand &Location, ArrayRef<int> Slots) {
  const MachineFunction &MF = *MI.getMF();
  return Location.Kind == abi::OperandKind::Slot &&
         (MF.getDataLayout().isLittleEndian() ||
          MF.getFrameInfo().getObjectSize(Slots[Location.Value]) == Location.Detail);
}

/// `DBG_PHI location, number` gives a number to whatever the location holds at that point.
bool locatePhi(MachineInstr &MI, const abi::Operand &Location, ArrayRef<int> Slots) {
  MachineOperand &MO = MI.getOperand(0);
  if (Location.Kind == abi::OperandKind::Physical) {
    MO.setReg(Location.Value);
    MO.setSubReg(0);
    return true;
  }
  if (!isInKnownBytes(MI, Location, Slots) || Location.Other != 0)
    return false;
  MO.setSubReg(0);
  MO.ChangeToFrameIndex(Slots[Location.Value]);
  MI.addOperand(MachineOperand::CreateImm(int64_t{Location.Detail} * 8));
  return true;
}

/// The operand becomes the slot's address, so the expression has to load from it.
void locateInSlot(MachineInstr &MI, MachineOperand &MO, int Slot, uint32_t Offset) {
  const DIExpression *Expression = MI.getDebugExpression();
  if (MI.isDebugValueList()) {
    SmallVector<uint64_t> Load;
    DIExpression::appendOffset(Load, Offset);
    Load.push_back(dwarf::DW_OP_deref);
    Expression = DIExpression::appendOpsToArg(Expression, Load, MI.getDebugOperandIndex(&MO));
  } else {
    auto Flags = MI.isDebugOffsetImm() ? DIExpression::DerefAfter : DIExpression::ApplyOffset;
    Expression = DIExpression::prepend(Expression, Flags, Offset);
    MI.getDebugOffset().ChangeToImmediate(0);
  }
  MI.getDebugExpressionOp().setMetadata(Expression);
  MO.ChangeToFrameIndex(Slot);
}

} // namespace

void Snapshot::findDebugReferences() {
  for (const auto &[Number, Phi] : MF->DebugPHIPositions)
    if (!MF->getRegInfo().reg_empty(Phi.Reg))
      Phis.emplace_back(Phi.MBB->getNumber(), Number);
  sort(Phis);
  if (MF->DebugInstrNumberingCount == 0)
    return;
  for (const MachineFunction::DebugSubstitution &Substitution : MF->DebugValueSubstitutions)
    Referenced.insert(Substitution.Dest);
  for (const MachineBasicBlock &MBB : *MF)
    for (const MachineInstr &MI : MBB)
      if (MI.isDebugRef())
        for (const MachineOperand &MO : MI.debug_operands())
          if (MO.isDbgInstrRef())
            Referenced.insert({MO.getInstrRefInstrIndex(), MO.getInstrRefOpIndex()});
}

void Snapshot::addDebugInst(MachineInstr &MI, uint32_t Flags) {
  size_t First = Operands.size();
  for (const MachineOperand &MO : MI.operands()) {
    if (namesRegister(MO)) {
      Operands.push_back(operand(MI, MO.getOperandNo()));
      Operands.back().Flags = 0;
    }
  }
  SourceInsts.push_back(&MI);
  Insts.push_back({MI.getOpcode(), Flags, since(First, Operands), {}});
}

MachineInstr &Snapshot::addQuestion(Register Reg, unsigned SubReg, unsigned Number,
                                    uint32_t Flags) {
  const MCInstrDesc &Phi = MF->getSubtarget().getInstrInfo()->get(TargetOpcode::DBG_PHI);
  MachineInstr &MI = *BuildMI(*MF, DebugLoc(), Phi).addReg(Reg, {}, SubReg).addImm(Number);
  addDebugInst(MI, Flags);
  return MI;
}

void Snapshot::addPhiQuestions(const MachineBasicBlock &MBB) {
  for (auto It = lower_bound(Phis, std::pair(MBB.getNumber(), 0U));
       It != Phis.end() && It->first == MBB.getNumber(); ++It) {
    const auto &Phi = MF->DebugPHIPositions.find(It->second)->second;
    addQuestion(Phi.Reg, Phi.SubReg, It->second, 0);
  }
}

void Snapshot::addProbes(const MachineInstr &MI) {
  if (MI.isTerminator())
    return;
  for (const MachineOperand &Result : MI.all_defs()) {
    MachineFunction::DebugInstrOperandPair Value(MI.peekDebugInstrNum(), Result.getOperandNo());
    if (Referenced.contains(Value))
      Probed[&addQuestion(Result.getReg(), Result.getSubReg(), 0, abi::Probe)] = Value;
  }
}

void Snapshot::addVariables() {
  if (!MF->getFunction().getSubprogram() || MF->useDebugInstrRef())
    return;
  LexicalScopes Scopes;
  Scopes.scanFunction(*MF);
  DenseMap<std::pair<const DILocalVariable *, const DILocation *>, uint32_t> Ids;
  for (auto [Position, MI] : enumerate(SourceInsts)) {
    if (!MI->isDebugValue())
      continue;
    uint32_t Id =
        Ids.try_emplace({MI->getDebugVariable(), MI->getDebugLoc().getInlinedAt()}, Ids.size())
            .first->second;
    abi::Span Bits{0, abi::None};
    if (auto Fragment = MI->getDebugExpression()->getFragmentInfo())
      Bits = {static_cast<uint32_t>(Fragment->startInBits()),
              static_cast<uint32_t>(Fragment->endInBits())};
    Variables.push_back({static_cast<uint32_t>(Position), Id, Bits, scopeOf(Scopes, *MI)});
  }
}

abi::Span Snapshot::scopeOf(LexicalScopes &Scopes, const MachineInstr &MI) const {
  if (!MI.getDebugLoc().getInlinedAt())
    return since(0, SourceBlocks);
  auto BlockOf = [&](const MachineInstr *It) { return Positions[It->getParent()->getNumber()]; };
  uint32_t First = BlockOf(&MI), Last = First;
  LexicalScope *Scope = Scopes.findLexicalScope(MI.getDebugLoc());
  if (Scope && !Scope->getRanges().empty()) {
    First = std::min(First, BlockOf(Scope->getRanges().front().first));
    Last = std::max(Last, BlockOf(Scope->getRanges().back().second));
  }
  return {First, Last + 1};
}

bool locate(const Snapshot &Source, MachineInstr &MI, ArrayRef<abi::Operand> Locations,
            ArrayRef<int> Slots) {
  // A question about a register of the second round is asked again then.
  if (Locations.empty())
    return !MI.isDebugPHI() || !MI.getOperand(0).isReg() || !MI.getOperand(0).getReg().isVirtual();
  if (MI.isDebugPHI()) {
    if (!locatePhi(MI, Locations.front(), Slots))
      return false;
    if (auto Probe = Source.Probed.find(&MI); Probe != Source.Probed.end()) {
      unsigned Number = Source.MF->getNewDebugInstrNum();
      MI.getOperand(1).setImm(Number);
      Source.MF->makeDebugValueSubstitution(Probe->second, {Number, 0});
    }
    return true;
  }
  for (MachineOperand &MO : MI.operands()) {
    if (!namesRegister(MO))
      continue;
    const abi::Operand &Location = Locations.consume_front();
    MO.setSubReg(0);
    if (isInKnownBytes(MI, Location, Slots) && MI.isDebugValue())
      locateInSlot(MI, MO, Slots[Location.Value], Location.Other);
    else
      MO.setReg(Location.Kind == abi::OperandKind::Physical ? Location.Value : 0);
  }
  return true;
}

} // namespace regalloc
