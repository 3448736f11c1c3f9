// What the shim and the allocator say to each other. src/interface.rs has the same declarations,
// and says what they mean.

#pragma once

#include <cstddef>
#include <cstdint>

namespace regalloc::abi {

constexpr uint32_t None = UINT32_MAX;

template <typename T> struct Slice {
  const T *Items = nullptr;
  size_t Count = 0;

  const T *begin() const { return Items; }
  const T *end() const { return Items + Count; }
  const T &operator[](size_t Index) const { return Items[Index]; }
};

using Text = Slice<char>;

struct Span {
  uint32_t Start, End;
};

struct Pair {
  Text Name, Value;
};

struct Boundary {
  Text Pass;
  uint32_t Instance;
  bool IsAfter;
};

struct Plan {
  Text Error;
  Text Lacking;
  Boundary Cut, Resume;
  Slice<Pair> Flags;
  Text SaveIn;
  bool FallsBack, Reports, WantsTargetInfo;
};

struct Names {
  Slice<Text> Opcodes, Regs, Classes, SubRegs;
};

enum class OperandKind : uint8_t { NoReg, Virtual, Physical, Imm, Block, Mask, Symbol, Slot };

enum RegFlags : uint8_t {
  Def = 1,
  Implicit = 1 << 1,
  Undef = 1 << 2,
  EarlyClobber = 1 << 3,
  Dead = 1 << 4,
  Renamable = 1 << 5,
};

struct Operand {
  OperandKind Kind;
  uint8_t Flags;
  uint16_t Detail;
  uint32_t Other;
  int64_t Value;
};

enum InstFlags : uint32_t {
  Terminator = 1,
  Unique = 1 << 1,
  Bundled = 1 << 2,
  Probe = 1 << 3,
};

struct Inst {
  uint32_t Opcode, Flags;
  Span Operands, Memory;
};

enum class Place : uint8_t { Other, Constants, FixedObject, ImmutableObject };

struct Memory {
  Place Where;
  bool Stores, IsOrdered, IsMarked;
};

struct Edge {
  uint32_t Block, Weight;
};

struct Block {
  Span Insts, Edges, LiveIns;
  bool IsPad;
};

struct VirtualReg {
  uint32_t Class, Hint;
};

enum class SymbolKind : uint8_t { Other, Object, VariableObject, JumpTable };

struct Symbol {
  SymbolKind Kind;
  bool HasTargetFlags;
  uint32_t Table;
};

struct Mask {
  Text Name;
  Slice<uint32_t> Bits;
};

struct Variable {
  uint32_t Inst, Id;
  Span Bits, Scope;
};

struct Facts {
  Text Triple, Keywords, TargetInfo;
  Slice<Pair> Attributes, Fields;
  Slice<uintptr_t> Reserved;
  bool ReturnsTwice, HasTailCall;
};

struct Function {
  Text Name;
  Facts About;
  Slice<Block> Blocks;
  Slice<Inst> Insts;
  Slice<Operand> Operands;
  Slice<Memory> Accesses;
  Slice<Edge> Edges;
  Slice<uint32_t> LiveIns;
  Slice<VirtualReg> VirtualRegs;
  Slice<Symbol> Symbols;
  Slice<Mask> Masks;
  Slice<Span> JumpTables;
  Slice<uint32_t> JumpTableEntries;
  Slice<Variable> Variables;
};

enum class Action : uint8_t { Patch, Rewrite, Locate };

enum EditFlags : uint8_t {
  Repeats = 1,
  KeepsNumber = 1 << 1,
  KeepsOperation = 1 << 2,
  KeepsClaims = 1 << 3,
  LoadsSlot = 1 << 4,
  StoresSlot = 1 << 5,
};

struct Edit {
  Action What;
  uint8_t Flags;
  uint16_t SlotBytes;
  uint32_t Source, Opcode;
  Span Operands;
};

struct EditedBlock {
  uint32_t Source;
  Span Edits, Edges, LiveIns;
  bool IsRewired, IsAsmLabel;
};

struct Slot {
  Text StackId;
  uint32_t Bytes, Alignment;
};

struct Redirection {
  uint32_t Table, From, To;
};

struct Outcome {
  Text Error;
  uint32_t Culprit;
  Slice<uint32_t> Undescribed;
  Slice<EditedBlock> Blocks;
  Slice<Edit> Edits;
  Slice<Operand> Operands;
  Slice<Edge> Edges;
  Slice<uint32_t> LiveIns;
  Slice<uint32_t> Dropped;
  Slice<Slot> Slots;
  Slice<Redirection> Redirections;
  Text TargetInfo;
};

static_assert(sizeof(Plan) == 120 && sizeof(Function) == 312 && sizeof(Outcome) == 184);
static_assert(sizeof(Operand) == 16 && sizeof(Inst) == 24 && sizeof(Edit) == 20);

struct Session;

extern "C" {
void regalloc_loaded();
Session *regalloc_open(Text Triple, Plan *Result);
void regalloc_allocate(Session *, const Names *, const Function *, Outcome *Result);
void regalloc_close(Session *);
}

} // namespace regalloc::abi
