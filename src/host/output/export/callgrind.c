// Callgrind's format, for KCachegrind and callgrind_annotate: each instruction's cost, and each call site's.
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "export/formats.h"
#include "query/code.h"
#include "query/paths/calls.h"

#define UNKNOWN "???"

// A name is written once, and is then known by its number. Objects, files and functions are numbered apart.
typedef struct {
  bool *is_defined;
  size_t unknown;  // the index that stands for PROFILE_NONE
} NameSet;

typedef struct {
  Export *export;
  const Profile *profile;
  NameSet objects, files, frames;
  size_t metric_count;
  CodeCosts code;             // own costs are by instruction, or else
  uint64_t **by_frame;        // for each metric
  uint32_t home_file, file;   // of the function at hand, and of the last line
  uint64_t *values, *totals;  // for each metric
  ValgrindPart style;
  uint32_t line;  // without addresses: where `values` has costs that are not yet written
  bool is_pending;
} Writer;

static NameSet name_set(size_t count) { return (NameSet){memory_zeroed(count + 1, sizeof(bool)), count}; }

static void add_name(Writer *writer, const char *key, NameSet *set, uint32_t index, const char *name) {
  Text *text = &writer->export->text;
  size_t number = index == PROFILE_NONE ? set->unknown : index;
  bool repeats = writer->style.repeats_names;
  text_add_format(text, repeats ? "%s=" : "%s=(%zu)", key, number + 1);
  if (repeats || !set->is_defined[number]) {
    if (!repeats) text_add(text, " ");
    text_add_escaped(text, name && *name ? name : UNKNOWN);
  }
  set->is_defined[number] = true;
  text_add(text, "\n");
}

static void add_file(Writer *writer, const char *key, uint32_t file) {
  add_name(writer, key, &writer->files, file, profile_file_path(writer->profile, file));
}

// A callee's file is left out if it is the current one: callgrind_annotate shortens only the caller's, and would then
// take them for two.
static void add_frame(Writer *writer, FrameId frame, bool is_callee) {
  const ProfileFunction *function = frame_function(writer->profile, frame);
  uint32_t file = function ? function->file : PROFILE_NONE;
  add_name(writer, is_callee ? "cob" : "ob", &writer->objects, function ? function->module : PROFILE_NONE,
           function ? writer->profile->modules.items[function->module].path : NULL);
  if (!is_callee || file != writer->file) add_file(writer, is_callee ? "cfi" : "fl", file);
  add_name(writer, is_callee ? "cfn" : "fn", &writer->frames, frame, export_valgrind_name(writer->export, frame));
}

static void add_position(Writer *writer, uint64_t address, uint32_t line) {
  Text *text = &writer->export->text;
  if (!writer->style.omits_addresses) {
    text_add(text, "0x");
    for (int shift = (63 - __builtin_clzll(address | 1)) & ~3; shift >= 0; shift -= 4)
      VECTOR_PUSH(text, "0123456789abcdef"[address >> shift & 15]);
    if (!writer->style.omits_lines) VECTOR_PUSH(text, ' ');
  }
  if (!writer->style.omits_lines) text_add_number(text, line, false);
}

static void add_cost(Writer *writer, uint64_t address, uint32_t line, const uint64_t *values) {
  add_position(writer, address, line);
  export_add_values(writer->export, values);
}

static void add_pending(Writer *writer) {
  if (!writer->is_pending) return;
  add_cost(writer, 0, writer->line, writer->values);
  memset(writer->values, 0, writer->metric_count * sizeof *writer->values);
  writer->is_pending = false;
}

// Returns the line of the function's code at the address, having changed to its file.
static uint32_t move_to(Writer *writer, const ProfileFunction *function, uint64_t address) {
  const ProfileLine *line = function && address ? profile_line_at(writer->profile, function, address) : NULL;
  uint32_t file = line ? line->file : writer->home_file, number = line ? line->line : 0;
  if (file != writer->file || number != writer->line) add_pending(writer);
  if (file != writer->file) add_file(writer, file == writer->home_file ? "fe" : "fi", file);
  writer->file = file;
  return writer->line = number;
}

static void add_own_cost(Writer *writer, uint64_t address, uint32_t line, const uint64_t *values) {
  writer->is_pending = writer->style.omits_addresses;
  if (!writer->is_pending) add_cost(writer, address, line, values);
  for (size_t i = 0; i < writer->metric_count; i++) {
    writer->totals[i] += values[i];
    if (writer->is_pending) writer->values[i] += values[i];
  }
}

