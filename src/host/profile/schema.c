// The tables of a profile file.
#include "profile/schema.h"

#include <string.h>

#define FIELD(Type, member, field_type) .name = #member, .offset = offsetof(Type, member), .type = (field_type)
#define REFERENCE(Type, member, vector) FIELD(Type, member, FIELD_REFERENCE), .target = offsetof(Profile, vector)

static const SchemaField run_fields[] = {
    {FIELD(ProfileRun, version, FIELD_TEXT)},
    {FIELD(ProfileRun, machine, FIELD_TEXT), .since = 2},
    {FIELD(ProfileRun, cpu_level, FIELD_TEXT)},
    {FIELD(ProfileRun, exit_status, FIELD_STATUS), .optional = true},
    {FIELD(ProfileRun, wall_time_ns, FIELD_LARGE), .optional = true},
    {FIELD(ProfileRun, complete, FIELD_FLAG)},
    {FIELD(ProfileRun, instructions, FIELD_LARGE)},
    {FIELD(ProfileRun, rep_iterations, FIELD_LARGE), .optional = true},
    {FIELD(ProfileRun, scheduled_instructions, FIELD_LARGE), .optional = true, .since = 2},
    {FIELD(ProfileRun, serial_instructions, FIELD_LARGE), .optional = true, .since = 2},
    {FIELD(ProfileRun, unlike_ranks, FIELD_TEXT), .optional = true, .since = 2},
    {0},
};

static const SchemaField code_fields[] = {
    {FIELD(PackedCode, blocks, FIELD_PACKED)},
    {FIELD(PackedCode, lines, FIELD_PACKED)},
    {FIELD(PackedCode, inlines, FIELD_PACKED)},
    {FIELD(PackedCode, functions, FIELD_PACKED)},
    {0},
};

static const SchemaField text_fields[] = {{.name = "text", .type = FIELD_TEXT}, {0}};

static const SchemaField param_fields[] = {
    {FIELD(ProfileParam, name, FIELD_TEXT)},
    {FIELD(ProfileParam, value, FIELD_TEXT)},
    {0},
};

static const char *const module_kinds[] = {"file", "vdso", "generated", "missing", NULL};
static const SchemaField module_fields[] = {
    {FIELD(ProfileModule, name, FIELD_TEXT)},
    {FIELD(ProfileModule, path, FIELD_TEXT)},
    {FIELD(ProfileModule, build_id, FIELD_TEXT), .optional = true},
    {FIELD(ProfileModule, kind, FIELD_CHOICE), .choices = module_kinds},
    {FIELD(ProfileModule, is_program, FIELD_FLAG)},
    {FIELD(ProfileModule, is_system, FIELD_FLAG)},
    {FIELD(ProfileModule, has_unrun_code, FIELD_FLAG)},
    {FIELD(ProfileModule, instructions, FIELD_LARGE)},
    {FIELD(ProfileModule, start_address, FIELD_LARGE)},
    {FIELD(ProfileModule, end_address, FIELD_LARGE)},
    {FIELD(ProfileModule, entry_address, FIELD_LARGE)},
    {0},
};

static const SchemaField file_fields[] = {
    {FIELD(ProfileFile, path, FIELD_TEXT)},
    {FIELD(ProfileFile, hash, FIELD_TEXT), .optional = true},
    {0},
};

