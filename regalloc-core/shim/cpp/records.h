// The items of the messages' arrays. src/records.rs has the same declarations, and says what they
// mean.

#pragma once

#include <cstdint>

namespace regalloc::abi {

constexpr uint32_t None = UINT32_MAX;

struct Span {
  uint32_t Start, End;
};

enum class OperandKind : uint8_t { NoReg, Virtual, Physical, Imm, Block, Mask, Symbol, Slot };

enum RegFlags : uint8_t {
  Def = 1,
  Implicit = 1 << 1,
  Undef = 1 << 2,
  EarlyClobber = 1 << 3,
  Dead = 1 << 4,
  Renamable = 1 << 5,
  Located = 1 << 6,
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
  TailCall = 1 << 4,
  Barrier = 1 << 5,
  EndsFunclet = 1 << 6,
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
  bool IsPad, IsFunclet;
};

struct VirtualReg {
  uint32_t Class, Hint;
};

struct Part {
  uint16_t Whole, Index, Reg;
};

enum class SymbolKind : uint8_t { Other, Object, VariableObject, JumpTable };

struct Symbol {
  SymbolKind Kind;
  bool HasTargetFlags;
  uint32_t Table;
};

struct Variable {
  uint32_t Inst, Id;
  Span Bits, Scope;
};

enum class Action : uint8_t { Patch, Rewrite, Locate };

enum EditFlags : uint8_t {
  Repeats = 1,
  KeepsNumber = 1 << 1,
  KeepsOperation = 1 << 2,
  KeepsClaims = 1 << 3,
  LoadsSlot = 1 << 4,
  StoresSlot = 1 << 5,
  IsScalable = 1 << 6,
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

struct Redirection {
  uint32_t Table, From, To;
};

static_assert(sizeof(Operand) == 16 && sizeof(Inst) == 24);
static_assert(sizeof(Edit) == 20 && sizeof(EditedBlock) == 32);

} // namespace regalloc::abi
