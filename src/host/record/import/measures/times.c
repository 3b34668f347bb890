// Turns ticks into nanoseconds, and addresses into functions, one series at a time.
#include "import/measures/times.h"

#include <inttypes.h>
#include <sys/param.h>

#include "binary/dwarf/signature.h"
#include "profile/times.h"

enum { NS_PER_SECOND = 1000000000 };

// A function whose arguments were kept.
typedef struct {
  uint32_t function;
  uint32_t space;
} Described;

typedef struct {
  Functions *functions;
  Profile *profile;
  const Tasks *tasks;
  RawClock clock;
  Map scopes;  // by thread and region id, to an index plus one
  const Trees *trees;
  Map last_readings;  // by process index
  Map is_described;   // by function
  VECTOR(Described) described;
  unsigned head_flags;

  // Of the current series.
  Series series;
  uint32_t scope;
  Map timers;  // by the address of a RawTimer's copy, to an index in the profile plus one
} Export;

void times_add_part(Times *times, uint32_t log, uint64_t offset, const RawTimes *record) {
  VECTOR_PUSH(&times->parts, (TimesPart){offset + sizeof *record, record->record.size - (uint32_t)sizeof *record, log,
                                         record->series, record->thread, record->region, record->address});
}

void times_free(Times *times) { VECTOR_FREE(&times->parts); }

static uint64_t ns_of(const Export *export, uint64_t ticks) {
  double ns = (double)ticks * NS_PER_SECOND / (double)export->clock.ticks_per_second;
  return ns < (double)PROFILE_MAX_COUNT ? (uint64_t)ns : PROFILE_MAX_COUNT;
}

static uint64_t ns_since_start(const Export *export, uint64_t reading) {
  return ns_of(export, reading - MIN(reading, export->clock.start_reading));
}

static Location locate(const Export *export, const RawTimer *timer) {
  Location location;
  spaces_locate(export->functions->spaces, export->series.parts->log, timer->mapping, timer->address, &location);
  return location;
}

// A function's calls to itself are one frame in the profile, whose total has them already.
static bool find_path(const Export *export, uint32_t node, ProfileTimer *timer) {
  const TimesPart *part = export->series.parts;
  NodePlace place = trees_find_place(export->trees, export->functions->is_probed ? part->series : part->thread, node);
  if (place.scope == PROFILE_NONE) return false;
  timer->address = place.node;
  if (place.is_folded) timer->time_ns = 0;
  return true;
}

static void export_timers(Export *export) {
  static const TimerKind kinds[] = {[RAW_TIMED_FUNCTION] = TIMER_FUNCTION,
                                    [RAW_TIMED_LOOP] = TIMER_LOOP,
                                    [RAW_TIMED_BLOCK] = TIMER_BLOCK,
                                    [RAW_TIMED_PATH] = TIMER_PATH};
  VECTOR_EACH(each, &export->series.timers) {
    const RawTimer *raw = *each;
    if (raw->timed >= COUNT_OF(kinds)) continue;
    ProfileTimer timer = {.scope = export->scope,
                          .kind = kinds[raw->timed],
                          .count = MIN(raw->count, PROFILE_MAX_COUNT),
                          .time_ns = ns_of(export, raw->ticks),
                          .self_time_ns = ns_of(export, MIN(raw->self_ticks, raw->ticks)),
                          .min_ns = ns_of(export, MIN(raw->least_ticks, raw->most_ticks)),
                          .max_ns = ns_of(export, raw->most_ticks)};
    timer.function = functions_find_exported(export->functions, locate(export, raw), &timer.address);
    if (timer.function == PROFILE_NONE || (timer.kind == TIMER_PATH && !find_path(export, raw->node, &timer))) continue;
    VECTOR_PUSH(&export->profile->timers, timer);
    map_put(&export->timers, (uintptr_t)raw, export->profile->timers.count);
  }
}

static ProfileTimer *exported_timer(const Export *export, TargetAddress address) {
  uint64_t number = map_get(&export->timers, (uintptr_t)series_timer(&export->series, address));
  return number ? &export->profile->timers.items[number - 1] : NULL;
}

static int compare_rows(const void *left_item, const void *right_item) {
  const RawTimeRow *left = *(RawTimeRow *const *)left_item, *right = *(RawTimeRow *const *)right_item;
  if (left->timer != right->timer) return left->timer < right->timer ? -1 : 1;
  return (left->row > right->row) - (left->row < right->row);
}

static void pack_row(const Export *export, const RawTimeRow *row, Packer *packer) {
  for (uint32_t i = 0; i < RAW_ROW_BUCKETS && row->row < RAW_BUCKETS / RAW_ROW_BUCKETS; i++)
    if (row->counts[i])
      bucket_pack(packer,
                  (TimeBucket){ns_of(export, raw_bucket_middle(row->row * RAW_ROW_BUCKETS + i)), row->counts[i]});
}