static const char *const namings[] = {"symbol", "unwind", "plt", "address", "perf-map", NULL};
static const SchemaField function_fields[] = {
    {.name = "name", .offset = offsetof(ProfileFunction, names.name), .type = FIELD_TEXT},
    {.name = "full_name", .offset = offsetof(ProfileFunction, names.full_name), .type = FIELD_TEXT},
    {.name = "symbol", .offset = offsetof(ProfileFunction, names.symbol), .type = FIELD_TEXT},
    {FIELD(ProfileFunction, aliases, FIELD_TEXT), .optional = true},
    {FIELD(ProfileFunction, label, FIELD_TEXT), .optional = true},
    {REFERENCE(ProfileFunction, module, modules)},
    {FIELD(ProfileFunction, address, FIELD_LARGE)},
    {FIELD(ProfileFunction, size, FIELD_SMALL)},
    {FIELD(ProfileFunction, naming, FIELD_CHOICE), .choices = namings},
    {REFERENCE(ProfileFunction, parent, functions), .optional = true},
    {REFERENCE(ProfileFunction, file, files), .optional = true},
    {FIELD(ProfileFunction, line, FIELD_SMALL), .optional = true},
    {FIELD(ProfileFunction, instructions, FIELD_LARGE)},
    {FIELD(ProfileFunction, inclusive, FIELD_LARGE), .optional = true},
    {FIELD(ProfileFunction, calls, FIELD_LARGE), .optional = true},
    {0},
};

static const SchemaField name_fields[] = {
    {FIELD(ProfileNames, name, FIELD_TEXT)},
    {FIELD(ProfileNames, full_name, FIELD_TEXT)},
    {FIELD(ProfileNames, symbol, FIELD_TEXT)},
    {0},
};

static const SchemaField rank_fields[] = {
    {FIELD(ProfileRank, number, FIELD_SMALL)},
    {FIELD(ProfileRank, job_size, FIELD_SMALL), .optional = true},
    {FIELD(ProfileRank, host, FIELD_TEXT), .optional = true},
    {FIELD(ProfileRank, file, FIELD_TEXT), .optional = true},
    {FIELD(ProfileRank, exit_status, FIELD_STATUS), .optional = true},
    {FIELD(ProfileRank, wall_time_ns, FIELD_LARGE), .optional = true},
    {FIELD(ProfileRank, complete, FIELD_FLAG)},
    {0},
};

static const SchemaField process_fields[] = {
    {FIELD(ProfileProcess, name, FIELD_TEXT)},
    {FIELD(ProfileProcess, command, FIELD_TEXT)},
    {FIELD(ProfileProcess, pid, FIELD_SMALL)},
    {REFERENCE(ProfileProcess, parent, processes), .optional = true},
    {FIELD(ProfileProcess, origin, FIELD_TEXT)},
    {.name = "ending", .offset = offsetof(ProfileProcess, end), .type = FIELD_TEXT},
    {FIELD(ProfileProcess, status, FIELD_STATUS), .optional = true},
    {FIELD(ProfileProcess, instructions, FIELD_LARGE)},
    {FIELD(ProfileProcess, rank, FIELD_SMALL)},
    {FIELD(ProfileProcess, uncounted_readings, FIELD_LARGE), .since = 2},
    {0},
};

static const char *const aspects[] = {"counts",     "ranks",    "ending",      "paths", "times",
                                      "kept_calls", "accesses", "allocations", "leaks", NULL};
static const SchemaField gap_fields[] = {
    {REFERENCE(ProfileGap, process, processes), .optional = true},
    {FIELD(ProfileGap, aspect, FIELD_CHOICE), .choices = aspects},
    {FIELD(ProfileGap, text, FIELD_TEXT)},
    {0},
};

static const SchemaField thread_fields[] = {
    {FIELD(ProfileThread, name, FIELD_TEXT)},
    {REFERENCE(ProfileThread, process, processes)},
    {FIELD(ProfileThread, tid, FIELD_SMALL)},
    {FIELD(ProfileThread, instructions, FIELD_LARGE)},
    {0},
};

static const SchemaField region_fields[] = {
    {FIELD(ProfileRegion, name, FIELD_TEXT)},
    {FIELD(ProfileRegion, number, FIELD_SMALL)},
    {FIELD(ProfileRegion, instructions, FIELD_LARGE)},
    {FIELD(ProfileRegion, entries, FIELD_LARGE), .optional = true},
    {FIELD(ProfileRegion, laps, FIELD_LARGE), .optional = true, .since = 2},
    {FIELD(ProfileRegion, failure, FIELD_TEXT), .optional = true, .since = 2},
    {0},
};

