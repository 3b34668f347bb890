// A Perun profile, laid out as its Pin tracer's three modes have it: time, instructions or memory.
#include <inttypes.h>
#include <sys/param.h>

#include "base/map.h"
#include "export/calls.h"
#include "profile/heap.h"
#include "profile/path_blocks.h"
#include "query/arguments.h"
#include "query/paths/frames.h"
#include "query/times.h"

enum { MAX_SOURCE_LINES = 10000 };

typedef struct {
  FrameId function;
  uint64_t start_ns, time_ns;
} Caller;

typedef VECTOR(Caller) Callers;  // outermost first

// A function under a chain of callers. Perun knows it by their names alone, so overloads share one.
typedef struct {
  FrameId frame;      // the first that was met, whose source stands for all
  const char *chain;  // its name, then its callers'; only where blocks are timed
  uint64_t self_time_ns;
} CalledFunction;

typedef struct {
  Export *export;
  const Profile *profile;
  Text *text;
  Text name;  // being put together
  bool has_resources, has_blocks, has_timed_blocks;
  VECTOR(CalledFunction) places;
  Map place_numbers;  // by a hash of the frame's name and callers: an index plus one
  uint64_t main_start_ns;
} Writer;

// Names are joined by #, so one inside a name, as in {lambda()#1}, gives way. Perun finds a function's blocks by using
// its name as a regular expression, so with blocks the full-width forms stand in for that syntax.
static void join_name(Writer *writer, const char *name) {
  Text *text = &writer->name;
  if (text->count) text_add(text, "#");
  for (size_t length; writer->has_blocks && name[length = strcspn(name, "$()*+?[\\]^{|}")]; name += length + 1) {
    char *plain = memory_format("%.*s", (int)length, name);
    export_add_name(text, plain, '#', '_');
    free(plain);
    int offset = name[length] - ' ';  // from U+FF00
    text_add_format(text, "\xef%c%c", 0xbc + offset / 64, 0x80 + offset % 64);
  }
  export_add_name(text, name, '#', '_');
}

static void join_frame(Writer *writer, FrameId frame) { join_name(writer, frame_names(writer->profile, frame)->name); }

static void move_name(Writer *writer, const char *key) {
  text_add_format(writer->text, "\"%s\": ", key);
  text_add_json(writer->text, text_string(&writer->name));
  writer->name.count = 0;
}

static void begin_profile(Writer *writer, const char *type, const char *unit_key, const char *unit) {
  Text *text = writer->text;
  text_add(text, "{\"origin\": ");
  text_add_json(text, writer->export->options->origin ? writer->export->options->origin : "");
  text_add(text, ", \"postprocessors\": [], \"collector_info\": {\"name\": \"trace\", \"params\": {}},\n");
  text_add_format(text, "\"header\": {\"type\": \"%s\", \"workload\": \"\", \"cmd\": ", type);
  text_add_json(text, export_command_line(writer->export));
  text_add_format(text, ", \"units\": {\"%s\": ", unit_key);
  text_add_json(text, unit);
  text_add(text, "}},\n\"global\": {\"resources\": [");
}

static void begin_mixed_profile(Writer *writer, const char *unit) {
  begin_profile(writer, "mixed", "mixed(time delta)", unit);
}

// Its uid is the name that was put together. A scope of PROFILE_NONE stands for all threads.
static void begin_resource(Writer *writer, bool is_memory, uint32_t scope) {
  const Profile *profile = writer->profile;
  export_drain(writer->export);
  text_add(writer->text, writer->has_resources ? ",\n{" : "\n{");
  writer->has_resources = true;
  move_name(writer, "uid");
  text_add(writer->text, is_memory ? ", \"type\": \"memory\"" : ", \"type\": \"mixed\", \"subtype\": \"time delta\"");
  const ProfileScope *where = scope == PROFILE_NONE ? NULL : &profile->scopes.items[scope];
  text_add_format(writer->text, ", \"workload\": \"\", \"tid\": %" PRIu32 ", \"pid\": %" PRIu32 ", ",
                  where ? profile->threads.items[where->thread].tid : 0,
                  where ? profile->processes.items[where->process].pid : 0);
}

