// Runs the JavaScript that is named on the command line.

#include "workload.h"

#include <sys/mman.h>
#include <sys/time.h>

// Its inline functions have parameters that they do not use.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wunused-parameter"
#pragma clang diagnostic ignored "-Wcast-function-type-mismatch"
#include <quickjs.h>
#pragma clang diagnostic pop

// Stands in for `gettimeofday`, from which QuickJS takes a seed.
int stopped_clock(struct timeval *time, void *zone) {
  (void)zone;
  *time = (struct timeval){0};
  return 0;
}

// QuickJS hashes the addresses of objects, so counts repeat only with a heap that is always in
// the same place. A block holds a power of two of bytes, and has the exponent before it.
#define HEAP ((char *)0x200000000)
enum { HEAP_SIZE = 64 << 20, HEADER = 16 };

static char *unused = HEAP;
static void *free_blocks[64];

static size_t *exponent_of(const void *block) { return (size_t *)block - 1; }

static size_t capacity(const void *block) { return block ? (size_t)1 << *exponent_of(block) : 0; }

static void *allocate(JSMallocState *state, size_t size) {
  size_t exponent = size <= 16 ? 4 : 64 - __builtin_clzll(size - 1);
  void *block = free_blocks[exponent];
  if (block) {
    free_blocks[exponent] = *(void **)block;
  } else {
    block = unused + HEADER;
    unused += HEADER + ((size_t)1 << exponent);
    REQUIRE(unused <= HEAP + HEAP_SIZE);
    *exponent_of(block) = exponent;
  }
  state->malloc_size += capacity(block); // This paces the collector.
  return block;
}

static void release(JSMallocState *state, void *block) {
  if (!block)
    return;
  state->malloc_size -= capacity(block);
  *(void **)block = free_blocks[*exponent_of(block)];
  free_blocks[*exponent_of(block)] = block;
}

static void *resize(JSMallocState *state, void *block, size_t size) {
  if (size && size <= capacity(block))
    return block;
  void *larger = size ? allocate(state, size) : NULL;
  if (larger && block)
    memcpy(larger, block, capacity(block));
  release(state, block);
  return larger;
}

// `report(name, result)` prints a digest of the result as a string.
static JSValue report(JSContext *js, JSValueConst self, int argc, JSValueConst *argv) {
  (void)self;
  REQUIRE(argc == 2);
  size_t size;
  const char *name = JS_ToCString(js, argv[0]), *result = JS_ToCStringLen(js, &size, argv[1]);
  REQUIRE(name && result);
  printf("%s: %zu %016llx\n", name, size, digest(result, size));
  JS_FreeCString(js, name);
  JS_FreeCString(js, result);
  return JS_UNDEFINED;
}

int main(int argc, char **argv) {
  static const JSMallocFunctions heap = {allocate, release, resize, capacity};
  REQUIRE(argc == 2);
  REQUIRE(mmap(HEAP, HEAP_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
          HEAP);
  JSRuntime *runtime = JS_NewRuntime2(&heap, NULL);
  // Frames differ in size from one register allocator to the next.
  JS_SetMaxStackSize(runtime, 4 << 20);
  JSContext *js = JS_NewContext(runtime);
  JSValue global = JS_GetGlobalObject(js);
  JS_SetPropertyStr(js, global, "report", JS_NewCFunction(js, report, "report", 2));
  JS_FreeValue(js, global);
  char *script = read_file(argv[1]);
  JSValue result = JS_Eval(js, script, strlen(script), "script", JS_EVAL_TYPE_GLOBAL);
  if (JS_IsException(result)) {
    fprintf(stderr, "%s\n", JS_ToCString(js, JS_GetException(js)));
    return 1;
  }
  JS_FreeValue(js, result);
  JS_FreeContext(js);
  JS_FreeRuntime(runtime);
  free(script);
  return 0;
}