static const char *const tally_kinds[] = {
    "syscall", "syscall32", "rep_iterations", "predicate_true", "syscall_ns", "syscall_cpu_ns", NULL};
static const SchemaField tally_fields[] = {
    {FIELD(ProfileTally, kind, FIELD_CHOICE), .choices = tally_kinds},
    {FIELD(ProfileTally, name, FIELD_TEXT), .optional = true},
    {FIELD(ProfileTally, subject, FIELD_LARGE)},
    {REFERENCE(ProfileTally, block, blocks), .optional = true},
    {FIELD(ProfileTally, total, FIELD_LARGE)},
    {0},
};

static const SchemaField scope_fields[] = {
    {REFERENCE(ProfileScope, process, processes)}, {REFERENCE(ProfileScope, thread, threads)},
    {REFERENCE(ProfileScope, region, regions)},    {FIELD(ProfileScope, instructions, FIELD_LARGE)},
    {FIELD(ProfileScope, blocks, FIELD_PACKED)},   {FIELD(ProfileScope, tallies, FIELD_PACKED)},
    {FIELD(ProfileScope, paths, FIELD_PACKED)},    {0},
};

static const SchemaField path_fields[] = {
    {FIELD(ProfilePaths, edges, FIELD_PACKED)},
    {FIELD(ProfilePaths, nodes, FIELD_PACKED)},
    {0},
};

static const SchemaField path_correction_fields[] = {
    {REFERENCE(ProfilePathCorrections, scope, scopes)},
    {FIELD(ProfilePathCorrections, corrections, FIELD_PACKED)},
    {0},
};

static const SchemaField event_fields[] = {
    {REFERENCE(ProfileEvents, scope, scopes)},
    {FIELD(ProfileEvents, in_code, FIELD_PACKED)},
    {FIELD(ProfileEvents, on_paths, FIELD_PACKED)},
    {0},
};

static const SchemaField path_block_fields[] = {
    {REFERENCE(ProfilePathBlocks, scope, scopes)},
    {FIELD(ProfilePathBlocks, counts, FIELD_PACKED)},
    {0},
};

static const char *const timer_kinds[] = {"function", "loop", "block", "path", NULL};
static const SchemaField timer_fields[] = {
    {REFERENCE(ProfileTimer, scope, scopes)},
    {FIELD(ProfileTimer, kind, FIELD_CHOICE), .choices = timer_kinds},
    {REFERENCE(ProfileTimer, function, functions)},
    {FIELD(ProfileTimer, address, FIELD_LARGE)},
    {FIELD(ProfileTimer, count, FIELD_LARGE)},
    {FIELD(ProfileTimer, time_ns, FIELD_LARGE)},
    {FIELD(ProfileTimer, self_time_ns, FIELD_LARGE)},
    {FIELD(ProfileTimer, min_ns, FIELD_LARGE)},
    {FIELD(ProfileTimer, max_ns, FIELD_LARGE)},
    {FIELD(ProfileTimer, histogram, FIELD_PACKED)},
    {FIELD(ProfileTimer, depth, FIELD_SMALL), .optional = true},
    {FIELD(ProfileTimer, test, FIELD_LARGE), .optional = true},
    {0},
};

static const SchemaField trace_fields[] = {
    {REFERENCE(ProfileTrace, scope, scopes)},
    {FIELD(ProfileTrace, count, FIELD_LARGE)},
    {FIELD(ProfileTrace, calls, FIELD_PACKED)},
    {0},
};

static const char *const parameter_kinds[] = {"other", "signed",  "unsigned", "bool", "char",
                                              "float", "pointer", "string",   NULL};
static const SchemaField parameter_fields[] = {
    {REFERENCE(ProfileParameter, function, functions)},
    {FIELD(ProfileParameter, name, FIELD_TEXT)},
    {FIELD(ProfileParameter, type, FIELD_TEXT)},
    {FIELD(ProfileParameter, kind, FIELD_CHOICE), .choices = parameter_kinds},
    {FIELD(ProfileParameter, size, FIELD_SMALL)},
    {0},
};