static void add_time(Writer *writer, const char *key, uint64_t nanoseconds) {
  text_add_format(writer->text, ", \"%s\": ", key);
  export_add_microseconds(writer->text, nanoseconds);
}

static void add_count(Writer *writer, const char *key, uint64_t count) {
  text_add_format(writer->text, ", \"%s\": %" PRIu64, key, count);
}

static void add_source_file(Writer *writer, uint32_t file) {
  text_add(writer->text, ", \"source-file\": ");
  text_add_json(writer->text, file == PROFILE_NONE ? "" : profile_file_path(writer->profile, file));
}

// The range of lines of the function's own file on which the code between two offsets lies. Ends the resource.
static void end_with_source(Writer *writer, FrameId frame, uint64_t start, uint64_t end) {
  const ProfileFunction *function = frame_function(writer->profile, frame);
  uint32_t first = UINT32_MAX, last = 0;
  for (uint32_t i = 0; function && i < function->line_count; i++) {
    const ProfileLine *line = &writer->profile->lines.items[function->first_line + i];
    if (line->offset >= end) break;
    bool is_inside = i + 1 == function->line_count || line[1].offset > start;
    if (!is_inside || line->inlined != PROFILE_NONE || line->file != function->file || !line->line) continue;
    first = MIN(first, line->line);
    last = MAX(last, line->line);
  }
  add_source_file(writer, function ? function->file : PROFILE_NONE);
  text_add(writer->text, ", \"source-lines\": [");
  for (uint64_t line = first; line <= last && line - first < MAX_SOURCE_LINES; line++) {
    if (line > first) text_add(writer->text, ",");
    text_add_number(writer->text, line, false);
  }
  text_add(writer->text, first > last && end != UINT64_MAX ? "0]}" : "]}");  // a block must have a line
}

// Begins a function's resource, given the chain of its name and its callers' that was put together.
static const CalledFunction *begin_function(Writer *writer, FrameId frame, uint32_t scope, uint64_t self_time_ns) {
  char *chain = memory_format("%s", text_string(&writer->name));
  uint64_t key = hash_bytes(chain, writer->name.count), number = map_get(&writer->place_numbers, key);
  if (!number) {
    Arena *arena = &writer->export->notes->arena;
    VECTOR_PUSH(&writer->places,
                (CalledFunction){frame, .chain = writer->has_timed_blocks ? arena_string(arena, chain) : NULL});
    map_put(&writer->place_numbers, key, number = writer->places.count);
  }
  CalledFunction *place = &writer->places.items[number - 1];
  place->self_time_ns += self_time_ns;
  const char *end = strchrnul(chain, '#');
  writer->name.count = (size_t)(end - chain);
  begin_resource(writer, false, scope);
  text_add(writer->text, "\"caller\": ");
  text_add_json(writer->text, *end ? end + 1 : "");
  free(chain);
  return place;
}

static void add_argument(Writer *writer, size_t index, const char *name, const char *type, const char *value) {
  text_add_format(writer->text, ", \"arg_value#%zu\": %s, \"arg_name#%zu\": ", index, value, index);
  text_add_json(writer->text, name);
  text_add_format(writer->text, ", \"arg_type#%zu\": ", index);
  text_add_json(writer->text, type);
}

// Perun leaves out a function's calls to itself.
static void join_callers(Writer *writer, const Callers *callers, FrameId callee) {
  join_frame(writer, callee);
  for (size_t i = callers->count; i--; callee = callers->items[i].function)
    if (callers->items[i].function != callee) join_frame(writer, callers->items[i].function);
}

// A call starts by the wall clock, but its time leaves out census's own. The view of blocks drops what seems to end
// after its caller, so there a call is moved back into its caller.
static uint64_t start_of(const Writer *writer, const ProfileCall *call, const Callers *callers) {
  if (!writer->has_timed_blocks || !callers->count) return call->start_ns;
  const Caller *caller = &callers->items[callers->count - 1];
  uint64_t room = caller->time_ns > call->time_ns ? caller->time_ns - call->time_ns - 1 : 0;
  return MIN(call->start_ns, caller->start_ns + room);
}

