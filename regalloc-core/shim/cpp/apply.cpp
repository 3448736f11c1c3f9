// Carries out the allocator's edits. An instruction that survives stays the same object, so all
// that LLVM has attached to it survives too: symbols, metadata, the record of a call site.

#include "shim.h"

#include <llvm/CodeGen/MIRYamlMapping.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineJumpTableInfo.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetRegisterInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

namespace regalloc {
namespace {

/// The flags that claim something about particular integer operands.
constexpr uint32_t Claims = MachineInstr::NoSWrap | MachineInstr::NoUWrap | MachineInstr::NoUSWrap |
                            MachineInstr::InBounds | MachineInstr::Disjoint |
                            MachineInstr::IsExact | MachineInstr::NonNeg | MachineInstr::SameSign;

void setRegister(MachineOperand &MO, const abi::Operand &To) {
  MO.setReg(To.Value);
  MO.setSubReg(0);
  MO.setIsUndef(To.Flags & abi::Undef);
  MO.setIsRenamable(To.Flags & abi::Renamable);
  if (MO.isDef()) {
    MO.setIsDead(To.Flags & abi::Dead);
    MO.setIsEarlyClobber(To.Flags & abi::EarlyClobber);
  }
}

class Editor {
public:
  Editor(const Snapshot &Source, const regalloc::Outcome &Outcome)
      : Source(Source), Outcome(Outcome), MF(*Source.MF), TII(*MF.getSubtarget().getInstrInfo()) {}

  bool run() {
    createSlots();
    createBlocks();
    // The sources of repeats are about to change, or to go.
    for (const abi::Edit &Edit : Outcome.Edits)
      if (Edit.Flags & abi::Repeats)
        Repeats.push_back(MF.CloneMachineInstr(Source.SourceInsts[Edit.Source]));
    for (uint32_t Dropped : Outcome.Dropped)
      erase(*Source.SourceInsts[Dropped]);

    bool IsRewired = false;
    for (auto [MBB, Block] : zip_equal(Blocks, Outcome.Blocks)) {
      fill(*MBB, Block);
      if (Block.IsRewired)
        rewire(*MBB, Block);
      IsRewired |= Block.IsRewired;
    }
    for (const abi::Redirection &Entry : Outcome.Redirections)
      MF.getJumpTableInfo()->ReplaceMBBInJumpTable(Entry.Table, Blocks[Entry.From],
                                                   Blocks[Entry.To]);
    noteClobbers();
    alignForSaves();
    return IsRewired;
  }

private:
  void createSlots() {
    for (const regalloc::Slot &Slot : Outcome.Slots) {
      Slots.push_back(MF.getFrameInfo().CreateSpillStackObject(Slot.Bytes, Align(Slot.Alignment)));
      if (!Slot.StackId.empty()) {
        TargetStackID::Value Stack = TargetStackID::Default;
        yaml::Input Name(Slot.StackId);
        Name.setCurrentDocument();
        yaml::EmptyContext Context;
        yaml::yamlize(Name, Stack, true, Context);
        MF.getFrameInfo().setStackID(Slots.back(), Stack);
      }
    }
  }

  void createBlocks() {
    for (const abi::EditedBlock &Block : Outcome.Blocks) {
      if (Block.Source != abi::None) {
        Blocks.push_back(Source.SourceBlocks[Block.Source]);
        continue;
      }
      MachineBasicBlock *MBB = MF.CreateMachineBasicBlock();
      MF.insert(std::next(Blocks.back()->getIterator()), MBB);
      if (Block.IsAsmLabel) {
        MBB->setIsInlineAsmBrIndirectTarget();
        MBB->setLabelMustBeEmitted();
      }
      Blocks.push_back(MBB);
    }
  }

  void erase(MachineInstr &MI) {
    if (MI.getParent())
      MI.eraseFromParent();
    else
      MF.deleteMachineInstr(&MI);
  }

