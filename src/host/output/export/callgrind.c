// Callgrind's format, for KCachegrind and callgrind_annotate: each instruction's cost, and each call site's.
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "export/arcs.h"
#include "export/formats.h"
#include "x86/decode.h"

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
  BlockCount *counts;  // own costs are by instruction, or else
  PathCost *costs;     // by frame
  Decoder *decoder;
  uint32_t home_file, file;  // of the function at hand, and of the last line
  uint64_t total;
} Writer;

static NameSet name_set(size_t count) { return (NameSet){memory_zeroed(count + 1, sizeof(bool)), count}; }

static void add_name(Writer *writer, const char *key, NameSet *set, uint32_t index, const char *name) {
  Text *text = &writer->export->text;
  size_t number = index == PROFILE_NONE ? set->unknown : index;
  text_add_format(text, "%s=(%zu)", key, number + 1);
  if (!set->is_defined[number]) {
    text_add(text, " ");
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
  add_name(writer, is_callee ? "cfn" : "fn", &writer->frames, frame, frame_names(writer->profile, frame)->full_name);
}

// Returns the line of the function's code at the address, having changed to its file.
static uint32_t move_to(Writer *writer, const ProfileFunction *function, uint64_t address) {
  const ProfileLine *line = function && address ? profile_line_at(writer->profile, function, address) : NULL;
  uint32_t file = line ? line->file : writer->home_file;
  if (file != writer->file) add_file(writer, file == writer->home_file ? "fe" : "fi", file);
  writer->file = file;
  return line ? line->line : 0;
}

static void add_cost(Writer *writer, uint64_t address, uint32_t line, uint64_t cost) {
  text_add_format(&writer->export->text, "0x%" PRIx64 " %" PRIu32 " %" PRIu64 "\n", address, line, cost);
}

static void add_block(Writer *writer, const ProfileBlock *block, uint64_t executions) {
  const ProfileFunction *function = &writer->profile->functions.items[block->function];
  size_t at = 0;
  for (uint32_t left = block->instruction_count; left;) {
    Instruction instruction = {0};
    uint32_t count = decode(writer->decoder, block->bytes + at, block->size - at, &instruction) == DECODE_OK ? 1 : left;
    add_cost(writer, block->address + at, move_to(writer, function, block->address + at), executions * count);
    at += instruction.length;
    left -= count;
  }
  writer->total += executions * block->instruction_count;
}

static void add_own_costs(Writer *writer, FrameId frame) {
  const ProfileFunction *function = frame_function(writer->profile, frame);
  if (writer->costs && writer->costs[frame].instructions) {
    Frame entry = frame_at_entry(writer->profile, frame);
    add_cost(writer, entry.address, entry.line, writer->costs[frame].instructions);
    writer->total += writer->costs[frame].instructions;
  }
  for (uint32_t i = 0; writer->counts && function && i < function->block_count; i++) {
    uint32_t block = function->first_block + i;
    if (writer->counts[block].executions)
      add_block(writer, &writer->profile->blocks.items[block], writer->counts[block].executions);
  }
}

// Readers take the cost after `calls=0` for the caller's own, so what was entered without a call shows one.
static void add_call(Writer *writer, const Arc *arc) {
  uint32_t line = move_to(writer, frame_function(writer->profile, arc->caller), arc->site);
  Frame target = frame_at_entry(writer->profile, arc->callee);
  add_frame(writer, arc->callee, true);
  text_add_format(&writer->export->text, "calls=%" PRIu64 " 0x%" PRIx64 " %" PRIu32 "\n", MAX(arc->calls, 1),
                  target.address, target.line);
  add_cost(writer, arc->site, line, arc->inclusive);
}

static bool has_own_cost(const Writer *writer, FrameId frame) {
  if (writer->costs) return writer->costs[frame].instructions;
  const ProfileFunction *function = frame_function(writer->profile, frame);
  for (uint32_t i = 0; writer->counts && function && i < function->block_count; i++)
    if (writer->counts[function->first_block + i].executions) return true;
  return false;
}

static void add_functions(Writer *writer, const Arcs *arcs) {
  size_t next = 0;
  for (FrameId frame = 0; frame < frame_id_limit(writer->profile) && export_drain(writer->export); frame++) {
    size_t first = next;
    while (next < arcs->count && arcs->items[next].caller == frame) next++;
    const ProfileFunction *function = frame_function(writer->profile, frame);
    bool is_chosen = writer->costs || !function || writer->export->selection.functions[frame];
    if (!is_chosen || (first == next && !has_own_cost(writer, frame))) continue;
    text_add(&writer->export->text, "\n");
    add_frame(writer, frame, false);
    writer->home_file = writer->file = function ? function->file : PROFILE_NONE;
    add_own_costs(writer, frame);
    for (size_t i = first; i < next; i++) add_call(writer, &arcs->items[i]);
  }
}

static void add_header(Export *export, bool of_instructions) {
  Text *text = &export->text;
  text_add(text, "# callgrind format\nversion: 1\ncreator: census\n");
  if (export->profile->processes.count) text_add_format(text, "pid: %u\n", export->profile->processes.items[0].pid);
  text_add_format(text, "cmd: %s\npositions: instr line\nevents: ", export_command_line(export));
  for (const char *c = of_instructions ? "Ir" : export->metric.name; *c; c++)
    text_add_bytes(text, isalnum((unsigned char)*c) ? c : "_", 1);
  text_add(text, "\n");
}

bool export_callgrind(Export *export, Error *err) {
  const Profile *profile = export->profile;
  const char *metric = export->options->metric;
  bool of_instructions = !metric || strcmp(metric, "instructions") == 0;
  bool by_instruction = of_instructions && !export->options->root;
  if (by_instruction && !profile_has_paths(profile))
    table_note(export->notes,
               "this profile has no call paths, so the export has no calls; record again without --flat");
  else if (!(by_instruction ? selection_open_paths(profile, &export->selection, err) : export_open_paths(export, err)))
    return false;

  const Paths *paths = &export->selection.paths;
  Writer writer = {export,
                   profile,
                   name_set(profile->modules.count),
                   name_set(profile->files.count),
                   name_set(frame_id_limit(profile)),
                   .counts = by_instruction ? selection_block_counts(profile, &export->selection) : NULL,
                   .costs = by_instruction ? NULL : arcs_frame_costs(profile, paths),
                   .decoder = decoder_new()};
  Arcs arcs = arcs_make(profile, paths, by_instruction);
  add_header(export, of_instructions);
  add_functions(&writer, &arcs);
  text_add_format(&export->text, "\ntotals: %" PRIu64 "\n", writer.total);
  VECTOR_FREE(&arcs);
  decoder_free(writer.decoder);
  free(writer.costs);
  free(writer.counts);
  free(writer.objects.is_defined);
  free(writer.files.is_defined);
  free(writer.frames.is_defined);
  return true;
}