static void add_call(Writer *writer, const KeptCalls *calls, const Callers *callers) {
  const ProfileCall *call = calls->call;
  uint64_t start_ns = start_of(writer, call, callers);
  if (!writer->main_start_ns && strcmp(frame_names(writer->profile, call->function)->name, "main") == 0)
    writer->main_start_ns = start_ns;
  join_callers(writer, callers, call->function);
  uint32_t scope = (uint32_t)(calls->scope - writer->profile->scopes.items);
  const CalledFunction *place = begin_function(writer, call->function, scope, call->self_time_ns);
  add_time(writer, "amount", call->time_ns);
  add_time(writer, "exclusive", call->self_time_ns);
  add_time(writer, "timestamp", start_ns);
  size_t count;
  const ProfileParameter *parameters = profile_parameters(writer->profile, call->function, &count);
  for (size_t i = 0; i < count; i++)
    if (call->known >> i & 1)
      add_argument(writer, i, parameters[i].name, parameters[i].type,
                   argument_as_json(&parameters[i], call->values[i]).text);
  end_with_source(writer, place->frame, 0, UINT64_MAX);
}

static bool add_calls(Writer *writer, Error *err) {
  KeptCalls calls;
  if (!kept_calls_open(writer->export, &calls, err)) return false;
  begin_mixed_profile(writer, "us");
  Callers *stacks = memory_zeroed(writer->profile->threads.count, sizeof *stacks);
  while (kept_calls_next(&calls)) {
    Callers *callers = &stacks[calls.scope->thread];
    callers->count = MIN(callers->count, calls.call->depth);
    if (calls.is_chosen) add_call(writer, &calls, callers);
    Caller caller = {calls.call->function, start_of(writer, calls.call, callers), calls.call->time_ns};
    VECTOR_PUSH(callers, caller);
  }
  kept_calls_close(&calls);
  for (size_t i = 0; i < writer->profile->threads.count; i++) VECTOR_FREE(&stacks[i]);
  free(stacks);
  return true;
}

static bool has_resource(const Query *query, uint32_t node) {
  return query->on_paths->own[node] || paths_edge(&query->selection.paths, node)->kind == EDGE_TRUNCATION;
}

// The functions from a node outwards. Perun wants a resource for each, so the others are passed over.
static void join_path(Writer *writer, uint32_t node) {
  const Paths *paths = &writer->export->query.selection.paths;
  for (; node; node = paths->nodes.items[node].parent)
    if (has_resource(&writer->export->query, node))
      join_frame(writer, frame_of_callee(writer->profile, paths_edge(paths, node)));
}

// A path is a sum over the whole run, so it starts with the run.
static void add_paths(Writer *writer) {
  const Paths *paths = &writer->export->query.selection.paths;
  const Metric *metric = writer->export->query.metrics.items;
  const Costs *costs = writer->export->query.on_paths;
  bool is_time = metric->unit == UNIT_NANOSECONDS;
  void (*add_cost)(Writer *, const char *, uint64_t) = is_time ? add_time : add_count;
  begin_mixed_profile(writer, is_time ? "us" : metric->name);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    if (!has_resource(&writer->export->query, node) ||
        (is_time && costs->inclusive[node] < writer->export->options->min_duration_ns))
      continue;
    join_path(writer, node);
    FrameId frame = frame_of_callee(writer->profile, paths_edge(paths, node));
    const CalledFunction *place = begin_function(writer, frame, PROFILE_NONE, costs->own[node]);
    add_cost(writer, "amount", costs->inclusive[node]);
    add_cost(writer, "exclusive", costs->own[node]);
    add_count(writer, "timestamp", 0);
    end_with_source(writer, place->frame, 0, UINT64_MAX);
  }
}

