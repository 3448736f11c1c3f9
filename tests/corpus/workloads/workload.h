// What the C workloads share: repeatable test data and a digest of results.

#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define REQUIRE(condition)                                                                         \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      fprintf(stderr, "line %d: %s does not hold\n", __LINE__, #condition);                        \
      exit(1);                                                                                     \
    }                                                                                              \
  } while (0)

static inline uint32_t random_below(uint32_t bound) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(((state >> 32) * bound) >> 32);
}

static inline unsigned long long digest(const void *data, size_t size) {
  const unsigned char *bytes = data;
  uint64_t hash = size;
  for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
    uint64_t word = 0;
    if (size - i >= sizeof word)
      memcpy(&word, bytes + i, sizeof word);
    else
      memcpy(&word, bytes + i, size - i);
    hash = (hash ^ word ^ (hash >> 29)) * 0x9e3779b97f4a7c15u;
  }
  return hash;
}

// Words from a fixed vocabulary, a few of them frequent and most of them rare.
static inline void fill_with_prose(unsigned char *out, size_t size) {
  static const char letters[] = "eeeetttaaooiinnsshrdlcumwfgypbvk";
  for (size_t i = 0; i < size;) {
    uint32_t word = random_below(1 + random_below(1 + random_below(4000)));
    uint64_t spelling = (word + 1) * 0x9e3779b97f4a7c15u;
    for (uint32_t left = 2 + word % 8; left > 0 && i < size; left--, spelling >>= 5)
      out[i++] = letters[spelling % 32];
    if (i < size)
      out[i++] = random_below(12) ? ' ' : '\n';
  }
}

// Binary records of 16 bytes, with counters, small numbers and padding.
static inline void fill_with_records(unsigned char *out, size_t size) {
  uint32_t record[4] = {0};
  for (size_t i = 0; i + sizeof record <= size; i += sizeof record) {
    record[0] += 1;
    record[1] += random_below(300);
    record[2] = 1u << random_below(6);
    memcpy(out + i, record, sizeof record);
  }
}

// Runs of one byte, and copies of what came shortly before.
static inline void fill_with_repeats(unsigned char *out, size_t size) {
  for (size_t i = 0; i < size;) {
    size_t distance = 1 + random_below(random_below(3) ? 2000 : 2);
    out[i++] = random_below(256);
    for (uint32_t left = random_below(90); left > 0 && i < size && distance <= i; left--, i++)
      out[i] = out[i - distance];
  }
}

static inline void fill_with_noise(unsigned char *out, size_t size) {
  for (size_t i = 0; i < size; i++)
    out[i] = random_below(256);
}

// Data to compress, in stretches of each kind. `size` is a multiple of the stretch.
static inline unsigned char *mixed_data(size_t size) {
  enum { STRETCH = 8192 };
  static void (*const kinds[])(unsigned char *, size_t) = {
      fill_with_prose, fill_with_prose,   fill_with_records, fill_with_prose, fill_with_repeats,
      fill_with_prose, fill_with_records, fill_with_prose,   fill_with_noise,
  };
  unsigned char *data = malloc(size);
  REQUIRE(data && size % STRETCH == 0);
  for (size_t i = 0; i < size / STRETCH; i++)
    kinds[i % COUNT(kinds)](data + i * STRETCH, STRETCH);
  return data;
}

// The contents of a file, with a zero after them.
static inline char *read_file(const char *path) {
  FILE *file = fopen(path, "rb");
  REQUIRE(file && fseek(file, 0, SEEK_END) == 0);
  size_t size = ftell(file);
  char *text = calloc(size + 1, 1);
  rewind(file);
  REQUIRE(text && fread(text, 1, size, file) == size);
  fclose(file);
  return text;
}

#endif
