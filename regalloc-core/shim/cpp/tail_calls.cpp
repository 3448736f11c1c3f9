// A tail call reads its target after the epilogue, from a register that neither that nor an
// argument takes. Often just one is left, and it is the very one that a prologue may need, so the
// allocator could not choose it. As there is no choice to make, it is written into the function
// beforehand.

#include "shim.h"

#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetRegisterInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

namespace regalloc {
namespace {

SmallVector<MachineOperand *, 2> virtualUses(MachineInstr &Call) {
  SmallVector<MachineOperand *, 2> Uses;
  for (MachineOperand &MO : Call.explicit_uses())
    if (MO.isReg() && MO.getReg().isVirtual())
      Uses.push_back(&MO);
  return Uses;
}

/// The registers in which `Use` would reach its call.
SmallVector<MCPhysReg> candidates(const MachineOperand &Use) {
  const MachineInstr &Call = *Use.getParent();
  const MachineFunction &MF = *Call.getMF();
  const MachineRegisterInfo &MRI = MF.getRegInfo();
  const TargetRegisterInfo &TRI = *MRI.getTargetRegisterInfo();
  auto IsFree = [&](MCPhysReg Reg) {
    for (const MCPhysReg *Saved = MRI.getCalleeSavedRegs(); *Saved; ++Saved)
      if (TRI.regsOverlap(Reg, *Saved))
        return false;
    return !MRI.isReserved(Reg) && !Call.readsRegister(Reg, &TRI);
  };
  return to_vector(make_filter_range(MRI.getRegClass(Use.getReg())->getRegisters(), IsFree));
}

/// Loads the target ahead of the epilogue, so that the call needs only one register.
MachineInstr &unfold(MachineInstr &Call) {
  MachineFunction &MF = *Call.getMF();
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  unsigned Position = 0;
  unsigned Opcode = TII.getOpcodeAfterMemoryUnfold(Call.getOpcode(), true, false, &Position);
  if (Opcode == 0)
    return Call;
  Register Target =
      MF.getRegInfo().createVirtualRegister(TII.getRegClass(TII.get(Opcode), Position));
  SmallVector<MachineInstr *, 2> Parts;
  if (!TII.unfoldMemoryOperand(MF, Call, Target, true, false, Parts))
    return Call;
  MachineInstr &Unfolded = *Parts.back();
  Call.getParent()->insert(Call.getIterator(), Parts.begin(), Parts.end());
  Unfolded.cloneInstrSymbols(MF, Call);
  Unfolded.setCFIType(MF, Call.getCFIType());
  if (Call.shouldUpdateAdditionalCallInfo())
    MF.moveAdditionalCallInfo(&Call, &Unfolded);
  Call.eraseFromParent();
  return Unfolded;
}

/// Returns whether it has changed anything.
bool settle(MachineInstr *Call) {
  auto Uses = virtualUses(*Call);
  // A description may rule out a candidate, and the prologue another.
  bool IsCrowded = Uses.size() > 1 && candidates(*Uses.front()).size() < Uses.size() + 2;
  if (IsCrowded)
    Uses = virtualUses(*(Call = &unfold(*Call)));
  if (Uses.size() != 1 || Uses.front()->getSubReg() != 0 || Uses.front()->isUndef())
    return IsCrowded;
  MachineOperand &Use = *Uses.front();
  auto Free = candidates(Use);
  if (Free.size() != 1)
    return IsCrowded;
  const TargetInstrInfo &TII = *Call->getMF()->getSubtarget().getInstrInfo();
  BuildMI(*Call->getParent(), Call, Call->getDebugLoc(), TII.get(TargetOpcode::COPY), Free.front())
      .addReg(Use.getReg());
  Use.setReg(Free.front());
  return true;
}

} // namespace

bool settleTailCalls(MachineFunction &MF) {
  bool Changed = false;
  for (MachineBasicBlock &MBB : MF)
    if (auto First = MBB.getFirstTerminator();
        First != MBB.end() && First->isReturn() && First->isCall())
      Changed |= settle(&*First);
  return Changed;
}

} // namespace regalloc
