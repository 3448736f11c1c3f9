// Prints, as JSON, what LLVM knows about a machine.
//
//   probe machine TRIPLE CPU FEATURES < NAMES     registers, classes, masks, the
//                                                 opcodes named, one a line, and
//                                                 how the classes named spill
//   probe opcodes TRIPLE CPU FEATURES < OPCODES   only the opcodes, without
//                                                 their rewrites
//   probe functions TRIPLE CPU FEATURES < MIR     what each function reserves
//                                                 and saves
//
// A number after an opcode's name is for the instance whose folds are tried.
//
// It uses only interfaces that every back end has, and it judges nothing.

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/CodeGen/MIRParser/MIRParser.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace {

constexpr unsigned LargestAlignment = 64;

/// The names asked about, each with its number.
using Questions = StringMap<int>;

[[noreturn]] void fail(const Twine &Message) {
  errs() << "probe: " << Message << '\n';
  std::exit(1);
}

/// Registers as MIR spells them.
template <typename Range> json::Array names(const TargetRegisterInfo &TRI, const Range &Regs) {
  json::Array Names;
  for (MCRegister Reg : Regs)
    Names.push_back(StringRef(TRI.getName(Reg)).lower());
  return Names;
}

json::Array features(const MCSubtargetInfo &Subtarget) {
  json::Array Features;
  for (const SubtargetFeatureKV &F : Subtarget.getEnabledProcessorFeatures())
    Features.push_back(F.Key);
  return Features;
}

/// The features of every processor.
json::Object processors(const TargetMachine &TM) {
  json::Object Processors;
  for (const auto &CPU : TM.getMCSubtargetInfo()->getAllProcessorDescriptions()) {
    std::unique_ptr<MCSubtargetInfo> Subtarget(
        TM.getTarget().createMCSubtargetInfo(TM.getTargetTriple(), CPU.Key, ""));
    Processors[CPU.Key] = features(*Subtarget);
  }
  return Processors;
}

/// Answers questions about one subtarget, with an empty function to try
/// instructions in.
class Machine {
public:
  explicit Machine(MachineFunction &MF)
      : MF(MF), TRI(*MF.getSubtarget().getRegisterInfo()), TII(*MF.getSubtarget().getInstrInfo()),
        Block(*MF.CreateMachineBasicBlock()) {
    MF.push_back(&Block);
    // On x86 the second dialect is Intel's, which spells out access widths.
    const TargetMachine &TM = MF.getTarget();
    Printer.reset(TM.getTarget().createMCInstPrinter(
        TM.getTargetTriple(), TM.getTargetTriple().isX86(), *TM.getMCAsmInfo(), TII, TRI));
  }

  json::Object opcodes(const Questions &Wanted, bool WithRewrites) {
    json::Object Opcodes;
    for (unsigned Opcode : seq(TII.getNumOpcodes()))
      if (auto Found = Wanted.find(TII.getName(Opcode)); Found != Wanted.end())
        Opcodes[TII.getName(Opcode)] = opcode(TII.get(Opcode), WithRewrites, Found->second);
    return Opcodes;
  }

  json::Object describe(const Questions &Wanted) {
    return json::Object{{"registers", registers()},
                        {"sub_registers", subRegisters()},
                        {"classes", classes(Wanted)},
                        {"masks", masks()},
                        {"processors", processors(MF.getTarget())},
                        {"opcode_count", TII.getNumOpcodes()},
                        {"opcodes", opcodes(Wanted, true)}};
  }

private:
  std::string name(MCRegister Reg) const { return StringRef(TRI.getName(Reg)).lower(); }

  std::string name(const TargetRegisterClass *Class) const {
    return StringRef(TRI.getRegClassName(Class)).lower();
  }

  json::Object registers() const {
    json::Object Registers;
    for (unsigned Reg : seq(1u, TRI.getNumRegs())) {
      json::Array Units;
      for (MCRegUnit Unit : TRI.regunits(Reg))
        Units.push_back(static_cast<unsigned>(Unit));
      json::Object Parts;
      for (MCSubRegIndexIterator Part(Reg, &TRI); Part.isValid(); ++Part)
        Parts[TRI.getSubRegIndexName(Part.getSubRegIndex())] = name(Part.getSubReg());
      Registers[name(Reg)] = json::Object{{"units", std::move(Units)}, {"parts", std::move(Parts)}};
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

  json::Object classes(const Questions &Wanted) {
    json::Object Classes;
    for (const TargetRegisterClass *Class : TRI.regclasses()) {
      json::Object Entry{{"members", names(TRI, *Class)},
                         {"allocatable", Class->isAllocatable()},
                         {"spill_bytes", TRI.getSpillSize(*Class)}};
      if (Class->isAllocatable() && Wanted.contains(name(Class)))
        Entry["slot_opcodes"] = slotOpcodes(*Class);
      Classes[name(Class)] = std::move(Entry);
    }
    return Classes;
  }

  /// The opcodes with which the back end spills and reloads a class.
  json::Array slotOpcodes(const TargetRegisterClass &Class) {
    Register Reg = MF.getRegInfo().createVirtualRegister(&Class);
    int Slot =
        MF.getFrameInfo().CreateSpillStackObject(TRI.getSpillSize(Class), TRI.getSpillAlign(Class));
    Block.clear();
    TII.storeRegToStackSlot(Block, Block.end(), Reg, false, Slot, &Class, Reg);
    TII.loadRegFromStackSlot(Block, Block.end(), Reg, Slot, &Class, Reg);
    return json::Array{TII.getName(Block.front().getOpcode()),
                       TII.getName(Block.back().getOpcode())};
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

  json::Object opcode(const MCInstrDesc &Desc, bool WithRewrites, int Number) {
    json::Array Operands;
    for (unsigned Index : seq(Desc.getNumOperands()))
      Operands.push_back(operand(Desc, Index, WithRewrites, Number));
    return json::Object{{"operands", std::move(Operands)},
                        {"implicit_defs", names(TRI, Desc.implicit_defs())},
                        {"implicit_uses", names(TRI, Desc.implicit_uses())},
                        {"terminator", Desc.isTerminator()},
                        {"barrier", Desc.isBarrier()},
                        {"call", Desc.isCall()},
                        {"variadic", Desc.isVariadic()},
                        {"rematerializable", Desc.isRematerializable()},
                        {"loads", Desc.mayLoad()},
                        {"pure", !Desc.mayStore() && !Desc.hasUnmodeledSideEffects()},
                        {"assembly", assembly(Desc)},
                        {"commuted", WithRewrites ? commuted(Desc) : json::Array()},
                        {"untied", WithRewrites ? untied(Desc) : json::Array()}};
  }

  json::Object operand(const MCInstrDesc &Desc, unsigned Index, bool WithRewrites, int Number) {
    json::Object Operand{{"def", Index < Desc.getNumDefs()},
                         {"early", Desc.getOperandConstraint(Index, MCOI::EARLY_CLOBBER) >= 0}};
    int Tie = Desc.getOperandConstraint(Index, MCOI::TIED_TO);
    if (Tie >= 0)
      Operand["tied_to"] = Tie;
    if (const TargetRegisterClass *Class = TII.getRegClass(Desc, Index)) {
      Operand["class"] = name(Class);
      // A tied use is folded together with its def.
      if (WithRewrites && Tie < 0)
        Operand["folds"] = folds(Desc, Index, Number);
    }
    return Operand;
  }

  /// A sample of an instruction that touches memory, as assembly.
  std::string assembly(const MCInstrDesc &Desc) const {
    auto IsMemory = [](const MCOperandInfo &Info) {
      return Info.OperandType == MCOI::OPERAND_MEMORY;
    };
    MCInst Inst;
    Inst.setOpcode(Desc.getOpcode());
    if (Desc.isPseudo() || none_of(Desc.operands(), IsMemory) || !Printer->getMnemonic(Inst).first)
      return "";
    for (unsigned Index : seq(Desc.getNumOperands())) {
      const TargetRegisterClass *Class = TII.getRegClass(Desc, Index);
      Inst.addOperand(Class ? MCOperand::createReg(*Class->begin()) : MCOperand::createImm(1));
    }
    std::string Text;
    raw_string_ostream Stream(Text);
    Printer->printInst(&Inst, 0, "", MF.getSubtarget(), Stream);
    return Text;
  }

  /// An instance in which untied registers differ and every number is the same.
  /// Unless `Tied`, as it is in SSA form.
  MachineInstr &sample(const MCInstrDesc &Desc, bool Tied = true, int Number = 1) {
    Block.clear();
    MachineRegisterInfo &MRI = MF.getRegInfo();
    MachineInstrBuilder Inst = BuildMI(&Block, DebugLoc(), Desc);
    for (unsigned Index : seq(Desc.getNumOperands())) {
      const TargetRegisterClass *Class = TII.getRegClass(Desc, Index);
      int Tie = Desc.getOperandConstraint(Index, MCOI::TIED_TO);
      if (!Class)
        Inst.addImm(Number);
      else if (Tie >= 0 && Tied)
        Inst.addReg(Inst.getReg(Tie));
      else if (!Class->isAllocatable())
        Inst.addReg(*Class->begin());
      else if (Index < Desc.getNumDefs())
        Inst.addDef(MRI.createVirtualRegister(Class));
      else
        Inst.addUse(MRI.createVirtualRegister(Class));
    }
    return *Inst;
  }

  /// Each way to fold an operand, at the least alignment that allows it. We ask
  /// the back end itself: its tables are private, and it makes exceptions.
  json::Array folds(const MCInstrDesc &Desc, unsigned Index, int Number) {
    json::Array Folds;
    unsigned Size = TRI.getSpillSize(*TII.getRegClass(Desc, Index));
    unsigned Previous = 0;
    for (unsigned Bytes = 1; Bytes <= LargestAlignment; Bytes *= 2) {
      int Slot = MF.getFrameInfo().CreateSpillStackObject(Size, Align(Bytes));
      MachineInstr &Inst = sample(Desc, true, Number);
      // Folding may commute the instruction.
      SmallVector<MachineOperand> Before(Inst.explicit_operands());
      MachineInstr *Folded = TII.foldMemoryOperand(Inst, Index, Slot);
      if (!Folded || Folded->getOpcode() == Previous)
        continue;
      Previous = Folded->getOpcode();
      Folds.push_back(json::Object{{"opcode", TII.getName(Previous)},
                                   {"align", Bytes},
                                   {"operands", origins(*Folded, Before)}});
    }
    return Folds;
  }

  /// What the instruction becomes for each pair of uses that may change places.
  json::Array commuted(const MCInstrDesc &Desc) {
    json::Array Forms;
    for (unsigned Second : seq(Desc.isCommutable() ? Desc.getNumOperands() : 0))
      for (unsigned First = Desc.getNumDefs(); First < Second; ++First) {
        MachineInstr &Inst = sample(Desc, false);
        SmallVector<MachineOperand> Before(Inst.explicit_operands());
        if (Before[First].isReg() && Before[Second].isReg() &&
            TII.findCommutedOpIndices(Inst, First, Second) &&
            TII.commuteInstruction(Inst, false, First, Second))
          Forms.push_back(rewrite(Inst, Before));
      }
    return Forms;
  }

  /// The three-address form, or null, of the instances whose numbers are 1, 2 and 3.
  json::Array untied(const MCInstrDesc &Desc) {
    json::Array Forms;
    // Some that have no tie are marked as convertible, and LLVM stops if asked about those.
    bool HasForm = Desc.isConvertibleTo3Addr() && !Desc.mayLoad() &&
                   Desc.getOperandConstraint(Desc.getNumDefs(), MCOI::TIED_TO) >= 0;
    for (int Number : seq(1, HasForm ? 4 : 1)) {
      MachineInstr &Inst = sample(Desc, false, Number);
      for (MachineOperand &Operand : Inst.implicit_operands())
        if (Operand.isDef())
          Operand.setIsDead();
      SmallVector<MachineOperand> Before(Inst.explicit_operands());
      MachineInstr *New = TII.convertToThreeAddress(Inst, nullptr, nullptr);
      if (!New) {
        Forms.push_back(nullptr);
        continue;
      }
      // A use may first have been copied into a wider register.
      for (const MachineInstr &Copy : Block)
        if (&Copy != New && Copy.isCopy())
          New->substituteRegister(Copy.getOperand(0).getReg(), Copy.getOperand(1).getReg(), 0, TRI);
      Forms.push_back(rewrite(*New, Before));
    }
    return Forms;
  }

  json::Object rewrite(const MachineInstr &New, ArrayRef<MachineOperand> Before) const {
    return json::Object{{"opcode", TII.getName(New.getOpcode())},
                        {"operands", origins(New, Before)}};
  }

  /// What each operand of a rewritten instruction is.
  static json::Array origins(const MachineInstr &New, ArrayRef<MachineOperand> Before) {
    json::Array Origins;
    for (const MachineOperand &Operand : New.explicit_operands()) {
      auto IsSource = [&](const MachineOperand &Old) { return Old.isIdenticalTo(Operand); };
      if (Operand.isFI())
        Origins.push_back("slot");
      else if (Operand.isImm())
        Origins.push_back(json::Object{{"number", Operand.getImm()}});
      else if (auto *Old = find_if(Before, IsSource); Old != Before.end())
        Origins.push_back(json::Object{{"operand", Old - Before.begin()}});
      else
        Origins.push_back("absent");
    }
    return Origins;
  }

  MachineFunction &MF;
  const TargetRegisterInfo &TRI;
  const TargetInstrInfo &TII;
  MachineBasicBlock &Block;
  std::unique_ptr<MCInstPrinter> Printer;
};

json::Value describeMachine(const TargetMachine &TM, StringRef Opcodes, bool OnlyOpcodes) {
  LLVMContext Context;
  Module M("probe", Context);
  M.setDataLayout(TM.createDataLayout());
  Function *F = Function::Create(FunctionType::get(Type::getVoidTy(Context), {}),
                                 Function::ExternalLinkage, "probe", M);
  MachineModuleInfo MMI(&TM);
  Questions Wanted;
  for (StringRef Line : split(Opcodes, '\n')) {
    auto [Name, Number] = Line.split(' ');
    to_integer(Number, Wanted[Name] = 1);
  }
  Machine Subject(MMI.getOrCreateMachineFunction(*F));
  return OnlyOpcodes ? Subject.opcodes(Wanted, false) : Subject.describe(Wanted);
}

/// Whether a register is a run of others, of 32 bits or more each.
bool isTuple(const TargetRegisterInfo &TRI, MCRegister Reg) {
  for (MCSubRegIndexIterator Part(Reg, &TRI); Part.isValid(); ++Part)
    if (TRI.getSubRegIdxOffset(Part.getSubRegIndex()) == 32 && !TRI.isArtificial(Part.getSubReg()))
      return true;
  return false;
}

json::Object describeFunction(const MachineFunction &MF) {
  const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
  BitVector Reserved = TRI.getReservedRegs(MF);
  // Tuples follow from their lanes, and there may be thousands.
  for (unsigned Reg : Reserved.set_bits())
    if (isTuple(TRI, Reg))
      Reserved.reset(Reg);
  SmallVector<MCPhysReg> Saved;
  for (const MCPhysReg *Reg = MF.getRegInfo().getCalleeSavedRegs(); *Reg; ++Reg)
    Saved.push_back(*Reg);
  return json::Object{{"reserved", names(TRI, Reserved.set_bits())},
                      {"callee_saved", names(TRI, Saved)},
                      {"features", features(MF.getSubtarget())}};
}

json::Value describeFunctions(const TargetMachine &TM, std::unique_ptr<MemoryBuffer> Text) {
  LLVMContext Context;
  std::unique_ptr<MIRParser> Parser = createMIRParser(std::move(Text), Context);
  std::unique_ptr<Module> M = Parser->parseIRModule();
  MachineModuleInfo MMI(&TM);
  if (!M || Parser->parseMachineFunctions(*M, MMI))
    fail("cannot read the MIR");
  json::Object Functions;
  for (const Function &F : *M)
    if (const MachineFunction *MF = MMI.getMachineFunction(F))
      Functions[F.getName().str()] = describeFunction(*MF);
  return Functions;
}

} // namespace

int main(int Count, char **Arguments) {
  if (Count != 5)
    fail("usage: probe machine|opcodes|functions TRIPLE CPU FEATURES");
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();

  Triple TheTriple(Arguments[2]);
  std::string Error;
  const Target *TheTarget = TargetRegistry::lookupTarget(TheTriple, Error);
  if (!TheTarget)
    fail(Error);
  std::unique_ptr<TargetMachine> TM(
      TheTarget->createTargetMachine(TheTriple, Arguments[3], Arguments[4], {}, Reloc::PIC_));
  StringRef CPU = Arguments[3];
  if (!CPU.empty() && !TM->getMCSubtargetInfo()->isCPUStringValid(CPU))
    fail("LLVM has no processor " + CPU);

  auto Input = MemoryBuffer::getSTDIN();
  if (!Input)
    fail(Input.getError().message());
  StringRef Question = Arguments[1];
  if (Question == "functions")
    outs() << describeFunctions(*TM, std::move(*Input));
  else
    outs() << describeMachine(*TM, (*Input)->getBuffer(), Question == "opcodes");
}
