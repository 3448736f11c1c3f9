// The shim's parts. `pipeline.cpp` puts the pass of `pass.cpp` into LLVM's pipeline. For each
// function, that makes a Snapshot, shows it to the allocator, and applies the outcome.

#pragma once

#include "message.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/CodeGen/MIRParser/MIParser.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/IR/Function.h>
#include <llvm/Support/StringSaver.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace llvm {
class LexicalScopes;
class Pass;
} // namespace llvm

namespace regalloc {

template <typename T> ArrayRef<T> part(ArrayRef<T> Items, abi::Span Span) {
  return Items.slice(Span.Start, Span.End - Span.Start);
}

/// From `Start` to the end of `Items`.
template <typename T> abi::Span since(size_t Start, const std::vector<T> &Items) {
  return {static_cast<uint32_t>(Start), static_cast<uint32_t>(Items.size())};
}

using Pairs = std::vector<std::pair<StringRef, StringRef>>;

/// Those of our options that the command line has, without the start that their names share.
Pairs givenOptions();

/// The names of a target's things, in the order of their numbers.
Request namesOf(const TargetSubtargetInfo &Target);
/// The members of its classes, and the parts of its registers.
Request registersOf(const TargetRegisterInfo &TRI);

/// Takes the functions that we have allocated past LLVM's allocator.
class Bypass {
public:
  /// The pass that follows the last one to be skipped, or the last of the first round.
  Pass *createEnd(bool OfFirstRound);
  void enter(Function &F, Pass &Ours, bool KeepsGraph);

  /// The function which is on its way has had only its first round.
  bool IsHalfDone = false;

private:
  class End;

  bool HasEnd = false, HasFirstEnd = false;
  /// That of the function which is on its way.
  std::optional<GlobalValue::LinkageTypes> Linkage;
  /// The analyses that its allocation has not outdated.
  SmallVector<Pass *> Valid;
};

/// Tells the analyses that are kept at a pass that a function has changed.
void refreshAnalyses(Function &F, Pass &Here);

/// Who allocated the functions of a module.
class Ledger {
public:
  void noteAllocated(MachineFunction &MF, StringRef Version);
  void noteLeft(MachineFunction &MF, StringRef Version, StringRef Cause);
  /// Why functions were left to LLVM, or empty.
  std::string causes() const;
  /// The module's one line.
  void print(const Module &M, size_t Functions, StringRef Why) const;

private:
  struct Group {
    unsigned Count = 0;
    std::string First;
  };

  unsigned Allocated = 0;
  /// By cause.
  MapVector<std::string, Group, std::map<std::string, unsigned>> Left;
};

/// What the passes of one pipeline share.
class Session {
  std::unique_ptr<abi::Allocator, decltype(&abi::regalloc_close)> Allocator{abi::regalloc_open(),
                                                                            abi::regalloc_close};

  Answer open(StringRef Triple) {
    Request Opening(RequestKind::Open);
    Opening.array(Triple);
    Opening.list(givenOptions());
    return ask(Opening);
  }

public:
  explicit Session(StringRef Triple) : Plan{open(Triple)} {}

  Answer ask(const Request &Question) {
    return Answer(abi::regalloc_ask(Allocator.get(), Question.words()));
  }

  regalloc::Plan Plan;
  regalloc::Bypass Bypass;
  regalloc::Ledger Ledger;
  unsigned Seen = 0;
  /// Our pass is not where it must be, and does nothing.
  bool IsMisplaced = false;
};

Pass *createAllocation(Session &Shared, bool IsSecondRound);

/// Whether a stack map, a patchpoint or a statepoint only records where this register is.
bool isLocated(const MachineOperand &MO);
/// Puts slots in place of some such operands, each given by its position and in their order.
void locateInSlots(MachineInstr &MI, ArrayRef<std::pair<unsigned, int>> Slots);

/// Makes each patchpoint write the register of the return address. LLVM forgets to on some
/// machines, where its mask claims to keep that. Returns whether there may have been such.
bool markReturnAddresses(MachineFunction &MF);

/// Gives each tail call its register, where only one will do. Returns whether there was such.
bool settleTailCalls(MachineFunction &MF);

/// Removes what may have kept a function from being allocated. Returns whether there was any.
bool repair(MachineFunction &MF);

/// Reports the spills, reloads and copies of an allocated function, if the user asks for that.
void remark(MachineFunction &MF);

/// A function's attributes and header, and the target's own record of it.
class FactFinder {
public:
  void describe(const MachineFunction &MF, uint64_t LargestCallFrame, bool WithTargetInfo,
                Request &Out);
  /// Has the target read its record from `Yaml`. Returns an error message, or an empty one.
  std::string amend(MachineFunction &MF, StringRef Yaml);

private:
  void addAttributes(const MachineFunction &MF);
  void addFrame(const MachineFunction &MF, uint64_t LargestCallFrame);
  void addTargetInfo(const MachineFunction &MF);
  StringRef keywords(const Function &F);

