// From the top: the program's name, the environment's and the arguments' strings, the platform, the random bytes, then
// the auxiliary vector, the environment, the arguments and their count.
#include "engine/loader/first_stack.h"

#include <asm/hwcap2.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "base/kernel.h"
#include "base/memory.h"
#include "engine/heap.h"
#include "engine/layout.h"
#include "raw/launch.h"
#include "x86/model.h"

enum { START_UP_STACK_BYTES = 24 << 10 };  // what the engine's own start-up may have written
// A moved stack gives its vectors a multiple of this, so that the arguments' strings stay put as well.
enum { VECTOR_ROOM_BYTES = 16 << 10 };

static size_t count_of(char *const *strings) {
  size_t count = 0;
  while (strings[count]) count++;
  return count;
}

static size_t bytes_of(char *const *strings) {
  size_t bytes = 0;
  for (; *strings; strings++) bytes += strlen(*strings) + 1;
  return bytes;
}

static size_t auxiliary_bytes(const Elf64_auxv_t *auxiliary) {
  size_t count = 1;
  while (auxiliary[count - 1].a_type != AT_NULL) count++;
  return count * sizeof *auxiliary;
}

enum { SCRIPT_WORDS = 2 * MAX_SCRIPTS + 1 };  // that may be put before the arguments

static size_t copy_size(char *const *strings) {
  return ALIGN_UP((count_of(strings) + 1) * sizeof(char *) + bytes_of(strings), sizeof(char *));
}

static char **copy_strings(char **copy, char *const *strings, size_t skipped_bytes) {
  size_t count = count_of(strings);
  char *text = (char *)(copy + count + 1);
  for (size_t i = 0; i < count; i++) text = stpcpy(copy[i] = text, strings[i] + skipped_bytes) + 1;
  return copy;
}

void first_stack_read(FirstStack *stack, char **arguments) {
  char **environment = arguments + count_of(arguments) + 1;
  const Elf64_auxv_t *auxiliary = (const Elf64_auxv_t *)(environment + count_of(environment) + 1);
  const char *engine_name = (const char *)getauxval(AT_EXECFN);
  size_t argument_words = SCRIPT_WORDS + copy_size(arguments) / sizeof(char *);
  char **copies = memory_zeroed(1, argument_words * sizeof(char *) + copy_size(environment));
  *stack = (FirstStack){
      .copies = copies,
      .arguments = copy_strings(copies + SCRIPT_WORDS, arguments, 0),
      .environment = copy_strings(copies + argument_words, environment + LAUNCH_VARIABLES, 1),
      .auxiliary = memcpy(memory_zeroed(1, auxiliary_bytes(auxiliary)), auxiliary, auxiliary_bytes(auxiliary)),
      .strings = (TargetAddress)(arguments[0] ? arguments[0] : environment[0]),
      .top = (TargetAddress)engine_name + strlen(engine_name) + 1,
      .vdso = getauxval(AT_SYSINFO_EHDR),
  };
  memcpy(stack->random, (const void *)getauxval(AT_RANDOM), sizeof stack->random);
  memccpy(stack->platform, (const char *)getauxval(AT_PLATFORM), 0, sizeof stack->platform - 1);
}

void first_stack_add_scripts(FirstStack *stack, const Program *program, const char *name) {
  if (!program->script_count) return;
  if (!stack->arguments[0]) stack->arguments--;
  stack->arguments[0] = (char *)name;
  for (const Script *script = program->scripts; script < program->scripts + program->script_count; script++) {
    if (script->argument) *--stack->arguments = (char *)script->argument;
    *--stack->arguments = (char *)script->interpreter;
  }
}

static char *write_strings(char *const *strings, char *text, uint64_t **pointers) {
  for (; *strings; strings++) {
    *(*pointers)++ = (uint64_t)text;
    text = stpcpy(text, *strings) + 1;
  }
  *(*pointers)++ = 0;
  return text;
}

static void set_auxiliary(Elf64_auxv_t *auxiliary, uint64_t type, uint64_t value) {
  for (; auxiliary->a_type != AT_NULL; auxiliary++)
    if (auxiliary->a_type == type) auxiliary->a_un.a_val = value;
}

void first_stack_describe_model(FirstStack *stack, CpuLevel level) {
  set_auxiliary(stack->auxiliary, AT_HWCAP, model_cpuid(level, 1, 0).edx);
  set_auxiliary(stack->auxiliary, AT_HWCAP2, HWCAP2_FSGSBASE);
  set_auxiliary(stack->auxiliary, AT_MINSIGSTKSZ, MAX(getauxval(AT_MINSIGSTKSZ), MODEL_SIGNAL_STACK_BYTES));
}

size_t first_stack_size(const FirstStack *stack) {
  size_t words = count_of(stack->arguments) + count_of(stack->environment);
  size_t names = 2 * PATH_MAX + MAX_SCRIPTS * sizeof(Script);
  return ALIGN_UP(words * sizeof(uint64_t) + bytes_of(stack->arguments) + bytes_of(stack->environment) + names +
                      2 * (size_t)VECTOR_ROOM_BYTES,
                  PAGE);
}

