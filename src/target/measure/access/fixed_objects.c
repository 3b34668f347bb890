// Asks `record` for a file's variables as its code is mapped, and works out where stacks end.
#include "measure/access/fixed_objects.h"

#include <elf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/kernel.h"
#include "base/ranges.h"
#include "engine/process.h"
#include "measure/access/objects.h"
#include "raw/tools.h"

static const uint64_t LARGEST_STACK_BYTES = GIBIBYTES(64);

typedef struct {
  TargetAddress code;
  TargetAddress start, end;  // of its variables
} Module;

static VECTOR(Module) modules;
static Ranges mappings;  // each without its first byte, so that neighbours stay apart

// The objects of a file stay the same, however often it is loaded. Returns the first; the rest follow it.
static CensusObject number_variables(const CodeFile *file, const RawVariables *table, size_t count, size_t size) {
  static Map firsts;
  uint64_t key = hash_bytes(&file->identity, sizeof file->identity) + count;
  if (map_get(&firsts, key)) return (CensusObject)map_get(&firsts, key);
  size_t name_bytes = size - sizeof *table - count * sizeof *table->variables;
  char *names = memcpy(memory_zeroed(name_bytes + 1, 1), table->variables + count, name_bytes);
  CensusObject last = 0;
  for (const struct RawVariable *variable = table->variables; variable < table->variables + count; variable++)
    last = objects_new((Object){CENSUS_STATIC, .name = names + MIN(variable->name, name_bytes), .module = names,
                                .address = variable->address, .size = variable->size});
  map_put(&firsts, key, last + 1 - count);
  return (CensusObject)(last + 1 - count);
}

static void add_variables(TargetAddress code) {
  CodeFile file;
  const Mapping *mapping = code_map_find(code);
  if (!mapping || !(mapping->protection & PROT_EXEC) || !code_map_file(code, &file)) return;
  size_t size = 0;
  const RawVariables *table = raw_mailbox_ask(&raw, RAW_TOPIC_VARIABLES, file.path, &file.identity, false, &size);
  if (!table && !raw.lost)
    process_warn(thread_current()->process, RAW_GAP_ACCESSES,
                 "`census record` did not answer, so no variable of %s is known", file.path);
  if (!table || size < sizeof *table) return;
  size_t count = MIN(table->count, (size - sizeof *table) / sizeof *table->variables);
  if (!count) return;
  CensusObject first = number_variables(&file, table, count, size);
  Module module = {code, UINT64_MAX, 0};
  for (size_t i = 0; i < count; i++) {
    TargetAddress start = table->variables[i].address - table->code_bias + file.bias;
    TargetAddress end = start + table->variables[i].size;
    objects_add(&(CensusBounds){.object = first + (CensusObject)i, .start = start, .end = end});
    module = (Module){code, MIN(module.start, start), MAX(module.end, end)};
  }
  VECTOR_PUSH(&modules, module);
}

void fixed_objects_map(TargetAddress start, size_t size) {
  if (!object_map) return;
  ranges_remove(&mappings, (AddressRange){start, start + size});
  ranges_add(&mappings, (AddressRange){start + 1, start + size});
  add_variables(start);
}

void fixed_objects_unmap(TargetAddress start, size_t size) {
  if (!object_map) return;
  ranges_remove(&mappings, (AddressRange){start, start + size});
  size_t kept = 0;
  VECTOR_EACH(module, &modules) {
    if (module->code - start >= size) {
      modules.items[kept++] = *module;
      continue;
    }
    // One that holds no more than this range would stay, so it starts a byte early.
    CensusBounds all = {.start = module->start - 1, .end = module->end};
    objects_add(&all);
    objects_remove(&all);
  }
  modules.count = kept;
}

// The auxiliary vector follows the arguments and the environment.
static uint64_t auxiliary_value(TargetAddress rsp, uint64_t type) {
  const uint64_t *word = (const uint64_t *)rsp;
  for (word += *word + 2; *word; word++) continue;
  for (word++; *word != AT_NULL; word += 2)
    if (*word == type) return word[1];
  return 0;
}

static AddressRange first_stack(TargetAddress rsp) {
  struct rlimit limit = {0};
  KERNEL(SYS_prlimit64, 0, RLIMIT_STACK, 0, &limit);
  const char *name = (const char *)auxiliary_value(rsp, AT_EXECFN);
  TargetAddress end = ALIGN_UP(MAX(rsp, name ? (TargetAddress)name + strlen(name) : 0) + 1, PAGE);
  return (AddressRange){end - MIN(limit.rlim_cur, LARGEST_STACK_BYTES), end};
}

// Without clone3 the kernel is told only the top. The stack is then taken to fill the object or mapping below that.
static TargetAddress guess_stack_start(TargetAddress top) {
  TargetAddress start = object_map_find(object_map, top - 1)->start;
  if (!start) {
    VECTOR_EACH(mapping, &mappings) {
      if (mapping->start < top && top <= mapping->end) start = mapping->start - 1;
    }
  }
  EACH_THREAD(other) {
    TargetAddress end = other->accesses ? other->accesses->stack.end : 0;
    if (start && end > start && end < top) start = end;
  }
  return start ? start : top;
}

static void add_stack(Stream *stream, AddressRange range) {
  CensusObject object = objects_new((Object){CENSUS_STACK, .thread = stream->thread->id});
  stream->stack = objects_bounds(object, range.start, range.end);
  objects_add(&stream->stack);
}

void fixed_objects_start_thread(Stream *stream, TargetAddress stack_start) {
  if (!object_map) return;
  const Thread *thread = stream->thread;
  TargetAddress rsp = thread->registers.general[RSP];
  CensusBounds around;
  if (!thread->clone_flags) {
    TargetAddress entry = auxiliary_value(rsp, AT_ENTRY);
    add_variables(entry);
    if (thread->registers.rip != entry) add_variables(thread->registers.rip);
    add_stack(stream, first_stack(rsp));
  } else if (stack_start || !census_bounds_at(rsp - 1, &around) || around.kind != CENSUS_STACK) {
    add_stack(stream, (AddressRange){stack_start ? stack_start : guess_stack_start(rsp), rsp});
  }
}

void fixed_objects_end_thread(Stream *stream) {
  // The first thread's stack holds the arguments, which outlive it.
  if (stream->stack.object && stream->thread->clone_flags) objects_remove(&stream->stack);
}

void fixed_objects_inherit_stack(Stream *stream) {
  if (!stream->stack.object) return;
  objects_remove(&stream->stack);
  add_stack(stream, (AddressRange){stream->stack.start, stream->stack.end});
}