// It goes by the function whose frame it runs in, also when it is in a cold part or a PLT stub.
static void begin_block(Writer *writer, size_t index, FrameId frame, uint32_t scope) {
  join_name(writer, "BBL");
  join_frame(writer, frame);
  text_add_format(&writer->name, "#%zu", index);
  begin_resource(writer, false, scope);
}

static void end_block(Writer *writer, size_t index) {
  const ProfileBlock *block = &writer->profile->blocks.items[index];
  uint64_t offset = block->address - writer->profile->functions.items[block->function].address;
  add_time(writer, "timestamp", writer->main_start_ns);
  end_with_source(writer, block->function, offset, offset + block->size);
}

typedef struct {
  VECTOR(uint32_t) blocks;
  uint64_t self_time_ns;
  size_t place_count;
} TimedFunction;

// Blocks are timed by function, so each place gets a part of every block in proportion to its self time.
static void add_timed_blocks(Writer *writer) {
  const Profile *profile = writer->profile;
  TimeSums times;
  uint32_t *numbers = times_sum_blocks(profile, &writer->export->query.selection, &times);
  TimedFunction *functions = memory_zeroed(frame_id_limit(profile), sizeof *functions);
  for (uint32_t i = 0; i < profile->blocks.count; i++) {
    if (!numbers[i]) continue;
    TimedFunction *timed = &functions[profile_whole_function(profile, profile->blocks.items[i].function)];
    VECTOR_PUSH(&timed->blocks, i);
    timed->self_time_ns += times.all.items[numbers[i] - 1].self_time_ns;
  }
  bool is_shared = false;
  VECTOR_EACH(place, &writer->places) {
    TimedFunction *timed = &functions[place->frame];
    is_shared |= timed->place_count++ != 0;
    VECTOR_EACH(block, &timed->blocks) {
      __uint128_t product = (__uint128_t)times.all.items[numbers[*block] - 1].self_time_ns * place->self_time_ns;
      begin_block(writer, *block, place->frame, PROFILE_NONE);
      text_add(&writer->name, place->chain);
      move_name(writer, "caller");
      add_time(writer, "amount", (uint64_t)(product / MAX(timed->self_time_ns, 1)));
      end_block(writer, *block);
    }
  }
  if (is_shared)
    table_note(writer->export->notes, "a block's time is shared among its function's callers, by their self time");
  for (size_t i = 0; i < frame_id_limit(profile); i++) VECTOR_FREE(&functions[i].blocks);
  free(functions);
  free(numbers);
  times_free_sums(&times);
}

static void add_path_blocks(Writer *writer) {
  const Export *export = writer->export;
  VECTOR_EACH(part, &writer->profile->path_blocks) {
    PathBlock count;
    for (Unpacker counts = unpack(part->counts);
         export->query.selection.scopes[part->scope] && path_block_unpack(&counts, &count);) {
      uint32_t node = export_node(export, count.node);
      if (!node || export->fates[count.node].exit || count.block >= writer->profile->blocks.count) continue;
      FrameId frame = frame_of_callee(writer->profile, paths_edge(&export->query.selection.paths, node));
      begin_block(writer, count.block, frame, part->scope);
      join_path(writer, node);
      move_name(writer, "caller");
      add_count(writer, "amount", count.executions * writer->profile->blocks.items[count.block].instruction_count);
      end_block(writer, count.block);
    }
  }
}

// `node` is the allocator's.
static void begin_allocation(Writer *writer, uint32_t node, uint32_t scope) {
  const Profile *profile = writer->profile;
  const Paths *paths = &writer->export->query.selection.paths;
  const char *name = frame_names(profile, frame_of_callee(profile, paths_edge(paths, node)))->name;
  if (strncmp(name, "operator new", strlen("operator new")) == 0) name = "new";
  if (strncmp(name, "operator delete", strlen("operator delete")) == 0) name = "delete";
  Frame frames[MAX_SITE_FRAMES];
  FrameId caller = frame_of_callee(profile, paths_edge(paths, paths->nodes.items[node].parent));
  const Frame *site =
      frames_telling_site(profile, frames, frames_at_site(profile, caller, paths_edge(paths, node), frames));
  join_name(writer, name);
  join_frame(writer, site->id);
  begin_resource(writer, true, scope);
  join_frame(writer, site->id);
  move_name(writer, "caller");
  add_source_file(writer, site->file);
  text_add_format(writer->text, ", \"source-lines\": %" PRIu32, site->line);
}