  /// What is left behind the last edit belongs to a later block, which will fetch it.
  void fill(MachineBasicBlock &MBB, const abi::EditedBlock &Block) {
    MBB.clearLiveIns();
    for (uint32_t Reg : part(Outcome.LiveIns, Block.LiveIns))
      MBB.addLiveIn(Reg);
    // A new block has one predecessor, which comes earlier.
    if (Block.Source == abi::None && !MBB.pred_empty()) {
      MachineBasicBlock &From = **MBB.pred_begin();
      MBB.setCallFrameSize(From.empty() ? From.getCallFrameSize()
                                        : TII.getCallFrameSizeAt(From.back()));
    }

    auto Next = MBB.begin();
    for (const abi::Edit &Edit : part(Outcome.Edits, Block.Edits)) {
      MachineInstr &MI = subjectOf(Edit);
      if (Next != MBB.end() && &*Next == &MI)
        ++Next;
      else if (MI.getParent())
        MBB.splice(Next, MI.getParent(), MI);
      else
        MBB.insert(Next, &MI);

      ArrayRef<abi::Operand> Operands = part(Outcome.Operands, Edit.Operands);
      if (Edit.What == abi::Action::Patch)
        patch(MI, Operands);
      else if (Edit.What == abi::Action::Rewrite)
        rewrite(MI, Edit, Operands);
      else if (!locate(Source, MI, Operands, Slots))
        erase(MI);
    }
  }

  MachineInstr &subjectOf(const abi::Edit &Edit) {
    if (Edit.Flags & abi::Repeats)
      return *Repeats[NextRepeat++];
    if (Edit.Source != abi::None)
      return *Source.SourceInsts[Edit.Source];
    return *MF.CreateMachineInstr(TII.get(Edit.Opcode), DebugLoc(), /*NoImplicit=*/true);
  }

  void patch(MachineInstr &MI, ArrayRef<abi::Operand> Operands) {
    SmallVector<std::pair<unsigned, int>> InSlots;
    for (const abi::Operand &Operand : Operands) {
      if (Operand.Other == abi::None)
        append(MI, Operand);
      else if (Operand.Kind == abi::OperandKind::Slot)
        InSlots.emplace_back(Operand.Other, Slots[Operand.Value]);
      else if (Operand.Kind == abi::OperandKind::Block)
        MI.getOperand(Operand.Other).setMBB(Blocks[Operand.Value]);
      else
        setRegister(MI.getOperand(Operand.Other), Operand);
    }
    if (!InSlots.empty())
      locateInSlots(MI, InSlots);
  }

  void rewrite(MachineInstr &MI, const abi::Edit &Edit, ArrayRef<abi::Operand> Operands) {
    while (MI.getNumOperands() != 0)
      MI.removeOperand(MI.getNumOperands() - 1);
    MI.setDesc(TII.get(Edit.Opcode));
    for (const abi::Operand &Operand : Operands) {
      append(MI, Operand);
      unsigned Last = MI.getNumOperands() - 1;
      if (Operand.Kind == abi::OperandKind::Physical && Operand.Other != abi::None &&
          !MI.getOperand(Last).isTied())
        MI.tieOperands(Operand.Other, Last);
    }

    if (!(Edit.Flags & abi::KeepsNumber))
      MI.dropDebugNumber();
    if (!(Edit.Flags & abi::KeepsClaims))
      MI.clearFlags(Claims);
    if (!(Edit.Flags & abi::KeepsOperation)) {
      MI.setFlags(0);
      MI.dropMemRefs(MF);
    }
    if (Edit.SlotBytes != 0)
      addSlotAccess(MI, Edit, Operands);
  }

  /// Later passes recognise spills by their memory operands.
  void addSlotAccess(MachineInstr &MI, const abi::Edit &Edit, ArrayRef<abi::Operand> Operands) {
    auto IsSlot = [](const abi::Operand &It) { return It.Kind == abi::OperandKind::Slot; };
    int Slot = Slots[find_if(Operands, IsSlot)->Value];
    TypeSize Bytes = TypeSize::get(Edit.SlotBytes, Edit.Flags & abi::IsScalable);
    auto Flags = MachineMemOperand::MONone;
    if (Edit.Flags & abi::LoadsSlot)
      Flags |= MachineMemOperand::MOLoad;
    if (Edit.Flags & abi::StoresSlot)
      Flags |= MachineMemOperand::MOStore;
    MI.addMemOperand(MF, MF.getMachineMemOperand(MachinePointerInfo::getFixedStack(MF, Slot), Flags,
                                                 LocationSize::precise(Bytes),
                                                 MF.getFrameInfo().getObjectAlign(Slot)));
  }

