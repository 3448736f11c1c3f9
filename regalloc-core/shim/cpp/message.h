// The messages to and from the allocator. src/message.rs has their form, and src/requests.rs says
// what each field means.

#pragma once

#include "records.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/MathExtras.h>

#include <cstring>
#include <string>
#include <vector>

namespace regalloc {

using namespace llvm;

namespace abi {

struct Words {
  const uint64_t *Start;
  size_t Count;
};

struct Allocator;

// A plug-in has these in Rust, and `compile` in remote.cpp.
extern "C" {
void regalloc_loaded();
Allocator *regalloc_open();
/// The answer lasts until the next call.
Words regalloc_ask(Allocator *, Words Request);
void regalloc_close(Allocator *);
}

} // namespace abi

enum class RequestKind : uint8_t { Open, Names, Registers, Allocate };

class Request {
public:
  explicit Request(RequestKind Kind) { one(Kind); }

  template <typename Array> void array(const Array &Items) {
    size_t Bytes = Items.size() * sizeof(*Items.data()), Start = Words.size() + 1;
    Words.push_back(Bytes);
    Words.resize(Start + divideCeil(Bytes, sizeof(uint64_t)));
    if (Bytes != 0)
      std::memcpy(&Words[Start], Items.data(), Bytes);
  }

  template <typename T> void one(T Item) { array(ArrayRef(Item)); }

  template <typename First, typename Second>
  void list(const std::vector<std::pair<First, Second>> &Items) {
    one<uint32_t>(Items.size());
    for (const auto &Item : Items) {
      array(Item.first);
      array(Item.second);
    }
  }

  abi::Words words() const { return {Words.data(), Words.size()}; }

private:
  std::vector<uint64_t> Words;
};

/// The rest of an answer.
class Answer {
public:
  explicit Answer(abi::Words Words) : Next(Words.Start) {}

  template <typename T> ArrayRef<T> array() {
    size_t Bytes = *Next++;
    ArrayRef Items(reinterpret_cast<const T *>(Next), Bytes / sizeof(T));
    Next += divideCeil(Bytes, sizeof(uint64_t));
    return Items;
  }

  template <typename T> T one() { return array<T>().front(); }

  StringRef text() {
    ArrayRef<char> Text = array<char>();
    return {Text.data(), Text.size()};
  }

  template <typename T> std::vector<T> list() {
    std::vector<T> Items;
    for (auto Count = one<uint32_t>(); Count != 0; --Count)
      Items.push_back(T{*this});
    return Items;
  }

private:
  const uint64_t *Next;
};

// Each of these reads its fields from `From` in the order in which they are declared.

struct Boundary {
  Answer &From;
  std::string Pass = From.text().str();
  uint32_t Instance = From.one<uint32_t>();
  bool IsAfter = From.one<bool>();
};

struct Flag {
  Answer &From;
  std::string Name = From.text().str(), Value = From.text().str();
};

struct Plan {
  Answer From;
  std::string Error = From.text().str(), Lacking = From.text().str();
  Boundary Cut{From}, Resume{From}, IntervalStart{From}, IntervalEnd{From};
  std::vector<Flag> Flags = From.list<Flag>();
  std::string SaveIn = From.text().str(), Version = From.text().str();
  bool FallsBack = From.one<bool>(), Insists = From.one<bool>(), Reports = From.one<bool>(),
       WantsTargetInfo = From.one<bool>(), WantsTexts = From.one<bool>();
};

struct Slot {
  Answer &From;
  StringRef StackId = From.text();
  uint32_t Bytes = From.one<uint32_t>(), Alignment = From.one<uint32_t>();
};

struct Outcome {
  Answer From;
  StringRef Error = From.text();
  uint32_t Culprit = From.one<uint32_t>();
  bool IsFault = From.one<bool>(), IsCrowded = From.one<bool>(), WantsRegisters = From.one<bool>(),
       IsHalfDone = From.one<bool>();
  ArrayRef<abi::EditedBlock> Blocks = From.array<abi::EditedBlock>();
  ArrayRef<abi::Edit> Edits = From.array<abi::Edit>();
  ArrayRef<abi::Operand> Operands = From.array<abi::Operand>();
  ArrayRef<abi::Edge> Edges = From.array<abi::Edge>();
  ArrayRef<uint32_t> LiveIns = From.array<uint32_t>(), Dropped = From.array<uint32_t>();
  std::vector<Slot> Slots = From.list<Slot>();
  ArrayRef<abi::Redirection> Redirections = From.array<abi::Redirection>();
  StringRef TargetInfo = From.text();
};

} // namespace regalloc