void first_stack_move(FirstStack *stack, TargetAddress rsp) {
  Elf64_auxv_t *kept = stack->auxiliary;
  for (const Elf64_auxv_t *each = kept; each->a_type != AT_NULL; each++) {
    uint64_t type = each->a_type;
    if (type <= AT_HWCAP2 || type == AT_EXECFN || type == AT_SYSINFO_EHDR || type == AT_MINSIGSTKSZ) *kept++ = *each;
  }
  *kept = (Elf64_auxv_t){.a_type = AT_NULL};
  if (rsp) stack->top = (stack->fixed_rsp = rsp) + 1;
}

static void describe_program(Elf64_auxv_t *auxiliary, const Program *program) {
  const ElfImage *main = &program->main;
  set_auxiliary(auxiliary, AT_PHDR, elf_image_headers_address(main));
  set_auxiliary(auxiliary, AT_PHNUM, main->header.e_phnum);
  set_auxiliary(auxiliary, AT_ENTRY, main->bias + main->header.e_entry);
  set_auxiliary(auxiliary, AT_BASE, main->interpreter[0] ? program->interpreter.bias : 0);
}

typedef struct {
  TargetAddress rsp, random, platform, strings;
} StackLayout;

static StackLayout place_below_strings(const FirstStack *stack, TargetAddress strings, size_t vector_bytes) {
  TargetAddress platform = ALIGN_DOWN(strings, 16) - sizeof stack->platform, random = platform - sizeof stack->random;
  return (StackLayout){ALIGN_DOWN(random - vector_bytes, 16), random, platform, strings};
}

static StackLayout place_in_moved_stack(const FirstStack *stack, size_t vector_bytes) {
  size_t room = ALIGN_UP(vector_bytes + sizeof stack->random + sizeof stack->platform, VECTOR_ROOM_BYTES);
  StackLayout places = place_below_strings(stack, stack->fixed_rsp + room, vector_bytes);
  places.rsp = stack->fixed_rsp;
  return places;
}

// Also clears it.
static StackLayout place_in_kernel_stack(const FirstStack *stack, size_t vector_bytes, const char *name) {
  size_t string_bytes = bytes_of(stack->arguments) + bytes_of(stack->environment) + strlen(name) + 1;
  // Where they fit, the arguments stay where the kernel already looks for them.
  TargetAddress strings = stack->strings + string_bytes <= stack->top ? stack->strings : stack->top - string_bytes;
  StackLayout places = place_below_strings(stack, strings, vector_bytes);
  TargetAddress page = ALIGN_DOWN(places.rsp, PAGE);
  KERNEL(SYS_madvise, page - START_UP_STACK_BYTES, START_UP_STACK_BYTES, MADV_DONTNEED);
  memset((void *)page, 0, stack->top - page);
  return places;
}

TargetAddress first_stack_write(const FirstStack *stack, const Program *program, const char *name) {
  size_t vector_bytes = auxiliary_bytes(stack->auxiliary);
  size_t words = 1 + count_of(stack->arguments) + 1 + count_of(stack->environment) + 1;
  size_t all_vector_bytes = vector_bytes + words * sizeof(uint64_t);
  StackLayout places = stack->fixed_rsp ? place_in_moved_stack(stack, all_vector_bytes)
                                        : place_in_kernel_stack(stack, all_vector_bytes, name);
  TargetAddress rsp = places.rsp, strings = places.strings;

  uint64_t *next = (uint64_t *)rsp;
  *next++ = count_of(stack->arguments);
  char *environment = write_strings(stack->arguments, (char *)strings, &next);
  char *name_copy = write_strings(stack->environment, environment, &next);
  Elf64_auxv_t *auxiliary = memcpy(next, stack->auxiliary, vector_bytes);
  describe_program(auxiliary, program);
  set_auxiliary(auxiliary, AT_SYSINFO_EHDR, stack->vdso);
  set_auxiliary(auxiliary, AT_EXECFN, (uint64_t)memcpy(name_copy, name, strlen(name) + 1));
  set_auxiliary(auxiliary, AT_PLATFORM,
                (uint64_t)memcpy((void *)places.platform, stack->platform, sizeof stack->platform));
  set_auxiliary(auxiliary, AT_RANDOM, (uint64_t)memcpy((void *)places.random, stack->random, sizeof stack->random));

  TargetAddress low = program->main.bias + program->main.low, high = program->main.bias + program->main.high;
  struct prctl_mm_map map = {
      .start_code = low,
      .end_code = high,
      .start_data = high,
      .end_data = high,
      .start_brk = high,
      .brk = high,
      .start_stack = rsp,
      .arg_start = strings,
      .arg_end = (uint64_t)environment,
      .env_start = (uint64_t)environment,
      .env_end = (uint64_t)name_copy,
      .auxv = (__u64 *)auxiliary,
      .auxv_size = (uint32_t)vector_bytes,
      .exe_fd = (uint32_t)-1,
  };
  KERNEL(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map);
  heap_wipe(stack->copies);
  return rsp;
}