static void export_histograms(Export *export) {
  VECTOR_SORT(&export->series.rows, compare_rows);
  Packer packer = {0};
  for (size_t i = 0, count = export->series.rows.count; i < count; i++) {
    RawTimeRow *row = export->series.rows.items[i], *next = i + 1 < count ? export->series.rows.items[i + 1] : NULL;
    if (next && compare_rows(&row, &next) == 0) {
      for (size_t bucket = 0; bucket < RAW_ROW_BUCKETS; bucket++) next->counts[bucket] += row->counts[bucket];
      continue;
    }
    pack_row(export, row, &packer);
    if (next && next->timer == row->timer) continue;
    ProfileTimer *timer = exported_timer(export, row->timer);
    if (timer)
      timer->histogram = (Packed){arena_copy(&export->profile->arena, packer.items, packer.count), packer.count};
    packer.count = 0;
  }
  VECTOR_FREE(&packer);
}

static void note_arguments(Export *export, uint32_t function, const RawCall *raw) {
  if (raw->item.size <= sizeof *raw || map_get(&export->is_described, function)) return;
  map_put(&export->is_described, function, 1);
  Location location = locate(export, series_timer(&export->series, raw->timer));
  VECTOR_PUSH(&export->described, (Described){function, location.space});
}

static void convert_call(const Export *export, const RawCall *raw, ProfileCall *call) {
  call->depth = raw->depth;
  call->returned = raw->item.flags & RAW_CALL_RETURNED;
  call->start_ns = ns_since_start(export, raw->start_reading);
  call->elapsed_ns = MAX(ns_since_start(export, raw->end_reading), call->start_ns) - call->start_ns;
  call->time_ns = ns_of(export, raw->cost.ticks);
  call->self_time_ns = ns_of(export, raw->cost.ticks - MIN(raw->cost.callee_ticks, raw->cost.ticks));
  call->instructions = MIN(raw->cost.instructions, PROFILE_MAX_COUNT);
  call->known = raw->known;
  for (uint64_t left = raw->known; left; left &= left - 1)
    call->values[__builtin_ctzll(left)] = raw->values[__builtin_ctzll(left)];
}

static void export_calls(Export *export) {
  CallWriter writer = {0};
  ProfileTrace trace = {.scope = export->scope};
  ProfileCall call;
  VECTOR_EACH(raw, &export->series.calls) {
    const ProfileTimer *timer = exported_timer(export, (*raw)->timer);
    if (!timer) continue;
    call.function = timer->function;
    convert_call(export, *raw, &call);
    note_arguments(export, call.function, *raw);
    calls_append(&writer, &call);
    trace.count++;
  }
  trace.calls =
      (Packed){arena_copy(&export->profile->arena, writer.packer.items, writer.packer.count), writer.packer.count};
  if (trace.count) VECTOR_PUSH(&export->profile->traces, trace);
  VECTOR_FREE(&writer.packer);
}

// Only the end of the first process is seen from outside. Any other is last heard of when one of its threads is.
static uint64_t end_reading(const Export *export, uint32_t index) {
  const ProfileProcess *processes = export->profile->processes.items;
  if (strcmp(processes[index].end, "running") == 0) return raw_read_ticks();
  bool is_seen = strcmp(processes[index].end, "killed") == 0 && processes[index].pid == processes[0].pid;
  return MAX(is_seen ? export->clock.end_reading : 0, map_get(&export->last_readings, index));
}

static uint32_t scope_of(const Export *export, const TimesPart *part) {
  uint32_t thread = tasks_thread_index(export->tasks, part->thread);
  return (uint32_t)map_get(&export->scopes, (uint64_t)thread << 32 | part->region) - 1;
}

static void export_series(Export *export, const TimesPart *parts, size_t count) {
  export->scope = scope_of(export, parts);
  if (export->scope == PROFILE_NONE) return;
  export->series = series_read(export->tasks->reader, parts, count);
  series_close(&export->series, end_reading(export, export->profile->scopes.items[export->scope].process));
  export->head_flags |= export->series.head.item.flags;
  export_timers(export);
  export_histograms(export);
  export_calls(export);
  map_free(&export->timers);
  series_free(&export->series);
}