  void append(MachineInstr &MI, const abi::Operand &Operand) { MI.addOperand(MF, make(Operand)); }

  MachineOperand make(const abi::Operand &Operand) const {
    switch (Operand.Kind) {
    case abi::OperandKind::Physical: {
      MachineOperand MO = MachineOperand::CreateReg(Operand.Value, Operand.Flags & abi::Def,
                                                    Operand.Flags & abi::Implicit);
      setRegister(MO, Operand);
      return MO;
    }
    case abi::OperandKind::Imm:
      return MachineOperand::CreateImm(Operand.Value);
    case abi::OperandKind::Block:
      return MachineOperand::CreateMBB(Blocks[Operand.Value]);
    case abi::OperandKind::Mask:
      return MachineOperand::CreateRegMask(Source.SourceMasks[Operand.Value]);
    case abi::OperandKind::Slot:
      return MachineOperand::CreateFI(Slots[Operand.Value]);
    case abi::OperandKind::Symbol:
      return displaced(Source.SourceSymbols[Operand.Value], static_cast<int32_t>(Operand.Other));
    default:
      return MachineOperand::CreateReg(Register(), false);
    }
  }

  static MachineOperand displaced(MachineOperand Symbol, int32_t By) {
    if (By != 0 && Symbol.isFI())
      reportFatalInternalError("regalloc: a frame object takes no offset");
    if (By != 0)
      Symbol.setOffset(Symbol.getOffset() + By);
    return Symbol;
  }

  void rewire(MachineBasicBlock &MBB, const abi::EditedBlock &Block) {
    while (!MBB.succ_empty())
      MBB.removeSuccessor(std::prev(MBB.succ_end()));
    for (const abi::Edge &Edge : part(Outcome.Edges, Block.Edges))
      MBB.addSuccessor(Blocks[Edge.Block], BranchProbability::getRaw(Edge.Weight));
    MBB.normalizeSuccProbs();
  }

  /// The prologue saves the callee-saved registers that a call or the unwinder may write.
  void noteClobbers() {
    MachineRegisterInfo &MRI = MF.getRegInfo();
    for (const uint32_t *Mask : Source.SourceMasks)
      MRI.addPhysRegsUsedFromRegMask(Mask);
    const uint32_t *Restored = MRI.getTargetRegisterInfo()->getCustomEHPadPreservedMask(MF);
    if (Restored && !MF.getLandingPads().empty())
      MRI.addPhysRegsUsedFromRegMask(Restored);
  }

  /// LLVM settles how to address slots between pushed arguments, and only then finds that saving a
  /// vector realigns the frame, which changes that. So it is told now.
  void alignForSaves() {
    if (Source.LargestCallFrame == 0)
      return;
    const MachineRegisterInfo &MRI = MF.getRegInfo();
    const TargetRegisterInfo &TRI = *MRI.getTargetRegisterInfo();
    for (const MCPhysReg *Saved = MRI.getCalleeSavedRegs(); *Saved; ++Saved)
      if (MRI.isPhysRegModified(*Saved) && TRI.canRealignStack(MF))
        MF.getFrameInfo().ensureMaxAlignment(
            TRI.getSpillAlign(*TRI.getMinimalPhysRegClass(*Saved)));
  }

  const Snapshot &Source;
  const regalloc::Outcome &Outcome;
  MachineFunction &MF;
  const TargetInstrInfo &TII;
  SmallVector<int> Slots;
  SmallVector<MachineBasicBlock *, 32> Blocks;
  SmallVector<MachineInstr *, 32> Repeats;
  size_t NextRepeat = 0;
};

} // namespace

bool apply(const Snapshot &Source, const regalloc::Outcome &Outcome) {
  return Editor(Source, Outcome).run();
}

} // namespace regalloc