// For the last instruction of a block, whose cost has just been added. A jump to another function is a call.
static void add_jump(Writer *writer, const ProfileFunction *function, const InstructionReader *reader, uint32_t block) {
  BlockCount count = writer->code.counts[block];
  bool is_conditional = writer->profile->blocks.items[block].is_conditional;
  if (is_conditional ? !count.taken : reader->instruction.flow != FLOW_JUMP) return;
  uint64_t target = instruction_target(&reader->instruction, reader->address);
  if (target - function->address >= function->size) return;
  const ProfileLine *line = profile_line_at(writer->profile, function, target);
  Text *text = &writer->export->text;
  add_pending(writer);
  if (line && line->file != writer->file) add_file(writer, "jfi", line->file);
  if (is_conditional)
    text_add_format(text, "jcnd=%" PRIu64 "/%" PRIu64 " ", count.taken, count.executions);
  else
    text_add_format(text, "jump=%" PRIu64 " ", count.executions);
  add_position(writer, target, line ? line->line : 0);
  text_add(text, "\n");
  add_position(writer, reader->address, writer->line);
  text_add(text, "\n");
}

// By frame, it leaves the costs in `values`.
static bool has_own_cost(Writer *writer, FrameId frame) {
  const ProfileFunction *function = frame_function(writer->profile, frame);
  bool has_cost = false;
  for (size_t i = 0; writer->by_frame && i < writer->metric_count; i++)
    has_cost |= (writer->values[i] = writer->by_frame[i][frame]) != 0;
  for (uint32_t i = 0; !writer->by_frame && function && !has_cost && i < function->block_count; i++)
    has_cost = code_costs_of_block(&writer->code, function->first_block + i);
  return has_cost;
}

static void add_own_costs(Writer *writer, FrameId frame) {
  const ProfileFunction *function = frame_function(writer->profile, frame);
  Frame entry = frame_at_entry(writer->profile, frame);
  if (writer->by_frame && has_own_cost(writer, frame)) add_own_cost(writer, entry.address, entry.line, writer->values);
  for (uint32_t i = 0; !writer->by_frame && function && i < function->block_count; i++) {
    if (!code_costs_of_block(&writer->code, function->first_block + i)) continue;
    InstructionReader reader = code_read_block(&writer->code, function->first_block + i);
    while (code_next_instruction(&reader))
      if (code_costs_are_some(&writer->code))
        add_own_cost(writer, reader.address, move_to(writer, function, reader.address), writer->code.values);
    if (writer->style.lists_jumps) add_jump(writer, function, &reader, function->first_block + i);
  }
  add_pending(writer);
}

// Readers take the cost after `calls=0` for the caller's own, so what was entered without a call shows one.
static void add_call(Writer *writer, const CallSum *arc) {
  uint64_t site = writer->by_frame ? 0 : arc->edge->site;
  uint32_t line = move_to(writer, frame_function(writer->profile, arc->caller), site);
  Frame target = frame_at_entry(writer->profile, arc->callee);
  add_frame(writer, arc->callee, true);
  text_add_format(&writer->export->text, "calls=%" PRIu64 " ", MAX(arc->calls, 1));
  add_position(writer, target.address, target.line);
  text_add(&writer->export->text, "\n");
  add_cost(writer, site, line, arc->inclusive);
}

static int compare_arcs(const void *left_item, const void *right_item) {
  const CallSum *left = left_item, *right = right_item;
  if (left->caller != right->caller) return left->caller < right->caller ? -1 : 1;
  if (left->edge->site != right->edge->site) return left->edge->site < right->edge->site ? -1 : 1;
  return (left->callee > right->callee) - (left->callee < right->callee);
}

static void add_functions(Writer *writer, const CallSums *arcs) {
  size_t next = 0;
  for (FrameId frame = 0; frame < frame_id_limit(writer->profile) && export_drain(writer->export); frame++) {
    size_t first = next;
    while (next < arcs->all.count && arcs->all.items[next].caller == frame) next++;
    const ProfileFunction *function = frame_function(writer->profile, frame);
    bool is_chosen = writer->by_frame || !function || selection_touches(&writer->export->query.selection, frame);
    if (!is_chosen || (first == next && !has_own_cost(writer, frame))) continue;
    text_add(&writer->export->text, "\n");
    add_frame(writer, frame, false);
    writer->home_file = writer->file = function ? function->file : PROFILE_NONE;
    add_own_costs(writer, frame);
    for (size_t i = first; i < next; i++) add_call(writer, &arcs->all.items[i]);
  }
}

