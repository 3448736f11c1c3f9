// Copies a machine function into the arrays of a request.

#include "shim.h"

#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineJumpTableInfo.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/PseudoSourceValue.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetRegisterInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

namespace regalloc {
namespace {

abi::Place placeOf(const MachineMemOperand &Access, const MachineFrameInfo &Frame) {
  const PseudoSourceValue *Value = Access.getPseudoValue();
  if (!Value)
    return abi::Place::Other;
  if (Value->isConstantPool() || Value->isGOT() || Value->isJumpTable())
    return abi::Place::Constants;
  const auto *Object = dyn_cast<FixedStackPseudoSourceValue>(Value);
  if (!Object || !Frame.isFixedObjectIndex(Object->getFrameIndex()))
    return abi::Place::Other;
  return Frame.isImmutableObjectIndex(Object->getFrameIndex()) ? abi::Place::ImmutableObject
                                                               : abi::Place::FixedObject;
}

uint32_t flagsOf(const MachineInstr &MI) {
  bool IsUnique = MI.getPreInstrSymbol() || MI.getPostInstrSymbol() || MI.getHeapAllocMarker() ||
                  MI.getCFIType() != 0 || MI.getDeactivationSymbol();
  return (MI.isTerminator() ? abi::Terminator : 0U) | (IsUnique ? abi::Unique : 0U) |
         (MI.isBundled() ? abi::Bundled : 0U) |
         (MI.isCall() && MI.isReturn() ? abi::TailCall : 0U) |
         (MI.isTerminator() && MI.isBarrier() ? abi::Barrier : 0U) |
         (MI.isEHScopeReturn() ? abi::EndsFunclet : 0U);
}

uint8_t flagsOf(const MachineOperand &MO) {
  return (MO.isDef() ? abi::Def : 0) | (MO.isImplicit() ? abi::Implicit : 0) |
         (MO.isUndef() ? abi::Undef : 0) | (MO.isEarlyClobber() ? abi::EarlyClobber : 0) |
         (MO.isDead() ? abi::Dead : 0);
}

abi::SymbolKind kindOf(const MachineOperand &MO, const MachineFrameInfo &Frame) {
  if (MO.isFI() && Frame.isVariableSizedObjectIndex(MO.getIndex()))
    return abi::SymbolKind::VariableObject;
  if (MO.isFI() || MO.isGlobal() || MO.isSymbol() || MO.isCPI())
    return abi::SymbolKind::Object;
  return MO.isJTI() ? abi::SymbolKind::JumpTable : abi::SymbolKind::Other;
}

abi::Operand plain(abi::OperandKind Kind, int64_t Value) { return {Kind, 0, 0, abi::None, Value}; }

} // namespace

void Snapshot::clear() {
  auto ClearAll = [](auto &...Containers) { (Containers.clear(), ...); };
  ClearAll(SourceBlocks, SourceInsts, SourceSymbols, SourceMasks, Probed, SymbolPositions,
           Referenced, Phis, Blocks, Insts, Operands, Accesses, Edges, LiveIns, JumpTableEntries,
           VirtualRegs, Symbols, Masks, JumpTables, Variables);
}

void Snapshot::take(MachineFunction &Function, Request &Out) {
  clear();
  MF = &Function;
  LargestCallFrame = 0;
  Positions.resize(MF->getNumBlockIDs());
  for (MachineBasicBlock &MBB : *MF) {
    Positions[MBB.getNumber()] = SourceBlocks.size();
    SourceBlocks.push_back(&MBB);
  }
  findDebugReferences();
  for (MachineBasicBlock &MBB : *MF)
    addBlock(MBB);
  addDeclarations();
  addVariables();
  auto WriteAll = [&](const auto &...Arrays) { (Out.array(Arrays), ...); };
  WriteAll(MF->getName(), Blocks, Insts, Operands, Accesses, Edges, LiveIns, VirtualRegs, Symbols);
  Out.list(Masks);
  WriteAll(JumpTables, JumpTableEntries, Variables);
}

void Snapshot::discard() {
  for (MachineInstr *&MI : SourceInsts)
    if (!MI->getParent())
      MF->deleteMachineInstr(std::exchange(MI, nullptr));
}

void Snapshot::addBlock(MachineBasicBlock &MBB) {
  size_t FirstInst = Insts.size(), FirstEdge = Edges.size(), FirstLiveIn = LiveIns.size();
  for (auto Edge = MBB.succ_begin(); Edge != MBB.succ_end(); ++Edge)
    Edges.push_back({Positions[(*Edge)->getNumber()], MBB.getSuccProbability(Edge).getNumerator()});
  for (const auto &LiveIn : MBB.liveins())
    LiveIns.push_back(LiveIn.PhysReg.id());

  auto Inst = MBB.instr_begin();
  if (MBB.isEHPad() && Inst != MBB.instr_end() && Inst->isEHLabel())
    addInst(*Inst++);
  addPhiQuestions(MBB);
  for (; Inst != MBB.instr_end(); ++Inst)
    addInst(*Inst);
  Blocks.push_back({since(FirstInst, Insts), since(FirstEdge, Edges), since(FirstLiveIn, LiveIns),
                    MBB.isEHPad(), MBB.isEHFuncletEntry()});
}

void Snapshot::addInst(MachineInstr &MI) {
  if (MI.isDebugInstr())
    return addDebugInst(MI, 0);
  size_t FirstOperand = Operands.size(), FirstAccess = Accesses.size();
  for (unsigned Position = 0; Position < MI.getNumOperands();) {
    const MachineOperand &MO = MI.getOperand(Position);
    if (MO.isReg() && !MO.getReg() && MO.isImplicit())
      MI.removeOperand(Position);
    else
      Operands.push_back(operand(MI, Position++));
  }
  for (const MachineMemOperand *Access : MI.memoperands())
    Accesses.push_back({placeOf(*Access, MF->getFrameInfo()), Access->isStore(),
                        Access->isVolatile() || Access->isAtomic(),
                        Access->isDereferenceable() && Access->isInvariant()});
  if (const TargetInstrInfo &TII = *MF->getSubtarget().getInstrInfo(); TII.isFrameInstr(MI))
    LargestCallFrame = std::max<uint64_t>(LargestCallFrame, TII.getFrameSize(MI));
  SourceInsts.push_back(&MI);
  Insts.push_back(
      {MI.getOpcode(), flagsOf(MI), since(FirstOperand, Operands), since(FirstAccess, Accesses)});
  if (MI.peekDebugInstrNum() != 0)
    addProbes(MI);
}

abi::Operand Snapshot::operand(MachineInstr &MI, unsigned Position) {
  MachineOperand &MO = MI.getOperand(Position);
  if (MO.isImm())
    return plain(abi::OperandKind::Imm, MO.getImm());
  // The return from a funclet also names the one that it returns into, which is no target.
  if (MO.isMBB() && (!MI.isEHScopeReturn() || Position == 0))
    return plain(abi::OperandKind::Block, Positions[MO.getMBB()->getNumber()]);
  if (MO.isRegMask())
    return plain(abi::OperandKind::Mask, mask(MI, MO.getRegMask()));
  if (!MO.isReg())
    return plain(abi::OperandKind::Symbol, symbol(MO));
  Register Reg = MO.getReg();
  if (!Reg)
    return plain(abi::OperandKind::NoReg, 0);

  abi::Operand Result = Reg.isVirtual() ? plain(abi::OperandKind::Virtual, Reg.virtRegIndex())
                                        : plain(abi::OperandKind::Physical, Reg.id());
  Result.Flags =
      flagsOf(MO) | (MI.isVariadic() && Reg.isVirtual() && isLocated(MO) ? abi::Located : 0);
  Result.Detail = MO.getSubReg();
  if (MO.isUse()) {
    // A value may come to outlive the register that it was copied to.
    MO.setIsKill(false);
    if (MO.isTied() && MI.getDesc().getOperandConstraint(Position, MCOI::TIED_TO) < 0)
      Result.Other = MI.findTiedOperandIdx(Position);
  }
  return Result;
}

uint32_t Snapshot::symbol(const MachineOperand &MO) {
  auto [Entry, IsNew] = SymbolPositions.try_emplace(MO, Symbols.size());
  if (IsNew) {
    uint32_t Table = MO.isJTI() ? MO.getIndex() : abi::None;
    Symbols.push_back({kindOf(MO, MF->getFrameInfo()), MO.getTargetFlags() != 0, Table});
    SourceSymbols.push_back(MO);
  }
  return Entry->second;
}

uint32_t Snapshot::mask(const MachineInstr &MI, const uint32_t *Bits) {
  const TargetRegisterInfo &TRI = *MF->getSubtarget().getRegisterInfo();
  size_t Words = MachineOperand::getRegMaskSize(TRI.getNumRegs());

  // The unwinder may restore less than a callee would.
  const uint32_t *Restored =
      MI.getParent()->hasEHPadSuccessor() ? TRI.getCustomEHPadPreservedMask(*MF) : nullptr;
  if (Restored && !TRI.regmaskSubsetEqual(Bits, Restored)) {
    uint32_t *Both = MF->allocateRegMask();
    std::transform(Bits, Bits + Words, Restored, Both, std::bit_and<>());
    Bits = Both;
  }

  size_t Position = find(SourceMasks, Bits) - SourceMasks.begin();
  if (Position == SourceMasks.size()) {
    ArrayRef<const uint32_t *> Named = TRI.getRegMasks();
    size_t Name = find(Named, Bits) - Named.begin();
    Masks.push_back({Name < Named.size() ? TRI.getRegMaskNames()[Name] : "", {Bits, Words}});
    SourceMasks.push_back(Bits);
  }
  return Position;
}

void Snapshot::addDeclarations() {
  const MachineRegisterInfo &MRI = MF->getRegInfo();
  for (unsigned Index = 0; Index < MRI.getNumVirtRegs(); ++Index) {
    Register Reg = Register::index2VirtReg(Index), Hint = MRI.getSimpleHint(Reg);
    const TargetRegisterClass *Class = MRI.reg_empty(Reg) ? nullptr : MRI.getRegClassOrNull(Reg);
    VirtualRegs.push_back({Class ? Class->getID() : abi::None, Hint.isPhysical() ? Hint.id() : 0});
  }
  if (const MachineJumpTableInfo *Tables = MF->getJumpTableInfo()) {
    for (const MachineJumpTableEntry &Table : Tables->getJumpTables()) {
      size_t First = JumpTableEntries.size();
      for (const MachineBasicBlock *Entry : Table.MBBs)
        JumpTableEntries.push_back(Positions[Entry->getNumber()]);
      JumpTables.push_back(since(First, JumpTableEntries));
    }
  }
}

} // namespace regalloc