static void export_parameter(Profile *profile, uint32_t function, const Parameter *parameter) {
  static const ParameterKind kinds[] = {
      [VALUE_OTHER] = PARAMETER_OTHER,     [VALUE_SIGNED] = PARAMETER_SIGNED, [VALUE_UNSIGNED] = PARAMETER_UNSIGNED,
      [VALUE_BOOL] = PARAMETER_BOOL,       [VALUE_CHAR] = PARAMETER_CHAR,     [VALUE_FLOAT] = PARAMETER_FLOAT,
      [VALUE_POINTER] = PARAMETER_POINTER, [VALUE_STRING] = PARAMETER_STRING};
  Arena *arena = &profile->arena;
  for (size_t i = 0; i < parameter->enumerator_count; i++)
    VECTOR_PUSH(&profile->enumerators, (ProfileEnumerator){(uint32_t)profile->parameters.count,
                                                           arena_string(arena, parameter->enumerators[i].name),
                                                           parameter->enumerators[i].value});
  VECTOR_PUSH(&profile->parameters,
              (ProfileParameter){function, arena_string(arena, parameter->name), arena_string(arena, parameter->type),
                                 kinds[parameter->location.kind], parameter->location.size});
}

static int compare_described(const void *left_item, const void *right_item) {
  const Described *left = left_item, *right = right_item;
  return (left->function > right->function) - (left->function < right->function);
}

static void export_parameters(Export *export) {
  Profile *profile = export->profile;
  VECTOR_SORT(&export->described, compare_described);
  VECTOR_EACH(described, &export->described) {
    Binary *binary = export->functions->spaces->all.items[described->space].binary;
    const Function *function =
        binary ? binary_function_at(binary, profile->functions.items[described->function].address) : NULL;
    const Signature *signature = function ? binary_signature(binary, function) : NULL;
    for (size_t i = 0; signature && i < MIN(signature->parameter_count, PROFILE_MAX_ARGUMENTS); i++)
      export_parameter(profile, described->function, &signature->parameters[i]);
  }
}

static void warn_of_limit(Warnings *warnings, Aspect aspect, const char *before, uint64_t limit, const char *after) {
  char *text = memory_format("%s %" PRIu64 " %s", before, limit, after);
  warnings_add_gap(warnings, 0, aspect, text);
  free(text);
}

static void warn_of_limits(unsigned flags, uint64_t max_calls, Warnings *warnings) {
  if (flags & RAW_HEAD_TOO_DEEP)
    warn_of_limit(warnings, ASPECT_TIMES, "a thread had over", RAW_MAX_OPEN_SPANS,
                  "timed calls open at once; the time of the deeper ones went to their callers");
  if (flags & RAW_HEAD_RUN_CAPPED)
    warn_of_limit(warnings, ASPECT_KEPT_CALLS, "only the first", max_calls,
                  "calls were kept, though all were timed; raise --max-calls, or select fewer functions");
  if (flags & RAW_HEAD_ONE_CAPPED)
    warn_of_limit(warnings, ASPECT_KEPT_CALLS, "--args kept only the first", raw_max_calls_of_one(max_calls),
                  "calls of some functions in each thread, though all were timed; add --trace, or raise --max-calls");
}

static int compare_parts(const void *left_item, const void *right_item) {
  const TimesPart *left = left_item, *right = right_item;
  if (left->series != right->series) return left->series < right->series ? -1 : 1;
  return (left->address > right->address) - (left->address < right->address);
}

static void find_last_readings(Export *export, const Times *times) {
  VECTOR_EACH(part, &times->parts) {
    uint32_t scope = scope_of(export, part);
    if (scope == PROFILE_NONE || (part > times->parts.items && part[-1].series == part->series)) continue;
    uint32_t process = export->profile->scopes.items[scope].process;
    uint64_t reading = series_last_reading(export->tasks->reader, part);
    if (reading > map_get(&export->last_readings, process)) map_put(&export->last_readings, process, reading);
  }
}

void times_export(Times *times, const Ledger *ledger, const Trees *trees, Functions *functions, const Tasks *tasks,
                  Warnings *warnings) {
  const RawHeader *header = raw_reader_header(tasks->reader);
  Profile *profile = functions->sources.profile;
  if (!times->parts.count) return;
  if (!header->clock.ticks_per_second) {
    warnings_add_gap(warnings, 0, ASPECT_TIMES, "the clock was never calibrated, so there are no times");
    return;
  }
  Export export = {.functions = functions, .profile = profile, .tasks = tasks, .trees = trees, .clock = header->clock};
  for (size_t i = 0; i < profile->scopes.count; i++) {
    const ProfileScope *scope = &profile->scopes.items[i];
    map_put(&export.scopes, (uint64_t)scope->thread << 32 | ledger->scopes.items[i].region, i + 1);
  }
  VECTOR_SORT(&times->parts, compare_parts);
  find_last_readings(&export, times);
  const TimesPart *parts = times->parts.items;
  for (size_t first = 0, end = 0; first < times->parts.count; first = end) {
    while (end < times->parts.count && parts[end].series == parts[first].series) end++;
    export_series(&export, parts + first, end - first);
  }
  export_parameters(&export);
  warn_of_limits(export.head_flags, header->plan.max_calls.value, warnings);
  map_free(&export.scopes);
  map_free(&export.last_readings);
  map_free(&export.is_described);
  VECTOR_FREE(&export.described);
}
