// Changes that leave a function's meaning alone, and make it one that can be allocated.

#include "shim.h"

#include <llvm/CodeGen/LivePhysRegs.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetLowering.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

namespace regalloc {
namespace {

const MCInstrDesc &copyIn(const MachineFunction &MF) {
  return MF.getSubtarget().getInstrInfo()->get(TargetOpcode::COPY);
}

/// Speculative load hardening puts code ahead of a phi, which LLVM then fails to eliminate. It does
/// so only in a block with one predecessor.
bool lowerStrayPhis(MachineBasicBlock &MBB) {
  bool Changed = false;
  for (MachineInstr &MI : MBB) {
    if (MI.isPHI() && MI.getNumOperands() == 3) {
      MI.removeOperand(2);
      MI.setDesc(copyIn(*MBB.getParent()));
      Changed = true;
    }
  }
  return Changed;
}

/// The registers that could be allocated, and only hold something while `Asm` runs.
SmallVector<MCPhysReg> bystanders(const MachineInstr &Asm, const LivePhysRegs &After) {
  const MachineRegisterInfo &MRI = Asm.getMF()->getRegInfo();
  const TargetRegisterInfo &TRI = *MRI.getTargetRegisterInfo();
  auto IsBystander = [&](MCPhysReg Reg) {
    return MRI.isAllocatable(Reg) && !Asm.readsRegister(Reg, &TRI) &&
           !Asm.modifiesRegister(Reg, &TRI) &&
           none_of(TRI.superregs(Reg), [&](MCPhysReg Whole) { return After.contains(Whole); });
  };
  return to_vector(make_filter_range(After, IsBystander));
}

/// The class that holds most of `Reg` on this subtarget, and then has most other members. LLVM's
/// own widest class has the narrowest values, such as one float of a vector register.
const TargetRegisterClass *classFor(MCPhysReg Reg, const TargetSubtargetInfo &Target) {
  const TargetRegisterInfo &TRI = *Target.getRegisterInfo();
  auto IsLegal = [&](MVT Type) { return Target.getTargetLowering()->isTypeLegal(Type); };
  auto Rank = [&](const TargetRegisterClass *It) {
    return std::pair(TRI.getSpillSize(*It), It->getNumRegs());
  };
  const TargetRegisterClass *Best = nullptr;
  for (const TargetRegisterClass *Class : TRI.regclasses())
    if (Class->isAllocatable() && Class->contains(Reg) && (!Best || Rank(Best) < Rank(Class)) &&
        std::any_of(TRI.legalclasstypes_begin(*Class), TRI.legalclasstypes_end(*Class), IsLegal))
      Best = Class;
  return Best;
}

void shelter(MCPhysReg Reg, MachineInstr &Asm) {
  MachineFunction &MF = *Asm.getMF();
  const TargetRegisterClass *Class = classFor(Reg, MF.getSubtarget());
  if (!Class)
    return;
  Register Value = MF.getRegInfo().createVirtualRegister(Class);
  MachineBasicBlock &MBB = *Asm.getParent();
  BuildMI(MBB, Asm, DebugLoc(), copyIn(MF), Value).addReg(Reg);
  BuildMI(MBB, std::next(Asm.getIterator()), DebugLoc(), copyIn(MF), Reg).addReg(Value);
}

/// LLVM's scheduler may leave an argument in its physical register until after inline assembly that
/// needs all the others. As a virtual register, it can make way.
bool makeRoomForAssembly(MachineBasicBlock &MBB) {
  LivePhysRegs Live(*MBB.getParent()->getSubtarget().getRegisterInfo());
  Live.addLiveOutsNoPristines(MBB);
  SmallVector<std::pair<MCPhysReg, MachineInstr *>> Needed;
  for (MachineInstr &MI : reverse(MBB)) {
    if (MI.getOpcode() == TargetOpcode::INLINEASM)
      for (MCPhysReg Reg : bystanders(MI, Live))
        Needed.push_back({Reg, &MI});
    if (!MI.isDebugInstr())
      Live.stepBackward(MI);
  }
  for (auto [Reg, Asm] : Needed)
    shelter(Reg, *Asm);
  return !Needed.empty();
}

} // namespace

bool repair(MachineFunction &MF) {
  bool Changed = false;
  for (MachineBasicBlock &MBB : MF) {
    Changed |= lowerStrayPhis(MBB);
    Changed |= makeRoomForAssembly(MBB);
  }
  return Changed;
}

} // namespace regalloc
