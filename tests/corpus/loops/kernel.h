// What the kernels share. Only functions named hot_<kernel> or hot_<kernel>_* are counted.
#ifndef KERNEL_H
#define KERNEL_H

#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t i32;
typedef int64_t i64;
typedef unsigned __int128 u128;
typedef float f32x4 __attribute__((vector_size(16)));

#define HOT __attribute__((noinline))
// A helper that stays a real call and is not counted.
#define RUNTIME __attribute__((noinline))
#define UNLIKELY(x) __builtin_expect(!!(x), 0)
#define MUSTTAIL __attribute__((musttail))
#if defined(__x86_64__) || defined(__aarch64__)
#define PRESERVE_NONE __attribute__((preserve_none))
#else
#define PRESERVE_NONE
#endif

// Loops over 0 <= i < n: left to the optimiser, fully unrolled, or kept as written.
#define FOR(i, n) for (long i = 0; i < (n); i++)
#define UNROLLED(i, n) _Pragma("clang loop unroll(full)") FOR(i, n)
#define ROLLED(i, n) _Pragma("clang loop unroll(disable) vectorize(disable)") FOR(i, n)
#define LENGTH(array) ((long)(sizeof(array) / sizeof *(array)))

static inline u32 rotl32(u32 x, int n) { return __builtin_rotateleft32(x, n); }
static inline u32 rotr32(u32 x, int n) { return __builtin_rotateright32(x, n); }
static inline u64 rotl64(u64 x, int n) { return __builtin_rotateleft64(x, n); }
static inline u64 rotr64(u64 x, int n) { return __builtin_rotateright64(x, n); }

// SplitMix64. The state is reset before each kernel, so no kernel's data depend on another's.
extern u64 random_state;
static inline u64 random_word(void) {
  u64 x = random_state += 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

// A multiple of 1/1024 in [-1, 1).
static inline float random_real(void) { return ((int)(random_word() % 2048) - 1024) / 1024.0f; }

static inline f32x4 random_vector(void) {
  f32x4 v = {0};
  FOR(i, 4) v[i] = random_real();
  return v;
}

// Sets each element of an array to a fresh evaluation of `value`.
#define FILL(array, value) FOR(index_, LENGTH(array))(array)[index_] = (value)

static inline u64 mix(u64 sum, u64 value) { return (rotl64(sum, 23) ^ value) * 0x100000001b3 + 1; }

static inline u64 mix_bytes(u64 sum, const void *data, long size) {
  ROLLED(i, size) sum = mix(sum, ((const u8 *)data)[i]);
  return sum;
}

#define CHECKSUM(object) mix_bytes(0, &(object), sizeof(object))

struct kernel {
  const char *name;
  u64 (*run)(void);
  struct kernel *next;
};

void register_kernel(struct kernel *kernel);

// KERNEL(name) { ...; return checksum; } defines a kernel's set-up function and registers it.
#define KERNEL(name)                                                                               \
  static u64 run_##name(void);                                                                     \
  __attribute__((constructor)) static void register_##name(void) {                                 \
    static struct kernel entry = {#name, run_##name, NULL};                                        \
    register_kernel(&entry);                                                                       \
  }                                                                                                \
  static u64 run_##name(void)

#endif
