// Counts instructions and accesses as Valgrind does, which sees them only once it has translated them.
#include "query/valgrind_events.h"

#include <fnmatch.h>

#include "base/machine.h"
#include "base/text.h"

static bool is_named(const InstructionClass *class, ClassNaming naming, const char *glob) {
  return fnmatch(glob, class_name(class, naming).text, FNM_EXTMATCH) == 0;
}

// A modify reads and writes one place. It is one access: a write to callgrind, and a read to cachegrind.
typedef struct {
  uint32_t reads, writes, modifies;
} Accesses;

static Accesses accesses_of(const InstructionClass *class) {
  if (class->traits & CLASS_REP) return (Accesses){0};  // until it repeats
  Accesses accesses = {class->read_count, class->write_size != 0, 0};
  // The dynamic linker saves the vector registers at each lazy binding. Valgrind moves them 16 bytes at a time.
  ClassName opcode = class_name(class, NAME_OPCODE);
  if (starts_with(opcode.text, "xsave")) return (Accesses){.writes = 34};
  if (starts_with(opcode.text, "xrstor")) return (Accesses){.reads = 36};
  // It loads each lane of a gather, and of a fused multiply-add's operand, by itself.
  if (strstr(opcode.text, "gather"))
    return (Accesses){.reads = class->read_size / (is_named(class, NAME_OPCODE, "*@(q|pd)") ? 8 : 4)};
  if (accesses.reads && class->traits & CLASS_FMA) return (Accesses){.reads = class->lanes};
  if (accesses.reads && accesses.writes && !is_named(class, NAME_CATEGORY, "@(stringop|push|pop|call)")) {
    // An atomic one becomes a load, and then a compare-and-swap.
    return (Accesses){class->traits & CLASS_ATOMIC && !starts_with(opcode.text, "cmpxchg"), .modifies = 1};
  }
  // A bit of a register that another register picks is tested on the stack.
  if (starts_with(opcode.text, "bt") && is_named(class, NAME_FORM, "bt* r*, r*"))
    return (Accesses){1, 1, strcmp(opcode.text, "bt") != 0};
  return accesses;
}

static uint32_t weigh_reads(const InstructionClass *class) { return accesses_of(class).reads; }
static uint32_t weigh_writes(const InstructionClass *class) { return accesses_of(class).writes; }
static uint32_t weigh_reads_and_modifies(const InstructionClass *class) {
  Accesses accesses = accesses_of(class);
  return accesses.reads + accesses.modifies;
}
static uint32_t weigh_writes_and_modifies(const InstructionClass *class) {
  Accesses accesses = accesses_of(class);
  return accesses.writes + accesses.modifies;
}

// A REP instruction is a loop, which tests its count once more than it repeats. So is a compare-and-swap after a load.
static uint32_t weigh_conditions(const InstructionClass *class) {
  if (class->traits & CLASS_ATOMIC) return accesses_of(class).reads;
  return class->traits & CLASS_BRANCH ? is_named(class, NAME_CATEGORY, "cond_br")
                                      : starts_with(class_name(class, NAME_OPCODE).text, "rep");
}

static uint32_t weigh_indirect(const InstructionClass *class) {
  return class->traits & CLASS_BRANCH && is_named(class, NAME_FORM, "@(jmp|call) [rm][0-9]*");
}

static uint32_t weigh_atomics(const InstructionClass *class) { return (class->traits & CLASS_ATOMIC) != 0; }

typedef struct {
  Sink sink;
  Sink *inner;
  uint64_t unit_ns;
} Scaler;

static void take_scaled(Sink *sink, const MetricEntry *entry) {
  const Scaler *scaler = (Scaler *)sink;
  MetricEntry scaled = *entry;
  scaled.amount /= scaler->unit_ns;
  scaler->inner->take(scaler->inner, &scaled);
}

static void count_in_unit(Query *query, const Metric *metric, Sink *sink, uint64_t unit_ns) {
  Scaler scaler = {{sink->scopes, take_scaled, sink->detail}, sink, unit_ns};
  metric_count_tallies(query, metric, &scaler.sink);
}

static void count_ms(Query *query, const Metric *metric, Sink *sink) { count_in_unit(query, metric, sink, 1000000); }
static void count_us(Query *query, const Metric *metric, Sink *sink) { count_in_unit(query, metric, sink, 1000); }

static Metric weighed(const char *name, uint32_t (*weigh)(const InstructionClass *)) {
  return (Metric){name, .weigh = weigh, .count_in_code = metric_count_tallies, .member = TALLY_REP_ITERATIONS};
}

static Metric missed(const char *name, Events events) {
  Metric metric = *metric_known("l1d_misses");
  metric.name = name;
  metric.member = events;
  return metric;
}

static void add_cache_events(Metrics *events, bool is_callgrind) {
  const Metric all[] = {
      weighed("Dr", is_callgrind ? weigh_reads : weigh_reads_and_modifies),
      weighed("Dw", is_callgrind ? weigh_writes_and_modifies : weigh_writes),
      missed("I1mr", 1 << EVENT_L1I_MISS),
      missed("D1mr", 1 << EVENT_L1D_MISS),
      missed("D1mw", 1 << EVENT_L1D_WRITE_MISS),
      missed("ILmr", 1 << EVENT_LL_FETCH_MISS),
      missed("DLmr", LL_READ_MISSES),
      missed("DLmw", 1 << EVENT_LL_WRITE_MISS),
  };
  static const uint8_t CACHEGRIND_ORDER[COUNT_OF(all)] = {2, 5, 0, 3, 6, 1, 4, 7};
  for (size_t i = 0; i < COUNT_OF(all); i++) VECTOR_PUSH(events, all[is_callgrind ? i : CACHEGRIND_ORDER[i]]);
}

Metrics valgrind_events(ValgrindEventChoice choice) {
  static EntryCounter *const COUNT_TIME[] = {
      [SYSTIME_MS] = count_ms, [SYSTIME_US] = count_us, [SYSTIME_NS] = metric_count_tallies};
  static MetricTerm fetches[3];
  fetches[0] = (MetricTerm){instructions_metric, 1};
  fetches[1] = (MetricTerm){metric_known("rep_iterations"), 1};
  Metrics events = {0};
  VECTOR_PUSH(&events, (Metric){"Ir", .terms = fetches});
  if (choice.caches) add_cache_events(&events, choice.tool == VALGRIND_CALLGRIND);
  if (choice.branches) {
    VECTOR_PUSH(&events, weighed("Bc", weigh_conditions));
    VECTOR_PUSH(&events, missed("Bcm", 1 << EVENT_BRANCH_MISS));
    VECTOR_PUSH(&events, weighed("Bi", weigh_indirect));
    VECTOR_PUSH(&events, missed("Bim", 1 << EVENT_TARGET_MISS));
  }
  if (choice.bus) VECTOR_PUSH(&events, weighed("Ge", weigh_atomics));
  if (choice.system_time) {
    VECTOR_PUSH(&events, weighed("sysCount", metric_known("syscalls")->weigh));
    VECTOR_PUSH(&events,
                (Metric){"sysTime", .count_in_code = COUNT_TIME[choice.system_time], .member = TALLY_SYSCALL_NS});
  }
  if (choice.system_time == SYSTIME_NS)
    VECTOR_PUSH(&events, (Metric){"sysCpuTime", .count_in_code = metric_count_tallies, .member = TALLY_SYSCALL_CPU_NS});
  return events;
}
