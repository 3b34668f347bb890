// pprof's format: one gzipped protocol buffer. Its fields may come in any order, so each is written as it is met.
#include <errno.h>
#include <unistd.h>
#include <zlib.h>

#include "base/map.h"
#include "base/packed.h"
#include "export/formats.h"
#include "query/code.h"
#include "query/paths/frames.h"

// The field numbers of profile.proto.
enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, DURATION_NS = 10, COMMENT = 13, DEFAULT_TYPE };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_FILE = 5, MAPPING_BUILD_ID };
enum { MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE, FUNCTION_START_LINE };
enum { WIRE_NUMBER = 0, WIRE_BYTES = 2 };

static const char *const units[] = {[UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes"};

typedef struct {
  Export *export;
  const Profile *profile;
  gzFile file;
  int failure;                           // an errno
  Packer field, sample, location, line;  // each is empty between uses
  uint64_t string_count, location_count;
  uint64_t *file_strings;
  Map functions;  // ids, by frame and file: pprof has a line's file in its function
  Map copies;     // ids of locations, by frame and copy
  Map locations;  // ids, by frame and edge; or, without paths, by file and line in the function at hand
} Writer;

static void put_number(Packer *message, unsigned field, uint64_t number) {
  pack_number(message, field << 3 | WIRE_NUMBER);
  pack_number(message, number);
}

// Empties the part.
static void put_part(Packer *message, unsigned field, Packer *part) {
  pack_number(message, field << 3 | WIRE_BYTES);
  pack_number(message, part->count);
  pack_bytes(message, part->items, part->count);
  part->count = 0;
}

// Writes a field of the profile itself, and empties the part.
static void write_field(Writer *writer, unsigned field, Packer *part) {
  put_part(&writer->field, field, part);
  if (!writer->failure && !gzwrite(writer->file, writer->field.items, (unsigned)writer->field.count))
    writer->failure = errno;
  writer->field.count = 0;
}

static void write_part(Writer *writer, unsigned field, Packer *part) {
  write_field(writer, field, part);
  VECTOR_FREE(part);
}

// Returns its index.
static uint64_t write_string(Writer *writer, const char *string) {
  Text text = {0};
  text_add_escaped(&text, string);
  write_part(writer, STRING, &(Packer){(uint8_t *)text.items, text.count, text.capacity});
  return writer->string_count++;
}

static uint64_t function_id(Writer *writer, const Frame *frame) {
  uint64_t key = (uint64_t)frame->id << 32 | frame->file, id = map_get(&writer->functions, key);
  if (id) return id;
  map_put(&writer->functions, key, id = writer->functions.count + 1);
  const ProfileNames *names = frame_names(writer->profile, frame->id);
  Packer function = {0};
  put_number(&function, FUNCTION_ID, id);
  put_number(&function, FUNCTION_NAME, write_string(writer, names->name));
  // pprof demangles a name again, and cuts its brackets, if the symbol is the same.
  if (strcmp(names->symbol, names->name) != 0)
    put_number(&function, FUNCTION_SYSTEM_NAME, write_string(writer, names->symbol));
  if (frame->file != PROFILE_NONE) {
    uint64_t *string = &writer->file_strings[frame->file];
    if (!*string) *string = write_string(writer, profile_file_path(writer->profile, frame->file));
    put_number(&function, FUNCTION_FILE, *string);
  }
  Frame entry = frame_at_entry(writer->profile, frame->id);
  if (entry.file == frame->file) put_number(&function, FUNCTION_START_LINE, entry.line);
  write_part(writer, FUNCTION, &function);
  return id;
}

// The frames are a function and the calls inlined in it, outermost first. Returns the location's id.
// With `is_cut`, the frames outside the first root are left out; and the id is 0 if there is none.
static uint64_t write_location(Writer *writer, const Frame *frames, size_t count, bool is_cut) {
  const ProfileFunction *function = frame_function(writer->profile, frames[0].id);
  for (; is_cut && count && !writer->export->query.selection.rooted[frames->id]; count--) frames++;
  if (!count) return 0;
  put_number(&writer->location, LOCATION_ID, ++writer->location_count);
  if (function) put_number(&writer->location, LOCATION_MAPPING, function->module + 1);
  put_number(&writer->location, LOCATION_ADDRESS, frames[0].address);
  while (count--) {
    put_number(&writer->line, LINE_FUNCTION, function_id(writer, &frames[count]));
    put_number(&writer->line, LINE_NUMBER, frames[count].line);
    put_part(&writer->location, LOCATION_LINE, &writer->line);
  }
  write_field(writer, LOCATION, &writer->location);
  return writer->location_count;
}

// Empties the stack, which has locations' ids, innermost first.
static void write_sample(Writer *writer, Packer *stack, const uint64_t *values) {
  put_part(&writer->sample, SAMPLE_LOCATIONS, stack);
  for (size_t i = 0; i < writer->export->query.shown; i++) put_number(&writer->sample, SAMPLE_VALUES, values[i]);
  write_field(writer, SAMPLE, &writer->sample);
}

// A place in a node's frame: where an edge leaves it, or its entry for an edge without a site. `number` tells it from
// the others in `known`.
static uint64_t location_id(Writer *writer, Map *known, uint32_t number, uint32_t node, const PathEdge *site,
                            bool is_cut) {
  FrameId frame = frame_of_callee(writer->profile, paths_edge(&writer->export->query.selection.paths, node));
  uint64_t key = (uint64_t)frame << 33 | (uint64_t)number << 1 | is_cut, id = map_get(known, key);
  if (id) return id;
  Frame frames[MAX_SITE_FRAMES] = {frame_at_entry(writer->profile, frame)};
  size_t count = site ? frames_at_site(writer->profile, frame, site, frames) : 1;
  if ((id = write_location(writer, frames, count, is_cut))) map_put(known, key, id);
  return id;
}

typedef struct {
  Writer *writer;
  const Paths *paths;
  uint64_t *sites;         // by node: the location of its call; 0 where a stack starts
  uint64_t *own, *values;  // for each metric
  size_t *next_parts;
  Packer stack;
} PathSampler;

static bool is_cut(const PathSampler *sampler, uint32_t node) {
  return sampler->writer->export->query.selection.rooted && !sampler->sites[node];
}

static void sample_path(PathSampler *sampler, uint32_t node, uint64_t location, const uint64_t *values) {
  pack_number(&sampler->stack, location);
  for (uint32_t at = node; sampler->sites[at]; at = sampler->paths->nodes.items[at].parent)
    pack_number(&sampler->stack, sampler->sites[at]);
  write_sample(sampler->writer, &sampler->stack, values);
}

// Takes what it writes off `own`.
static void sample_inlined(PathSampler *sampler, uint32_t node, size_t metric) {
  Writer *writer = sampler->writer;
  const InlinedParts *parts = &writer->export->parts[metric];
  for (size_t *next = &sampler->next_parts[metric]; *next < parts->all.count && parts->all.items[*next].node == node;
       ++*next) {
    const InlinedPart *part = &parts->all.items[*next];
    const Copy *copy = &writer->export->query.copies.all.items[part->copy];
    PathEdge site = {.site = copy->address, .caller = copy->function};
    sampler->own[metric] -= sampler->values[metric] = part->amount;
    sample_path(sampler, node, location_id(writer, &writer->copies, part->copy, node, &site, is_cut(sampler, node)),
                sampler->values);
  }
  sampler->values[metric] = 0;
}

static void write_paths(Writer *writer) {
  const Query *query = &writer->export->query;
  const Paths *paths = &query->selection.paths;
  PathSampler sampler = {writer,
                         paths,
                         memory_zeroed(paths->nodes.count, sizeof(uint64_t)),
                         memory_zeroed(query->shown, sizeof(uint64_t)),
                         memory_zeroed(query->shown, sizeof(uint64_t)),
                         .next_parts = memory_zeroed(query->shown, sizeof(size_t))};
  for (uint32_t node = 1; node < paths->nodes.count && !writer->failure; node++) {
    uint32_t parent = paths->nodes.items[node].parent, edge = paths->nodes.items[node].edge;
    if (parent)
      sampler.sites[node] =
          location_id(writer, &writer->locations, edge, parent, &paths->edges.items[edge], is_cut(&sampler, parent));
    uint64_t any = 0;
    for (size_t i = 0; i < query->shown; i++) {
      sampler.own[i] = query->on_paths[i].own[node];
      sample_inlined(&sampler, node, i);
      any |= sampler.own[i];
    }
    if (any) sample_path(&sampler, node, location_id(writer, &writer->locations, 0, node, NULL, false), sampler.own);
  }
  VECTOR_FREE(&sampler.stack);
  free(sampler.next_parts);
  free(sampler.values);
  free(sampler.own);
  free(sampler.sites);
}

typedef struct {
  Writer *writer;
  uint32_t function;
  Packer stack;
} LineSampler;

static void sample_line(void *context, const LineCost *cost) {
  LineSampler *sampler = context;
  if (cost->function != sampler->function) map_free(&sampler->writer->locations);
  sampler->function = cost->function;
  const ProfileLine *line = cost->line;
  Frame frames[MAX_SITE_FRAMES] = {
      {cost->function, line ? line->file : PROFILE_NONE, line ? line->line : 0, cost->address}};
  const uint32_t place[] = {frames->file, frames->line, line ? line->inlined : PROFILE_NONE};
  uint64_t key = hash_bytes(place, sizeof place), id = map_get(&sampler->writer->locations, key);
  if (!id) {
    PathEdge site = {.site = cost->address, .caller = cost->function};
    size_t count =
        place[2] == PROFILE_NONE ? 1 : frames_at_site(sampler->writer->profile, cost->function, &site, frames);
    map_put(&sampler->writer->locations, key, id = write_location(sampler->writer, frames, count, false));
  }
  pack_number(&sampler->stack, id);
  write_sample(sampler->writer, &sampler->stack, cost->values);
}

static void write_lines(Writer *writer) {
  Query *query = &writer->export->query;
  CodeCosts costs = code_costs_new(query, query->metrics.items, query->shown);
  LineSampler sampler = {.writer = writer};
  code_visit_lines(&costs, NULL, sample_line, &sampler);
  VECTOR_FREE(&sampler.stack);
  code_costs_free(&costs);
}

static void write_mapping(Writer *writer, uint32_t index) {
  const ProfileModule *module = &writer->profile->modules.items[index];
  Packer mapping = {0};
  put_number(&mapping, MAPPING_ID, index + 1);
  put_number(&mapping, MAPPING_START, module->start_address);
  put_number(&mapping, MAPPING_LIMIT, module->end_address ? module->end_address : UINT64_MAX);
  put_number(&mapping, MAPPING_FILE, write_string(writer, module->path));
  if (module->build_id) put_number(&mapping, MAPPING_BUILD_ID, write_string(writer, module->build_id));
  // Without these, pprof looks up the symbols again.
  for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++) put_number(&mapping, field, true);
  write_part(writer, MAPPING, &mapping);
}

static void write_header(Writer *writer) {
  const Profile *profile = writer->profile;
  write_string(writer, "");
  const Query *query = &writer->export->query;
  uint64_t command = write_string(writer, export_command_line(writer->export));
  put_number(&writer->field, COMMENT, command);
  put_number(&writer->field, DURATION_NS, profile->run.wall_time_ns);
  for (const Metric *metric = query->metrics.items; metric < query->metrics.items + query->shown; metric++) {
    Packer type = {0};
    uint64_t name = write_string(writer, metric_label(metric, &writer->export->notes->arena));
    put_number(&type, TYPE_NAME, name);
    put_number(&type, TYPE_UNIT, write_string(writer, units[metric->unit]));
    if (metric == query->metrics.items && query->shown > 1) put_number(&writer->field, DEFAULT_TYPE, name);
    write_part(writer, SAMPLE_TYPE, &type);
  }
  // pprof takes the first mapping for the program.
  for (uint32_t i = 0; i < profile->modules.count; i++)
    if (profile->modules.items[i].is_program) write_mapping(writer, i);
  for (uint32_t i = 0; i < profile->modules.count; i++)
    if (!profile->modules.items[i].is_program) write_mapping(writer, i);
}

bool export_pprof(Export *export, Error *err) {
  const Profile *profile = export->profile;
  bool is_flat = !profile_has_paths(profile) && !export->options->root;
  if (is_flat)
    table_note(export->notes,
               "this profile has no call paths, so the export has no stacks; record again without --flat");
  else if (!export_open_stacks(export, err))
    return false;
  Writer writer = {export, profile, .file = gzdopen(dup(fileno(export->stream)), "wb1")};
  if (!writer.file) return error_set(err, "cannot compress the export: %s", strerror(errno));
  writer.file_strings = memory_zeroed(profile->files.count, sizeof *writer.file_strings);
  write_header(&writer);
  (is_flat ? write_lines : write_paths)(&writer);
  if (gzclose(writer.file) != Z_OK && !writer.failure) writer.failure = errno;
  free(writer.file_strings);
  map_free(&writer.functions);
  map_free(&writer.locations);
  map_free(&writer.copies);
  VECTOR_FREE(&writer.field);
  VECTOR_FREE(&writer.sample);
  VECTOR_FREE(&writer.location);
  VECTOR_FREE(&writer.line);
  return !writer.failure || writer.failure == EPIPE ||
         error_set(err, "cannot write the export: %s", strerror(writer.failure));
}
