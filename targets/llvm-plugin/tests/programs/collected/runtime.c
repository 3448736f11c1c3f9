// A copying collector that finds its roots by LLVM's stack maps, and checks the located values that
// it passes. Built with -DPLAIN it does neither, which gives the output to expect.

#include "heap.h"

#include <stdlib.h>
#include <unwind.h>

#ifdef PLAIN

MANAGED struct node *allocate(void) {
  return (MANAGED struct node *)(uintptr_t)calloc(1, sizeof(struct node));
}
void safepoint(uint64_t sum, ...) { (void)sum; }
void patchpoint(uint64_t sum, ...) { (void)sum; }
static void conclude(void) {}

#else

#define REQUIRE(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), exit(1)))

#if defined __x86_64__
enum { STACK_POINTER = 7 };
#elif defined __aarch64__
enum { STACK_POINTER = 31 };
#else
enum { STACK_POINTER = 2 };
#endif

// ---- Version 3 of the format of stack maps ----

enum { IN_REGISTER = 1, DIRECT, INDIRECT, CONSTANT, PATCHPOINT_ID = 7 };

struct location {
  uint8_t kind, unused;
  uint16_t bytes, reg, padding;
  int32_t offset;
};

struct record {
  uint64_t id;
  uint32_t offset;
  uint16_t flags, count;
  struct location locations[];
};

extern const struct {
  uint32_t version, function_count, constant_count, record_count;
  struct {
    uint64_t address, frame_bytes, record_count;
  } functions[];
} __LLVM_StackMaps;

static uintptr_t aligned(uintptr_t address) { return (address + 7) & -8; }

static const struct record *following(const struct record *record) {
  const uint16_t *live_outs =
      (const uint16_t *)aligned((uintptr_t)(record->locations + record->count));
  return (const struct record *)aligned((uintptr_t)(live_outs + 2 + 2 * live_outs[1]));
}

// A statepoint is recorded at its return address, and a patchpoint at its start.
static const struct record *record_at(uintptr_t return_address) {
  const __typeof__(__LLVM_StackMaps) *maps = &__LLVM_StackMaps;
  const uint64_t *constants = (const uint64_t *)(maps->functions + maps->function_count);
  const struct record *record = (const struct record *)(constants + maps->constant_count);
  for (uint32_t i = 0; i < maps->function_count; i++)
    for (uint64_t left = maps->functions[i].record_count; left > 0; left--) {
      uintptr_t distance = return_address - (maps->functions[i].address + record->offset);
      if (record->id == PATCHPOINT_ID ? distance - 1 < 32 : distance == 0)
        return record;
      record = following(record);
    }
  return NULL;
}

static uintptr_t register_in(struct _Unwind_Context *frame, int reg) {
  return reg == STACK_POINTER ? _Unwind_GetCFA(frame) : _Unwind_GetGR(frame, reg);
}

static uintptr_t *slot_of(struct _Unwind_Context *frame, struct location at) {
  REQUIRE(at.kind == INDIRECT && at.bytes == sizeof(uintptr_t));
  return (uintptr_t *)(register_in(frame, at.reg) + at.offset);
}

static uintptr_t value_of(struct _Unwind_Context *frame, struct location at) {
  if (at.kind == CONSTANT)
    return at.offset;
  return at.kind == IN_REGISTER ? register_in(frame, at.reg) : *slot_of(frame, at);
}

// ---- The collector ----

enum { CAPACITY = 512, MOST_ROOTS = 128, FORWARDED = 1 };

static struct cell {
  uintptr_t left, right, value;
} spaces[2][CAPACITY];
static size_t current, used, moved_roots, checked_states, checked_patchpoints;

static uintptr_t forward(uintptr_t address) {
  struct cell *old = (struct cell *)address;
  if (!old)
    return 0;
  REQUIRE(address - (uintptr_t)spaces[!current] < sizeof spaces[0]);
  if (old->left != FORWARDED) {
    spaces[current][used] = *old;
    old->left = FORWARDED, old->right = (uintptr_t)&spaces[current][used++];
  }
  return old->right;
}

static void check_sum(struct _Unwind_Context *frame, const struct location *values, int count) {
  uintptr_t sum = 0;
  for (int i = 1; i < count; i++)
    sum += value_of(frame, values[i]);
  REQUIRE(sum == value_of(frame, values[0]));
}

// Roots come in pairs: the start of a node, and a pointer into it. Several may share a slot.
static void move_roots(struct _Unwind_Context *frame, const struct location *roots, int count) {
  uintptr_t moved[MOST_ROOTS];
  REQUIRE(count <= MOST_ROOTS);
  for (int i = 0; i < count; i++) {
    uintptr_t base = value_of(frame, roots[i & -2]);
    moved[i] = forward(base) + (value_of(frame, roots[i]) - base);
  }
  for (int i = 0; i < count; i++)
    if (roots[i].kind != CONSTANT)
      *slot_of(frame, roots[i]) = moved[i], moved_roots++;
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *collects) {
  const struct record *record = record_at(_Unwind_GetIP(frame));
  if (record && record->id == PATCHPOINT_ID) {
    check_sum(frame, record->locations, record->count), checked_patchpoints++;
  } else if (record && collects) {
    // The calling convention, flags and the size of the state come first.
    int state = record->locations[2].offset;
    if (state > 0)
      check_sum(frame, record->locations + 3, state), checked_states++;
    move_roots(frame, record->locations + 3 + state, record->count - 3 - state);
  }
  return _URC_NO_REASON;
}

NOINLINE void collect(void) {
  current = !current, used = 0;
  _Unwind_Backtrace(visit, spaces);
  for (struct cell *cell = spaces[current]; cell < spaces[current] + used; cell++)
    cell->left = forward(cell->left), cell->right = forward(cell->right);
  // What still points at the old nodes reads nonsense.
  memset(spaces[!current], 0xdb, sizeof spaces[0]);
  opaque(churn(used));
}

__attribute__((section(".inspect"))) void inspect(void) {
  _Unwind_Backtrace(visit, NULL);
  opaque(churn(used));
}

MANAGED struct node *allocate(void) {
  collect();
  REQUIRE(used < CAPACITY);
  spaces[current][used] = (struct cell){0};
  return (MANAGED struct node *)(uintptr_t)&spaces[current][used++];
}

static void conclude(void) {
  REQUIRE(moved_roots > 1000 && checked_states > 100 && checked_patchpoints > 100);
}

#endif

int main(void) {
  SHOW(mutate);
  conclude();
  return 0;
}