static const SchemaField enumerator_fields[] = {
    {REFERENCE(ProfileEnumerator, parameter, parameters)},
    {FIELD(ProfileEnumerator, name, FIELD_TEXT)},
    {FIELD(ProfileEnumerator, value, FIELD_LARGE)},
    {0},
};

static const SchemaField heap_fields[] = {
    {REFERENCE(ProfileHeap, process, processes)},
    {FIELD(ProfileHeap, peak_bytes, FIELD_LARGE)},
    {FIELD(ProfileHeap, is_scanned, FIELD_FLAG)},
    {FIELD(ProfileHeap, samples, FIELD_PACKED)},
    {0},
};

#define HEAP_FIGURE(member) .name = #member, .offset = offsetof(ProfileHeapSite, figures.member), .type = FIELD_LARGE
static const SchemaField heap_site_fields[] = {
    {REFERENCE(ProfileHeapSite, heap, heaps)},
    {REFERENCE(ProfileHeapSite, scope, scopes)},
    {FIELD(ProfileHeapSite, node, FIELD_SMALL)},
    {HEAP_FIGURE(allocations)},
    {HEAP_FIGURE(bytes)},
    {HEAP_FIGURE(peak_bytes)},
    {HEAP_FIGURE(temporary)},
    {HEAP_FIGURE(live_bytes)},
    {HEAP_FIGURE(live_blocks)},
    {HEAP_FIGURE(lost_bytes)},
    {HEAP_FIGURE(lost_blocks)},
    {HEAP_FIGURE(indirect_bytes)},
    {HEAP_FIGURE(reachable_bytes)},
    {HEAP_FIGURE(interior_bytes)},
    {0},
};

static const char *const bad_free_kinds[] = {"double", "wild", NULL};
static const SchemaField bad_free_fields[] = {
    {REFERENCE(ProfileBadFree, scope, scopes)},
    {FIELD(ProfileBadFree, node, FIELD_SMALL)},
    {FIELD(ProfileBadFree, kind, FIELD_CHOICE), .choices = bad_free_kinds},
    {FIELD(ProfileBadFree, count, FIELD_LARGE)},
    {FIELD(ProfileBadFree, address, FIELD_LARGE)},
    {FIELD(ProfileBadFree, allocation_node, FIELD_SMALL), .optional = true},
    {0},
};

static const char *const metric_kinds[] = {"sum", "whole", "finding", NULL};
static const SchemaField metric_fields[] = {
    {FIELD(ProfileMetric, tool, FIELD_TEXT)},
    {FIELD(ProfileMetric, name, FIELD_TEXT)},
    {FIELD(ProfileMetric, kind, FIELD_CHOICE), .choices = metric_kinds},
    {FIELD(ProfileMetric, unit, FIELD_TEXT), .optional = true},
    {FIELD(ProfileMetric, role, FIELD_TEXT), .optional = true},
    {FIELD(ProfileMetric, other_role, FIELD_TEXT), .optional = true},
    {FIELD(ProfileMetric, detail, FIELD_TEXT), .optional = true},
    {FIELD(ProfileMetric, total, FIELD_LARGE)},
    {FIELD(ProfileMetric, whole, FIELD_LARGE), .optional = true},
    {0},
};

static const char *const object_kinds[] = {"unknown", "static", "heap", "stack", NULL};
static const SchemaField object_fields[] = {
    {FIELD(ProfileObject, kind, FIELD_CHOICE), .choices = object_kinds},
    {FIELD(ProfileObject, name, FIELD_TEXT), .optional = true},
    {FIELD(ProfileObject, module, FIELD_TEXT), .optional = true},
    {FIELD(ProfileObject, address, FIELD_LARGE), .optional = true},
    {FIELD(ProfileObject, size, FIELD_LARGE), .optional = true},
    {FIELD(ProfileObject, node, FIELD_SMALL), .optional = true},
    {REFERENCE(ProfileObject, thread, threads), .optional = true},
    {0},
};