static void add_heap_call(Writer *writer, const HeapCall *call, uint32_t scope) {
  begin_allocation(writer, call->node, scope);
  add_count(writer, "amount", heap_call_bytes(call));
  size_t index = 0;
  for (unsigned role = 0; role < HEAP_ROLES; role++) {
    if (!(call->roles >> role & 1)) continue;
    bool is_pointer = role == HEAP_POINTER || role == HEAP_OUT;
    char value[32];
    (void)snprintf(value, sizeof value, is_pointer ? "\"0x%" PRIx64 "\"" : "%" PRIu64, call->arguments[role]);
    add_argument(writer, index++, role == HEAP_POINTER ? "pointer_address" : heap_role_names[role],
                 is_pointer ? "void*" : "size_t", value);
  }
  if (call->roles >> HEAP_SIZE & 1)
    text_add_format(writer->text, ", \"return-value\": \"0x%" PRIx64 "\", \"return-value-type\": \"void*\"",
                    call->result);
  text_add(writer->text, "}");
}

// Without a trace, each site is one resource.
static bool add_memory(Writer *writer, Error *err) {
  const Profile *profile = writer->profile;
  Selection *selection = &writer->export->query.selection;
  if (!query_weigh_paths(&writer->export->query, err)) return false;
  const uint64_t *bytes = writer->export->query.on_paths->own;
  begin_profile(writer, "memory", "memory", "B");
  VECTOR_EACH(trace, &profile->heap_traces) {
    HeapCall call = {0};
    for (Unpacker calls = unpack(trace->calls); selection->scopes[trace->scope] && heap_call_unpack(&calls, &call);)
      if (selection->nodes[call.node]) add_heap_call(writer, &call, trace->scope);
  }
  if (profile->heap_traces.count) return true;
  table_note(writer->export->notes, "each resource is a whole site; for single calls, record with --heap --trace");
  for (uint32_t node = 1; node < selection->paths.nodes.count; node++) {
    if (!bytes[node]) continue;
    begin_allocation(writer, node, PROFILE_NONE);
    add_count(writer, "amount", bytes[node]);
    text_add(writer->text, "}");
  }
  return true;
}

const char *perun_usual_metric(const Profile *profile) {
  return profile_has_heap(profile) ? "heap:bytes" : profile->timers.count ? "census:time" : NULL;
}

static bool add_resources(Writer *writer, Error *err) {
  const Profile *profile = writer->profile;
  const ExportOptions *options = writer->export->options;
  const Metric *metric = writer->export->query.metrics.items;
  bool is_time = metric_is_same(metric, time_metric);
  if (options->min_duration_ns && !is_time) return error_set(err, "--min-duration needs --metric time");
  if (metric_is_same(metric, allocated_bytes_metric) && !options->root) return add_memory(writer, err);
  bool has_path_blocks = metric->is_instructions && profile->path_blocks.count;
  VECTOR_EACH(timer, &profile->timers) writer->has_timed_blocks |= is_time && timer->kind == TIMER_BLOCK;
  writer->has_blocks = has_path_blocks || writer->has_timed_blocks;
  if (is_time && profile->traces.count && !options->root) {
    if (!add_calls(writer, err)) return false;
  } else {
    if (!export_open_paths(writer->export, err)) return false;
    add_paths(writer);
  }
  if (writer->has_timed_blocks) add_timed_blocks(writer);
  if (has_path_blocks) add_path_blocks(writer);
  return true;
}

bool export_perun(Export *export, Error *err) {
  Writer writer = {export, export->profile, .text = &export->text};
  bool done = add_resources(&writer, err);
  text_add(&export->text, "]}}\n");
  VECTOR_FREE(&writer.name);
  VECTOR_FREE(&writer.places);
  map_free(&writer.place_numbers);
  return done;
}
