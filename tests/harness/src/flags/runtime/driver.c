// Runs each program that is linked with it in a process of its own, and prints a line for each: its
// seed, and then a hash of all that it computed or the way that it died.
#include "program.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// Each round has other input, and so takes other paths.
enum { ROUNDS = 48, CPU_SECONDS = 2 };

#define COUNT(array) (sizeof(array) / sizeof *(array))

extern Program __start_programs[], __stop_programs[];

// All that `-fsanitize=safe-stack` and `-fsanitize=shadow-call-stack` need of a runtime.
__thread void *__safestack_unsafe_stack_ptr;
static _Alignas(64) u8 unsafe_stack[1 << 24];
static u64 shadow_stack[64];

// Calls `entry` with the shadow stack in its register, and in streaming mode if that is asked for.
u64 enter(Cells *, void *entry, u64 *shadow_stack, u64 is_streaming);

#if defined __x86_64__
// For `-mstack-protector-guard=global`. On the other targets the C library has one.
u64 __stack_chk_guard = 0x5ca1ab1e0ddba11;

// The thunk is for `-mfunction-return=thunk-extern`.
__asm__(".text\n"
        "enter: jmp *%rsi\n"
        ".globl __x86_return_thunk\n"
        "__x86_return_thunk: ret");
#elif defined __riscv
__asm__(".text\n"
        "enter: mv gp, a2\n"
        "  jr a1");
#else
// A change of mode clears the vector registers.
__asm__(".text\n"
        ".arch_extension sme\n"
        "enter: mov x18, x2\n"
        "  cbnz x3, 1f\n"
        "  br x1\n"
        "1: stp x29, x30, [sp, -16]!\n"
        "  .irp n, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "  str d\\n, [sp, -16]!\n"
        "  .endr\n"
        "  smstart sm\n"
        "  blr x1\n"
        "  smstop sm\n"
        "  .irp n, 15, 14, 13, 12, 11, 10, 9, 8\n"
        "  ldr d\\n, [sp], 16\n"
        "  .endr\n"
        "  ldp x29, x30, [sp], 16\n"
        "  ret");
#endif

static u64 mix(u64 hash, u64 word) {
  hash = (hash + word + 1) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

static void fill(Cells *cells, u64 random) {
  for (u64 i = 0; i < COUNT(cells->u64s); i++)
    cells->u64s[i] = random = mix(random, i);
  for (u64 i = 0; i < COUNT(cells->f64s); i++) {
    cells->f32s[i] = (short)cells->u64s[i];
    cells->f64s[i] = (int)cells->u64s[i];
  }
}

static u64 run(const Program *program) {
  static union {
    Cells cells;
    u64 words[sizeof(Cells) / sizeof(u64)];
  } memory;
  u64 hash = 0;
  for (u64 round = 0; round < ROUNDS; round++) {
    fill(&memory.cells, mix(program->seed, round));
    __safestack_unsafe_stack_ptr = unsafe_stack + sizeof unsafe_stack;
    hash = mix(hash, enter(&memory.cells, program->entry, shadow_stack, program->is_streaming));
    for (u64 i = 0; i < COUNT(memory.words); i++)
      hash = mix(hash, memory.words[i]);
  }
  return hash;
}

int main(void) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  for (const Program *program = __start_programs; program < __stop_programs; program++) {
    if (fork() == 0) {
      setrlimit(RLIMIT_CPU, &(struct rlimit){CPU_SECONDS, CPU_SECONDS});
      dprintf(STDOUT_FILENO, "%lu hash %016lx\n", program->seed, run(program));
      _exit(0);
    }
    int status;
    if (wait(&status) < 0)
      return 1;
    if (WIFSIGNALED(status))
      dprintf(STDOUT_FILENO, "%lu signal %d\n", program->seed, WTERMSIG(status));
    else if (status != 0)
      dprintf(STDOUT_FILENO, "%lu exit %d\n", program->seed, WEXITSTATUS(status));
  }
}