static void add_header(Writer *writer) {
  Export *export = writer->export;
  Text *text = &export->text;
  if (writer->style.header) {
    text_add(text, writer->style.header);
  } else {
    text_add(text, "# callgrind format\nversion: 1\ncreator: census\n");
    if (export->profile->processes.count) text_add_format(text, "pid: %u\n", export->profile->processes.items[0].pid);
    text_add_format(text, "cmd: %s\n", export_command_line(export));
  }
  text_add_format(text, "positions:%s%s\n", writer->style.omits_addresses ? "" : " instr",
                  writer->style.omits_lines ? "" : " line");
  export_add_events(export);
  if (!writer->style.header) return;
  text_add(text, "summary:");
  for (size_t i = 0; i < writer->metric_count; i++)
    text_add_format(text, " %" PRIu64, query_chosen_total(&export->query, &export->query.metrics.items[i]));
  text_add(text, "\n");
}

// By instruction, the patterns choose functions and not paths, and the caller is the cold part that holds the site.
static bool open_calls(Export *export, bool by_instruction, CallSums *arcs, Error *err) {
  Selection *selection = &export->query.selection;
  if (by_instruction && !profile_has_paths(export->profile)) {
    table_note(export->notes,
               "this profile has no call paths, so the export has no calls; record again without --flat");
    return true;
  }
  Selection chosen = *selection;
  if (by_instruction) selection->focused = selection->ignored = selection->split = NULL;
  bool done = by_instruction ? query_weigh_paths(&export->query, err) : export_open_paths(export, err);
  selection->focused = chosen.focused;
  selection->ignored = chosen.ignored;
  if (by_instruction) selection->split = chosen.split;
  if (!done) return false;
  *arcs = call_sums_make(&export->query, (CallChoice){.merges_sites = !by_instruction});
  size_t count = 0;
  VECTOR_EACH(arc, &arcs->all) {
    bool has_site = by_instruction && arc->edge->caller != PROFILE_NONE;
    if (has_site) arc->caller = arc->edge->caller;
    if (!has_site || selection_has_code(selection, arc->caller, arc->edge->site)) arcs->all.items[count++] = *arc;
  }
  arcs->all.count = count;
  VECTOR_SORT(&arcs->all, compare_arcs);
  return true;
}

bool export_callgrind(Export *export, Error *err) {
  const Profile *profile = export->profile;
  Query *query = &export->query;
  bool by_instruction = !export->options->root && !export->options->filter.own_code;
  VECTOR_EACH(metric, &query->metrics) by_instruction &= metric_is_counted_in_code(metric);
  CallSums arcs = {0};
  if (!open_calls(export, by_instruction, &arcs, err)) return false;
  Writer writer = {export,
                   profile,
                   name_set(profile->modules.count),
                   name_set(profile->files.count),
                   name_set(frame_id_limit(profile)),
                   query->shown,
                   .values = arena_allocate(&arcs.arena, query->shown * sizeof(uint64_t)),
                   .totals = arena_allocate(&arcs.arena, query->shown * sizeof(uint64_t))};
  if (by_instruction)
    writer.code = code_costs_new(query, query->metrics.items, query->shown);
  else
    writer.by_frame = arena_allocate(&arcs.arena, query->shown * sizeof(uint64_t *));
  for (size_t i = 0; writer.by_frame && i < query->shown; i++)
    writer.by_frame[i] = export_sum_frames(export, query->on_paths[i].own, false);
  if (export->options->part) writer.style = *export->options->part;
  add_header(&writer);
  add_functions(&writer, &arcs);
  export_add_totals(export, "\ntotals:", writer.totals);
  for (size_t i = 0; writer.by_frame && i < query->shown; i++) free(writer.by_frame[i]);
  if (by_instruction) code_costs_free(&writer.code);
  call_sums_free(&arcs);
  free(writer.objects.is_defined);
  free(writer.files.is_defined);
  free(writer.frames.is_defined);
  return true;
}
