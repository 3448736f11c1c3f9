// The operands of stack maps, patchpoints and statepoints that need no register.

#include "shim.h"

#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/StackMaps.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/DataLayout.h>

namespace regalloc {
namespace {

/// Whether a slot could stand for it. A part that starts inside its register stays in one.
bool startsItsRegister(const MachineOperand &MO) {
  const TargetRegisterInfo &TRI = *MO.getParent()->getMF()->getSubtarget().getRegisterInfo();
  return MO.getSubReg() == 0 || TRI.getSubRegIdxOffset(MO.getSubReg()) == 0;
}

unsigned bytesOf(const MachineOperand &MO) {
  const MachineRegisterInfo &MRI = MO.getParent()->getMF()->getRegInfo();
  const TargetRegisterInfo &TRI = *MRI.getTargetRegisterInfo();
  return MO.getSubReg() != 0 ? TRI.getSubRegIdxSize(MO.getSubReg()) / CHAR_BIT
                             : TRI.getSpillSize(*MRI.getRegClass(MO.getReg()));
}

/// Later passes must see that the runtime reads a slot, and that it may change a root.
void addAccess(MachineInstr &MI, int Slot, unsigned Bytes, bool IsRoot) {
  MachineFunction &MF = *MI.getMF();
  auto Flags = MachineMemOperand::MOLoad;
  if (IsRoot)
    Flags |= MachineMemOperand::MOStore | MachineMemOperand::MOVolatile;
  MI.addMemOperand(MF, MF.getMachineMemOperand(MachinePointerInfo::getFixedStack(MF, Slot), Flags,
                                               Bytes, MF.getFrameInfo().getObjectAlign(Slot)));
}

} // namespace

bool isLocated(const MachineOperand &MO) {
  const MachineInstr &MI = *MO.getParent();
  if (!is_contained({TargetOpcode::STACKMAP, TargetOpcode::PATCHPOINT, TargetOpcode::STATEPOINT},
                    MI.getOpcode()) ||
      MO.isImplicit())
    return false;
  // A slot may be wider than its value, which then does not lie at its start.
  if (MI.getMF()->getDataLayout().isBigEndian())
    return false;
  if (MO.isTied())
    return MO.getSubReg() == 0 &&
           MI.getOperand(MI.findTiedOperandIdx(MO.getOperandNo())).getSubReg() == 0;
  const TargetInstrInfo &TII = *MI.getMF()->getSubtarget().getInstrInfo();
  return MO.getOperandNo() >= TII.getPatchpointUnfoldableRange(MI).second && startsItsRegister(MO);
}

bool markReturnAddresses(MachineFunction &MF) {
  const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
  MCRegister Link = TRI.getRARegister();
  if (!MF.getFrameInfo().hasPatchPoint() || !MF.getRegInfo().isAllocatable(Link))
    return false;
  for (MachineBasicBlock &MBB : MF)
    for (MachineInstr &MI : MBB)
      if (MI.getOpcode() == TargetOpcode::PATCHPOINT && !MI.definesRegister(Link, &TRI))
        MachineInstrBuilder(MF, MI).addReg(Link, RegState::ImplicitDefine | RegState::Dead |
                                                     RegState::EarlyClobber);
  return true;
}

void locateInSlots(MachineInstr &MI, ArrayRef<std::pair<unsigned, int>> Slots) {
  SmallVector<MachineOperand, 32> Operands;
  // Each tied use that is left, and the position that its def had.
  SmallVector<std::pair<unsigned, unsigned>> Ties;
  SmallVector<unsigned, 32> NewPositions;
  for (const MachineOperand &MO : MI.operands()) {
    NewPositions.push_back(Operands.size());
    bool IsTiedUse = MO.isReg() && MO.isUse() && MO.isTied();
    if (Slots.empty() || Slots.front().first != MO.getOperandNo()) {
      if (IsTiedUse)
        Ties.emplace_back(Operands.size(), MI.findTiedOperandIdx(MO.getOperandNo()));
      Operands.push_back(MO);
      continue;
    }
    int Slot = Slots.consume_front().second;
    // A root in a slot is no result.
    if (MO.isDef())
      continue;
    Operands.append({MachineOperand::CreateImm(StackMaps::IndirectMemRefOp),
                     MachineOperand::CreateImm(bytesOf(MO)), MachineOperand::CreateFI(Slot),
                     MachineOperand::CreateImm(0)});
    addAccess(MI, Slot, bytesOf(MO), IsTiedUse);
  }
  for (unsigned Position = MI.getNumOperands(); Position-- != 0;)
    MI.untieRegOperand(Position);
  while (MI.getNumOperands() != 0)
    MI.removeOperand(MI.getNumOperands() - 1);
  for (const MachineOperand &MO : Operands)
    MI.addOperand(MO);
  for (auto [Use, Def] : Ties)
    MI.tieOperands(NewPositions[Def], Use);
}

} // namespace regalloc
