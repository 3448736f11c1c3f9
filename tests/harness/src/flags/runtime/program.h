// What the generated programs share with the driver. It includes nothing, to compile quickly.
#pragma once

typedef unsigned char u8;
typedef unsigned u32;
typedef unsigned long u64;
typedef unsigned __int128 u128;
typedef float f32;
typedef double f64;
typedef u32 u32x4 __attribute__((vector_size(16)));
typedef u64 u64x4 __attribute__((vector_size(32)));

// A program's input and output. Floats are kept apart so that none is a NaN, whose bits may vary.
typedef volatile struct {
  union {
    u8 u8s[1024];
    u32 u32s[256];
    u64 u64s[128];
    u128 u128s[64];
    u32x4 u32x4s[64];
    u64x4 u64x4s[32];
  };
  f32 f32s[64];
  f64 f64s[64];
} Cells;

typedef struct {
  u64 seed;
  void *entry;
  u64 is_streaming;
} Program;

// The linker gathers these into the driver's list.
#define PROGRAM(seed, entry, is_streaming)                                                         \
  __attribute__((used, section("programs"))) Program program_##seed = {seed, entry, is_streaming}

// The reference does without what changes no result, and so without LLVM's own bugs in it.
#ifdef REFERENCE
#define CONVENTION(name)
#define MUSTTAIL
#else
#define CONVENTION(name) __attribute__((name))
#define MUSTTAIL __attribute__((musttail))
#endif

#define LIKELY(condition) __builtin_expect(condition, 1)
#define UNLIKELY(condition) __builtin_expect(condition, 0)
#define ESCAPE(address) __asm__ volatile("" : : "r"(address) : "memory")

// Room for the `jmp_buf` of any target.
typedef void *JumpBuffer[64];
__attribute__((returns_twice)) int _setjmp(void *);
__attribute__((noreturn)) void _longjmp(void *, int);