  BumpPtrAllocator Arena;
  StringSaver Saver{Arena};
  Pairs Attributes, Fields;
  std::string TargetInfo;
  std::map<CallingConv::ID, std::string> Conventions;
  std::unique_ptr<PerTargetMIParsingState> Parsing;
};

/// A function as flat arrays, and the way back from their positions to LLVM's objects.
class Snapshot {
public:
  /// Changes nothing that another allocator would notice.
  void take(MachineFunction &MF, Request &Out);
  /// Deletes what `take` made, if no outcome is to be applied.
  void discard();

  MachineFunction *MF = nullptr;
  /// The most stack that the arguments of a call take.
  uint64_t LargestCallFrame = 0;
  std::vector<MachineBasicBlock *> SourceBlocks;
  /// The debug instructions that only ask where a value is are in no block.
  std::vector<MachineInstr *> SourceInsts;
  std::vector<MachineOperand> SourceSymbols;
  std::vector<const uint32_t *> SourceMasks;
  /// The numbered result that each probe is about.
  DenseMap<const MachineInstr *, MachineFunction::DebugInstrOperandPair> Probed;

private:
  void clear();
  void addBlock(MachineBasicBlock &MBB);
  void addInst(MachineInstr &MI);
  abi::Operand operand(MachineInstr &MI, unsigned Position);
  uint32_t symbol(const MachineOperand &MO);
  uint32_t mask(const MachineInstr &MI, const uint32_t *Bits);
  void addDeclarations();

  // These are in debug.cpp.
  void findDebugReferences();
  void addDebugInst(MachineInstr &MI, uint32_t Flags);
  MachineInstr &addQuestion(Register Reg, unsigned SubReg, unsigned Number, uint32_t Flags);
  void addPhiQuestions(const MachineBasicBlock &MBB);
  void addProbes(const MachineInstr &MI);
  void addVariables();
  abi::Span scopeOf(LexicalScopes &Scopes, const MachineInstr &MI) const;

  /// Indexed by the numbers of blocks.
  std::vector<uint32_t> Positions;
  DenseMap<MachineOperand, uint32_t> SymbolPositions;
  DenseSet<MachineFunction::DebugInstrOperandPair> Referenced;
  /// The numbers of the phis that debug information refers to, by the numbers of their blocks.
  std::vector<std::pair<int, unsigned>> Phis;

  std::vector<abi::Block> Blocks;
  std::vector<abi::Inst> Insts;
  std::vector<abi::Operand> Operands;
  std::vector<abi::Memory> Accesses;
  std::vector<abi::Edge> Edges;
  std::vector<uint32_t> LiveIns, JumpTableEntries;
  std::vector<abi::VirtualReg> VirtualRegs;
  std::vector<abi::Symbol> Symbols;
  std::vector<std::pair<StringRef, ArrayRef<uint32_t>>> Masks;
  std::vector<abi::Span> JumpTables;
  std::vector<abi::Variable> Variables;
};

void describeTexts(const Snapshot &Source, Request &Out);

/// Makes the function of `Source` into the allocated one. Returns whether its graph has changed.
bool apply(const Snapshot &Source, const Outcome &Edits);

/// Puts locations in place of a debug instruction's registers. `Slots` are frame indices. Returns
/// false if the instruction then says nothing, and must go.
bool locate(const Snapshot &Source, MachineInstr &MI, ArrayRef<abi::Operand> Locations,
            ArrayRef<int> Slots);

} // namespace regalloc
