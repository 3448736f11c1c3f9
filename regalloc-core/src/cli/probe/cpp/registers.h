// Registers, classes and masks, and the code that a back end writes for an allocator.

#pragma once

#include "subject.h"

#include <llvm/CodeGen/TargetLowering.h>

class Registers : Subject {
public:
  explicit Registers(MachineFunction &MF) : Subject(MF) {}

  /// Only the classes that are `Wanted` are asked how they spill.
  json::Object describe(function_ref<bool(StringRef)> Wanted) {
    return json::Object{{"registers", registers()},
                        {"sub_registers", subRegisters()},
                        {"classes", classes(Wanted)},
                        {"masks", masks()},
                        {"jump", isolated([&] { return jump(); })},
                        {"big_endian", MF.getDataLayout().isBigEndian()}};
  }

private:
  json::Object registers() const {
    json::Object Registers;
    for (unsigned Reg : seq(1u, TRI.getNumRegs())) {
      json::Array Units;
      for (MCRegUnit Unit : TRI.regunits(Reg))
        Units.push_back(static_cast<unsigned>(Unit));
      json::Object Parts;
      for (MCSubRegIndexIterator Part(Reg, &TRI); Part.isValid(); ++Part)
        Parts[TRI.getSubRegIndexName(Part.getSubRegIndex())] = name(Part.getSubReg());
      Registers[name(Reg)] = json::Object{{"units", std::move(Units)},
                                          {"parts", std::move(Parts)},
                                          {"constant", TRI.isConstantPhysReg(Reg)}};
    }
    return Registers;
  }

  json::Object subRegisters() const {
    json::Object Indices;
    for (unsigned Index : seq(1u, TRI.getNumSubRegIndices()))
      Indices[TRI.getSubRegIndexName(Index)] = json::Object{
          {"offset_bits", TRI.getSubRegIdxOffset(Index)}, {"bits", TRI.getSubRegIdxSize(Index)}};
    return Indices;
  }

  json::Object classes(function_ref<bool(StringRef)> Wanted) {
    const TargetLowering &Lowering = *MF.getSubtarget().getTargetLowering();
    SmallPtrSet<const TargetRegisterClass *, 16> Legal;
    for (MVT Type : MVT::all_valuetypes())
      if (Lowering.isTypeLegal(Type))
        Legal.insert(Lowering.getRegClassFor(Type));
    json::Object Classes;
    for (const TargetRegisterClass *Class : TRI.regclasses()) {
      json::Object Entry{{"members", names(TRI, *Class)},
                         {"allocatable", Class->isAllocatable()},
                         {"legal", Legal.contains(Class)},
                         {"spill_bytes", TRI.getSpillSize(*Class)},
                         {"spill_align", TRI.getSpillAlign(*Class).value()}};
      MVT Pointer = Lowering.getPointerTy(MF.getDataLayout());
      Entry["holds_pointers"] =
          Lowering.isTypeLegal(Pointer) && Class == Lowering.getRegClassFor(Pointer);
      if (Class->isAllocatable())
        Entry["order"] = names(TRI, Class->getRawAllocationOrder(MF));
      if (Class->isAllocatable() && Wanted(name(Class)))
        Entry["slot_code"] = isolated([&] { return slotCode(*Class); });
      Classes[name(Class)] = std::move(Entry);
    }
    return Classes;
  }

  /// The instructions with which the back end spills a class, and those with which it reloads it.
  json::Value slotCode(const TargetRegisterClass &Class) {
    Register Reg = MF.getRegInfo().createVirtualRegister(&Class);
    int Slot =
        MF.getFrameInfo().CreateSpillStackObject(TRI.getSpillSize(Class), TRI.getSpillAlign(Class));
    TII.storeRegToStackSlot(Block, Block.end(), Reg, false, Slot, &Class, Reg);
    json::Array Spill = takeCode();
    TII.loadRegFromStackSlot(Block, Block.end(), Reg, Slot, &Class, Reg);
    return json::Array{std::move(Spill), takeCode()};
  }

  json::Value jump() {
    TII.insertUnconditionalBranch(Block, &Block, DebugLoc());
    return takeCode();
  }

  /// The block's instructions, which it then loses.
  json::Array takeCode() {
    json::Array Code;
    for (const MachineInstr &MI : Block) {
      json::Array Arguments;
      for (const MachineOperand &MO : MI.explicit_operands())
        Arguments.push_back(argument(MO));
      Code.push_back(json::Object{{"opcode", TII.getName(MI.getOpcode())},
                                  {"arguments", std::move(Arguments)}});
    }
    Block.clear();
    return Code;
  }

  /// As a description's templates spell it, or `?`.
  std::string argument(const MachineOperand &MO) const {
    if (MO.isImm())
      return std::to_string(MO.getImm());
    if (!MO.isReg())
      return MO.isFI() ? "slot" : MO.isMBB() ? "block" : "?";
    if (MO.getReg().isVirtual())
      return MO.getSubReg() != 0 ? "?" : MO.isDef() ? "dest" : "source";
    return MO.getReg() ? "$" + name(MO.getReg().asMCReg()) : "noreg";
  }

  json::Object masks() const {
    json::Object Masks;
    for (auto [Mask, Name] : zip(TRI.getRegMasks(), TRI.getRegMaskNames())) {
      BitVector Preserved(TRI.getNumRegs());
      Preserved.setBitsInMask(Mask);
      Masks[StringRef(Name).lower()] = names(TRI, Preserved.set_bits());
    }
    return Masks;
  }
};
