// A Perun profile, laid out as its Pin tracer's three modes have it: time, instructions or memory.
#include <inttypes.h>
#include <sys/param.h>

#include "export/calls.h"
#include "profile/heap.h"
#include "profile/path_blocks.h"
#include "query/arguments.h"
#include "query/paths/frames.h"
#include "query/times.h"

enum { MAX_SOURCE_LINES = 10000 };

typedef VECTOR(FrameId) Callers;  // outermost first

typedef struct {
  Export *export;
  const Profile *profile;
  Text *text;
  Text name;  // being put together
  bool has_resources;
} Writer;

// Names are joined by #, so one inside a name, as in {lambda()#1}, gives way.
static void join_name(Writer *writer, const char *name) {
  if (writer->name.count) text_add(&writer->name, "#");
  export_add_name(&writer->name, name, '#', '_');
}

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

static void add_amount(Writer *writer, uint64_t amount) {
  text_add_format(writer->text, ", \"amount\": %" PRIu64, amount);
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
  text_add(writer->text, "]}");
}

static void add_argument(Writer *writer, size_t index, const char *name, const char *type, const char *value) {
  text_add_format(writer->text, ", \"arg_value#%zu\": %s, \"arg_name#%zu\": ", index, value, index);
  text_add_json(writer->text, name);
  text_add_format(writer->text, ", \"arg_type#%zu\": ", index);
  text_add_json(writer->text, type);
}

// Perun leaves out a function's calls to itself.
static void add_callers(Writer *writer, const Callers *callers, FrameId callee) {
  for (size_t i = callers->count; i--; callee = callers->items[i])
    if (callers->items[i] != callee) join_name(writer, frame_names(writer->profile, callers->items[i])->name);
  move_name(writer, "caller");
}

static void add_call(Writer *writer, const KeptCalls *calls, const Callers *callers) {
  const ProfileCall *call = calls->call;
  join_name(writer, frame_names(writer->profile, call->function)->name);
  begin_resource(writer, false, (uint32_t)(calls->scope - writer->profile->scopes.items));
  add_callers(writer, callers, call->function);
  add_time(writer, "amount", call->time_ns);
  add_time(writer, "exclusive", call->self_time_ns);
  add_time(writer, "timestamp", call->start_ns);
  size_t count;
  const ProfileParameter *parameters = profile_parameters(writer->profile, call->function, &count);
  for (size_t i = 0; i < count; i++)
    if (call->known >> i & 1)
      add_argument(writer, i, parameters[i].name, parameters[i].type,
                   argument_as_json(&parameters[i], call->values[i]).text);
  end_with_source(writer, call->function, 0, UINT64_MAX);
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
    VECTOR_PUSH(callers, calls.call->function);
  }
  kept_calls_close(&calls);
  for (size_t i = 0; i < writer->profile->threads.count; i++) VECTOR_FREE(&stacks[i]);
  free(stacks);
  return true;
}

// The functions from a node outwards. Perun wants a resource for each, so those without a cost are passed over.
static void add_path(Writer *writer, uint32_t node) {
  const Paths *paths = &writer->export->selection.paths;
  for (; node; node = paths->nodes.items[node].parent)
    if (paths->costs[node].instructions)
      join_name(writer, frame_names(writer->profile, frame_of_callee(writer->profile, paths_edge(paths, node)))->name);
  move_name(writer, "caller");
}

static void add_paths(Writer *writer) {
  const Paths *paths = &writer->export->selection.paths;
  bool is_time = writer->export->metric.unit == UNIT_NANOSECONDS;
  begin_mixed_profile(writer, is_time ? "us" : writer->export->metric.name);
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    PathCost cost = paths->costs[node];
    FrameId frame = frame_of_callee(writer->profile, paths_edge(paths, node));
    if (!cost.instructions || (is_time && cost.inclusive < writer->export->options->min_duration_ns)) continue;
    join_name(writer, frame_names(writer->profile, frame)->name);
    begin_resource(writer, false, PROFILE_NONE);
    add_path(writer, paths->nodes.items[node].parent);
    if (is_time) {
      add_time(writer, "amount", cost.inclusive);
      add_time(writer, "exclusive", cost.instructions);
    } else {
      add_amount(writer, cost.instructions);
    }
    end_with_source(writer, frame, 0, UINT64_MAX);
  }
}

static void begin_block(Writer *writer, size_t index, uint32_t scope) {
  join_name(writer, "BBL");
  join_name(writer, frame_names(writer->profile, writer->profile->blocks.items[index].function)->name);
  text_add_format(&writer->name, "#%zu", index);
  begin_resource(writer, false, scope);
}

static void end_block(Writer *writer, size_t index) {
  const ProfileBlock *block = &writer->profile->blocks.items[index];
  uint64_t offset = block->address - writer->profile->functions.items[block->function].address;
  end_with_source(writer, block->function, offset, offset + block->size);
}

