// Keeps more values of each type live than any machine has registers for, across calls and stores,
// and puts them through every operation. Each line that it prints starts with a function's name.

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
#define UNROLLED _Pragma("clang loop unroll(full)")

enum { COUNT = 36, ROUNDS = 5 };

typedef uint32_t words __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(16)));

uint64_t hash;
uint32_t changing[COUNT];
volatile uint32_t one = 1;

// Takes in a result, changes memory, and overwrites the registers that a call may.
NOINLINE void note(const void *bytes, size_t count) {
  for (size_t i = 0; i < count; i++)
    hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3u;
  for (int i = 0; i < COUNT; i++)
    changing[i] += hash >> i;
}

NOINLINE uint64_t fresh(void) { return hash = hash * 6364136223846793005u + 1442695040888963407u; }

// `a` is combined with its neighbours `b` and `c`, and `k` differs for each.
#define TEST(name, type, first, ...)                                                               \
  NOINLINE void name(void) {                                                                       \
    type v[COUNT], a, b, c;                                                                        \
    UNROLLED for (int k = 0; k < COUNT; k++) v[k] = first;                                         \
    for (uint32_t round = 0; round < ROUNDS; round += one) {                                       \
      UNROLLED for (int k = 0; k < COUNT; k++) {                                                   \
        a = v[k], b = v[(k + 7) % COUNT], c = v[(k + 19) % COUNT];                                 \
        v[k] = __VA_ARGS__;                                                                        \
      }                                                                                            \
      type result = v[3];                                                                          \
      note(&result, sizeof result);                                                                \
    }                                                                                              \
    UNROLLED for (int k = 0; k < COUNT; k++) {                                                     \
      type result = v[k];                                                                          \
      note(&result, sizeof result);                                                                \
    }                                                                                              \
    printf("%s %016llx\n", #name, (unsigned long long)hash);                                       \
  }

#define PICK(a, b, c, d) (k % 4 == 0 ? (a) : k % 4 == 1 ? (b) : k % 4 == 2 ? (c) : (d))

#define INTEGER_TESTS(each, bits)                                                                  \
  each(sums##bits, uint##bits##_t, fresh() >> 9, PICK(a + b, b - a, a * 1u * c + 1, -a ^ b));      \
  each(logic##bits, uint##bits##_t, fresh() >> 9, PICK(a ^ b, (a & b) + c, (a | c) - b, ~a + c));  \
  each(shifts##bits, uint##bits##_t, fresh() >> 9,                                                 \
       b ^ PICK(a << (c & 7), a >> (c & 7), (int##bits##_t)a >> 3, a / (c | 1)));                  \
  each(                                                                                            \
      choices##bits, uint##bits##_t, fresh() >> 9,                                                 \
      a + PICK((a < b) ? b : c, (int##bits##_t)b > (int##bits##_t)c, a == 0, b % 10 > 4 ? 7 : c)); \
  each(parts##bits, uint##bits##_t, fresh() >> 9,                                                  \
       a + c + PICK((uint8_t)b, (uint64_t)(int8_t)b, (uint16_t)b, (uint64_t)(int32_t)b));          \
  each(constants##bits, uint##bits##_t, k % 5 ? fresh() >> 9 : k % 2 - 1ull,                       \
       c ^ (a * 1u * PICK(0x9e3779b97f4a7c15u, 0x12345u, 0x70001u, 77u) + (b & 1 ? 0xff00 : 5)))

// Small whole numbers are exact, even where a register is more precise than a slot.
#define WHOLE(real) ((int32_t)(real) & 1023)
#define WHOLES(reals) __builtin_convertvector(__builtin_convertvector(reals, words) & 1023, floats)

#define REAL_TESTS(each, type)                                                                     \
  each(sums_##type, type, fresh() >> 54,                                                           \
       k % 8 ? WHOLE(PICK(a + b, b - c, a * (type)2.375, a / (c + 1) + b)) : b);                   \
  each(choices_##type, type, fresh() >> 54,                                                        \
       PICK(a < b ? c : 0, a + (int16_t)(b > c), -a + (type)1.5, (float)a + (double)c))

// The loads must not be repeated behind the call that changes what they read.
#define TESTS(each)                                                                                \
  INTEGER_TESTS(each, 8);                                                                          \
  INTEGER_TESTS(each, 16);                                                                         \
  INTEGER_TESTS(each, 32);                                                                         \
  INTEGER_TESTS(each, 64);                                                                         \
  REAL_TESTS(each, float);                                                                         \
  REAL_TESTS(each, double);                                                                        \
  each(loads, uint32_t, changing[k], k % 4 ? a : a + b + c + changing[k]);                         \
  each(addresses, uint32_t, fresh() >> 9, a + changing[b % COUNT] + (changing[k] ^= c));           \
  each(vectors, words, ((words){fresh(), 1, 2, 3}), PICK(a + b, a * c, (a ^ b) >> 1, c - a + 9));  \
  each(real_vectors, floats, ((floats){fresh() >> 54, 1, 2, 3}), k % 2 ? WHOLES(a + b) : c * 2)

// Each constant is wanted before and after calls, and is cheaper to make again than to keep.
#define REPEATED(name, type, ...)                                                                  \
  NOINLINE void take_##name(type value) { note(&value, sizeof value); }                            \
  NOINLINE void name(void) {                                                                       \
    const type constants[] = {__VA_ARGS__};                                                        \
    enum { LENGTH = sizeof constants / sizeof *constants };                                        \
    UNROLLED for (int k = 0; k < 2 * LENGTH; k++) take_##name(constants[k % LENGTH]);              \
    printf("%s %016llx\n", #name, (unsigned long long)hash);                                       \
  }

#define NUMBERS                                                                                    \
  0, 1, -1, 77, -300, 0x7fff, 0xfffe, 0x10000, 0x12340000, 0xff00ff, 0x12345678, -70001

#define CONSTANTS(each)                                                                            \
  each(repeats16, int16_t, 0, 1, -1, 77, -300, 0x7fff, 0x1200, 255, 9, 10, 11, 12);                \
  each(repeats32, int32_t, NUMBERS);                                                               \
  each(repeats64, int64_t, NUMBERS, 0x87654321, 1ll << 32, 0x1234ll << 48, 0x12345678ll << 32,     \
       0x123456789abcdef);                                                                         \
  each(repeats_float, float, 0, 1, -2, 0.5, 0.1f, 1e9, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14);   \
  each(repeats_double, double, 0, 1, -2, 0.5, 0.1, 1e9, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14);  \
  each(repeats_vector, words, {0}, {-1, -1, -1, -1}, {1, 1, 1, 1}, {1, 2, 3, 4}, {9, 9, 9, 9})

#define CALL(name, ...) name()

TESTS(TEST);
CONSTANTS(REPEATED);

int main(void) {
  TESTS(CALL);
  CONSTANTS(CALL);
  return 0;
}