static const SchemaField context_fields[] = {
    {FIELD(ProfileContexts, contexts, FIELD_PACKED)},
    {FIELD(ProfileContexts, charges, FIELD_PACKED)},
    {0},
};

const SchemaTable schema_run = {.name = "run", .row_size = sizeof(ProfileRun), .fields = run_fields};
const SchemaTable schema_code = {.name = "code", .row_size = sizeof(PackedCode), .fields = code_fields};

#define TABLE(vector, Type, columns) \
  .name = #vector, .offset = offsetof(Profile, vector), .row_size = sizeof(Type), .fields = (columns)

// Each also needs a rule in compare/merge/tables.c.
const SchemaTable schema_tables[] = {
    {TABLE(command, const char *, text_fields)},
    {TABLE(params, ProfileParam, param_fields)},
    {TABLE(options, const char *, text_fields)},
    {TABLE(warnings, const char *, text_fields)},
    {TABLE(may_vary, const char *, text_fields)},
    {TABLE(modules, ProfileModule, module_fields)},
    {TABLE(files, ProfileFile, file_fields)},
    {TABLE(functions, ProfileFunction, function_fields)},
    {TABLE(inline_names, ProfileNames, name_fields)},
    {TABLE(ranks, ProfileRank, rank_fields)},
    {TABLE(processes, ProfileProcess, process_fields)},
    {TABLE(gaps, ProfileGap, gap_fields), .since = 2},
    {TABLE(threads, ProfileThread, thread_fields)},
    {TABLE(regions, ProfileRegion, region_fields)},
    {TABLE(tallies, ProfileTally, tally_fields)},
    {TABLE(scopes, ProfileScope, scope_fields)},
    {TABLE(paths, ProfilePaths, path_fields)},
    {TABLE(path_blocks, ProfilePathBlocks, path_block_fields)},
    {TABLE(path_corrections, ProfilePathCorrections, path_correction_fields), .since = 2},
    {TABLE(events, ProfileEvents, event_fields), .since = 2},
    {TABLE(timers, ProfileTimer, timer_fields)},
    {TABLE(traces, ProfileTrace, trace_fields)},
    {TABLE(parameters, ProfileParameter, parameter_fields)},
    {TABLE(enumerators, ProfileEnumerator, enumerator_fields)},
    {TABLE(metrics, ProfileMetric, metric_fields)},
    {TABLE(objects, ProfileObject, object_fields)},
    {TABLE(contexts, ProfileContexts, context_fields)},
    {TABLE(heaps, ProfileHeap, heap_fields)},
    {TABLE(heap_sites, ProfileHeapSite, heap_site_fields)},
    {TABLE(bad_frees, ProfileBadFree, bad_free_fields)},
    {TABLE(heap_traces, ProfileTrace, trace_fields)},
    {0},
};

SchemaRows schema_rows(const Profile *profile, size_t offset) {
  SchemaRows rows;
  memcpy(&rows, (const char *)profile + offset, sizeof rows);
  return rows;
}

void schema_set_rows(Profile *profile, size_t offset, SchemaRows rows) {
  memcpy((char *)profile + offset, &rows, sizeof rows);
}

static void renumber_field(Profile *profile, const SchemaTable *table, const SchemaField *field,
                           const uint32_t *indexes) {
  SchemaRows rows = schema_rows(profile, table->offset);
  for (size_t i = 0; i < rows.count; i++) {
    uint32_t *index = (uint32_t *)(rows.items + i * table->row_size + field->offset);
    if (*index != PROFILE_NONE) *index = indexes[*index];
  }
}

void schema_renumber(Profile *profile, size_t target, const uint32_t *indexes) {
  for (const SchemaTable *table = schema_tables; table->name; table++)
    for (const SchemaField *field = table->fields; field->name; field++)
      if (field->type == FIELD_REFERENCE && field->target == target) renumber_field(profile, table, field, indexes);
}

char *schema_plain_path(const char *path) { return memory_format("%s%s", path[0] == '/' ? "" : "./", path); }