static void add_timed_blocks(Writer *writer) {
  TimeSums times;
  uint32_t *numbers = times_sum_blocks(writer->profile, &writer->export->selection, &times);
  for (size_t i = 0; i < writer->profile->blocks.count; i++) {
    if (!numbers[i]) continue;
    begin_block(writer, i, PROFILE_NONE);
    join_name(writer, frame_names(writer->profile, writer->profile->blocks.items[i].function)->name);
    move_name(writer, "caller");
    add_time(writer, "amount", times.all.items[numbers[i] - 1].time_ns);
    end_block(writer, i);
  }
  free(numbers);
  times_free_sums(&times);
}

static void add_path_blocks(Writer *writer) {
  const Export *export = writer->export;
  VECTOR_EACH(part, &writer->profile->path_blocks) {
    PathBlock count;
    for (Unpacker counts = unpack(part->counts);
         export->selection.scopes[part->scope] && path_block_unpack(&counts, &count);) {
      uint32_t node = export_node(export, count.node);
      if (!node || export->fates[count.node].exit || count.block >= writer->profile->blocks.count) continue;
      begin_block(writer, count.block, part->scope);
      add_path(writer, node);
      add_amount(writer, count.executions * writer->profile->blocks.items[count.block].instruction_count);
      end_block(writer, count.block);
    }
  }
}

// `node` is the allocator's.
static void begin_allocation(Writer *writer, uint32_t node, uint32_t scope) {
  const Profile *profile = writer->profile;
  const Paths *paths = &writer->export->selection.paths;
  const char *name = frame_names(profile, frame_of_callee(profile, paths_edge(paths, node)))->name;
  if (strncmp(name, "operator new", strlen("operator new")) == 0) name = "new";
  if (strncmp(name, "operator delete", strlen("operator delete")) == 0) name = "delete";
  Frame frames[MAX_SITE_FRAMES];
  FrameId caller = frame_of_callee(profile, paths_edge(paths, paths->nodes.items[node].parent));
  const Frame *site =
      frames_telling_site(profile, frames, frames_at_site(profile, caller, paths_edge(paths, node), frames));
  join_name(writer, name);
  join_name(writer, frame_names(profile, site->id)->name);
  begin_resource(writer, true, scope);
  join_name(writer, frame_names(profile, site->id)->name);
  move_name(writer, "caller");
  add_source_file(writer, site->file);
  text_add_format(writer->text, ", \"source-lines\": %" PRIu32, site->line);
}

static void add_heap_call(Writer *writer, const HeapCall *call, uint32_t scope) {
  begin_allocation(writer, call->node, scope);
  add_amount(writer, heap_call_bytes(call));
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
  Selection *selection = &writer->export->selection;
  if (!path_metric_open(profile, "bytes", selection, &writer->export->contexts, &writer->export->metric, err))
    return false;
  selection_filter_paths(selection);
  begin_profile(writer, "memory", "memory", "B");
  VECTOR_EACH(trace, &profile->heap_traces) {
    HeapCall call = {0};
    for (Unpacker calls = unpack(trace->calls); selection->scopes[trace->scope] && heap_call_unpack(&calls, &call);)
      if (selection->nodes[call.node]) add_heap_call(writer, &call, trace->scope);
  }
  if (profile->heap_traces.count) return true;
  table_note(writer->export->notes, "each resource is a whole site; for single calls, record with --heap --trace");
  for (uint32_t node = 1; node < selection->paths.nodes.count; node++) {
    if (!selection->paths.costs[node].instructions) continue;
    begin_allocation(writer, node, PROFILE_NONE);
    add_amount(writer, selection->paths.costs[node].instructions);
    text_add(writer->text, "}");
  }
  return true;
}

static bool add_resources(Writer *writer, Error *err) {
  const Profile *profile = writer->profile;
  const ExportOptions *options = writer->export->options;
  const char *metric = options->metric;
  if (!metric) metric = profile_has_heap(profile) ? "bytes" : profile->timers.count ? "time" : "instructions";
  bool is_own = path_metric_of_tool(profile, metric) == PROFILE_NONE;
  bool is_time = is_own && (strcmp(metric, "time") == 0 || strcmp(metric, "time_ns") == 0);
  if (options->min_duration_ns && !is_time) return error_set(err, "--min-duration needs --metric time");
  if (is_own && strcmp(metric, "bytes") == 0 && !options->root) return add_memory(writer, err);
  if (is_time && profile->traces.count && !options->root) {
    if (!add_calls(writer, err)) return false;
  } else {
    if (!export_open_paths_by(writer->export, metric, err)) return false;
    add_paths(writer);
  }
  if (is_time) add_timed_blocks(writer);
  if (is_own && strcmp(metric, "instructions") == 0) add_path_blocks(writer);
  return true;
}

bool export_perun(Export *export, Error *err) {
  Writer writer = {export, export->profile, .text = &export->text};
  bool done = add_resources(&writer, err);
  text_add(&export->text, "]}}\n");
  VECTOR_FREE(&writer.name);
  return done;
}
