// Opcodes: their operands, and the other forms that the back end gives them.

#pragma once

#include "subject.h"

#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/TargetRegistry.h>

/// How much is asked about an opcode. Each adds to the one before.
enum class Depth { Operands, Rewrites, Assembly };

class Opcodes : Subject {
public:
  explicit Opcodes(MachineFunction &MF) : Subject(MF) {
    // Where there is a second dialect, it may spell out the widths of accesses, as Intel's does.
    const TargetMachine &TM = MF.getTarget();
    for (unsigned Dialect : {1, 0})
      if (!Printer)
        Printer.reset(TM.getTarget().createMCInstPrinter(TM.getTargetTriple(), Dialect,
                                                         *TM.getMCAsmInfo(), TII, TRI));
  }

  json::Object describe(const Questions &Wanted, Depth Asked) {
    std::vector<std::pair<unsigned, int>> Chosen;
    for (unsigned Opcode : seq(TII.getNumOpcodes()))
      if (Wanted.contains("*") || Wanted.contains(TII.getName(Opcode)))
        Chosen.emplace_back(Opcode, Wanted.lookup(TII.getName(Opcode)));
    json::Object Answers;
    add(Chosen, Asked, Answers);
    return Answers;
  }

private:
  static constexpr unsigned LargestAlignment = 64;

  /// Halves the questions until those that crash are found, and asks less about those.
  void add(ArrayRef<std::pair<unsigned, int>> Chosen, Depth Asked, json::Object &Answers) {
    auto Ask = [&] {
      json::Object Some;
      for (auto [Opcode, Number] : Chosen)
        Some[TII.getName(Opcode)] = opcode(TII.get(Opcode), Asked, Number);
      return Some;
    };
    if (Asked == Depth::Operands) {
      for (auto &[Name, Answer] : Ask())
        Answers[Name] = std::move(Answer);
    } else if (std::optional<json::Value> Some = isolated(Ask)) {
      for (auto &[Name, Answer] : *Some->getAsObject())
        Answers[Name] = std::move(Answer);
    } else if (Chosen.size() > 1) {
      add(Chosen.take_front(Chosen.size() / 2), Asked, Answers);
      add(Chosen.drop_front(Chosen.size() / 2), Asked, Answers);
    } else if (Asked == Depth::Assembly) {
      add(Chosen, Depth::Rewrites, Answers);
    } else {
      add(Chosen, Depth::Operands, Answers);
      (*Answers.getObject(TII.getName(Chosen[0].first)))["crashed"] = true;
    }
  }

  /// A predicate is a condition and then the register that has the flags.
  static bool isFlagsOfPredicate(const MCInstrDesc &Desc, unsigned Index) {
    return Index > 0 && Desc.operands()[Index].isPredicate() &&
           Desc.operands()[Index - 1].isPredicate();
  }

  json::Object opcode(const MCInstrDesc &Desc, Depth Asked, int Number) {
    bool WithRewrites = Asked >= Depth::Rewrites;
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
                        {"stores", Desc.mayStore()},
                        {"returns", Desc.isReturn()},
                        {"cheap", Desc.isAsCheapAsAMove() || Desc.isMoveImmediate()},
                        {"unique", Desc.isNotDuplicable()},
                        {"generic", !isTargetSpecificOpcode(Desc.getOpcode())},
                        {"assembly", Asked == Depth::Assembly ? assembly(Desc) : ""},
                        {"commuted", WithRewrites ? commuted(Desc) : json::Array()},
                        {"untied", WithRewrites ? untied(Desc) : json::Array()}};
  }

  json::Object operand(const MCInstrDesc &Desc, unsigned Index, bool WithRewrites, int Number) {
    const MCOperandInfo &Info = Desc.operands()[Index];
    json::Object Operand{{"def", Index < Desc.getNumDefs() || Info.isOptionalDef()},
                         {"optional", Info.isOptionalDef()},
                         {"predicate", Info.isPredicate()},
                         {"immediate", Info.OperandType == MCOI::OPERAND_IMMEDIATE},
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
      if (Desc.operands()[Index].isOptionalDef() || (!Class && isFlagsOfPredicate(Desc, Index)))
        Inst.addReg(Register());
      else if (!Class)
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

  std::unique_ptr<MCInstPrinter> Printer;
};
