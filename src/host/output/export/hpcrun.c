// HPCToolkit's measurement file, version 4.0: a tree of call sites, with metrics on its leaves. It is big-endian, and
// a footer says where each section lies.
#include <ctype.h>
#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "base/map.h"
#include "base/trie.h"
#include "export/formats.h"
#include "query/paths/frames.h"

enum { METRIC_RAW = 1, METRIC_INTEGER = 1, NO_COLUMN = -1, MAX_MODULES = 65530 /* the ids above are for GPUs */ };

typedef struct {
  uint32_t module;  // from 1; 0 for the root, and for a frame that is in no function
  uint64_t address;
  bool is_call;
} FrameAddress;

typedef struct {
  Export *export;
  VECTOR(const char *) columns;  // the metrics' names
  int *tool_columns;             // for each of the profile's metrics
  const Contexts *contexts;
  Trie trie;  // its labels are indexes of places
  VECTOR(FrameAddress) places;
  Map place_numbers;
  VECTOR(uint64_t) values;  // for each node of the trie, one for each column
  uint32_t *sites;          // for each node of the paths: the trie's node for the call that led there
  VECTOR(uint32_t) pending;
  uint64_t offset;  // in the file
} Tree;

static uint32_t child(Tree *tree, uint32_t parent, uint32_t function, uint64_t address, bool is_call) {
  uint32_t module = function == PROFILE_NONE ? 0 : tree->export->profile->functions.items[function].module + 1;
  const uint64_t parts[] = {module, address, is_call};
  uint64_t key = hash_bytes(parts, sizeof parts), number = map_get(&tree->place_numbers, key);
  if (!number) {
    map_put(&tree->place_numbers, key, number = tree->places.count);
    VECTOR_PUSH(&tree->places, (FrameAddress){module, address, is_call});
  }
  uint32_t node = trie_child(&tree->trie, parent, (uint32_t)number);
  while (tree->values.count < (node + 1) * tree->columns.count) VECTOR_PUSH(&tree->values, 0);
  return node;
}

// The call that led to a node of the paths. Where it has no site, as before a signal handler, that is the caller's
// entry.
static uint32_t follow(Tree *tree, uint32_t parent, uint32_t node) {
  const Paths *paths = &tree->export->query.selection.paths;
  const PathEdge *edge = paths_edge(paths, node);
  if (edge->caller != PROFILE_NONE) return child(tree, parent, edge->caller, edge->site, true);
  uint32_t caller = paths_edge(paths, paths->nodes.items[node].parent)->callee;
  if (caller == PROFILE_NONE) return parent;
  return child(tree, parent, caller, tree->export->profile->functions.items[caller].address, true);
}

// The same for a whole path, laid below a node of the trie.
static uint32_t follow_path(Tree *tree, uint32_t parent, uint32_t node) {
  const Paths *paths = &tree->export->query.selection.paths;
  for (; node; node = paths->nodes.items[node].parent) VECTOR_PUSH(&tree->pending, node);
  while (tree->pending.count) parent = follow(tree, parent, tree->pending.items[--tree->pending.count]);
  return parent;
}

static uint32_t site_of(Tree *tree, uint32_t node) {
  const Paths *paths = &tree->export->query.selection.paths;
  for (uint32_t at = node; at && !tree->sites[at]; at = paths->nodes.items[at].parent) VECTOR_PUSH(&tree->pending, at);
  while (tree->pending.count) {
    uint32_t at = tree->pending.items[--tree->pending.count];
    tree->sites[at] = follow(tree, tree->sites[paths->nodes.items[at].parent], at);
  }
  return tree->sites[node];
}

static void add_value(Tree *tree, uint32_t node, int column, uint64_t value) {
  tree->values.items[node * tree->columns.count + (size_t)column] += value;
}

// A path's own cost is at its function's entry.
static void add_paths(Tree *tree, int column, const uint64_t *costs) {
  const Profile *profile = tree->export->profile;
  const Paths *paths = &tree->export->query.selection.paths;
  for (uint32_t node = 1; node < paths->nodes.count; node++) {
    if (!costs[node]) continue;
    const PathEdge *edge = paths_edge(paths, node);
    uint64_t entry = frame_at_entry(profile, frame_of_callee(profile, edge)).address;
    add_value(tree, child(tree, site_of(tree, node), edge->callee, entry, false), column, costs[node]);
  }
}

// An instruction in a hidden frame is shown at the call that led into it.
static uint32_t add_instruction(Tree *tree, uint32_t parent, const Context *context, bool is_call) {
  uint32_t exit = tree->export->fates[context->node].exit;
  const PathEdge *edge = &tree->export->query.selection.paths.edges.items[exit];
  return child(tree, parent, exit ? edge->caller : context->function, exit ? edge->site : context->address, is_call);
}

// With only_findings, the second context's path goes on below the first's instruction.
static void add_charge(Tree *tree, const Charge *charge) {
  const Export *export = tree->export;
  const Context *context = &tree->contexts->all.items[charge->context];
  uint32_t node = export_node(export, context->node);
  if (tree->tool_columns[charge->metric] == NO_COLUMN || !node || !export->query.selection.scopes[context->scope])
    return;
  const Context *other = export->options->only_findings && charge->other != PROFILE_NONE
                             ? &tree->contexts->all.items[charge->other]
                             : NULL;
  uint32_t leaf = add_instruction(tree, site_of(tree, node), context, other != NULL);
  if (other) leaf = add_instruction(tree, follow_path(tree, leaf, export->fates[other->node].kept), other, false);
  add_value(tree, leaf, tree->tool_columns[charge->metric], charge->amount);
}

static void add_tool_column(Tree *tree, const ProfileMetric *metric) {
  if (metric->kind == METRIC_WHOLE || (tree->export->options->only_findings && metric->kind != METRIC_FINDING)) return;
  tree->tool_columns[metric - tree->export->profile->metrics.items] = (int)tree->columns.count;
  VECTOR_PUSH(&tree->columns, metric->name);
}

static void put_bytes(Tree *tree, const char *bytes, size_t count) {
  text_add_bytes(&tree->export->text, bytes, count);
  tree->offset += count;
  export_drain(tree->export);
}

static void put(Tree *tree, uint64_t number, size_t size) {
  uint64_t big = htobe64(number);
  put_bytes(tree, (const char *)&big + sizeof big - size, size);
}

static void put_string(Tree *tree, const char *string) {
  Text shown = {0};
  text_add_escaped(&shown, string);
  put(tree, shown.count, 4);
  put_bytes(tree, shown.items, shown.count);
  VECTOR_FREE(&shown);
}

// The one thread that was chosen; else the first.
static uint32_t first_thread(const Export *export) {
  for (size_t i = 0; i < export->profile->scopes.count; i++)
    if (export->query.selection.scopes[i]) return export->profile->scopes.items[i].thread;
  return 0;
}

static const ProfileProcess *process_of(const Profile *profile, uint32_t thread) {
  return &profile->processes.items[profile->threads.items[thread].process];
}

static void put_header(Tree *tree) {
  const Profile *profile = tree->export->profile;
  uint32_t thread = first_thread(tree->export);
  const ProfileProcess *process = process_of(profile, thread);
  const char *path = process->name;
  VECTOR_EACH(module, &profile->modules) {
    if (module->is_program && strcmp(module->name, process->name) == 0) path = module->path;
  }
  char *number = memory_format("%" PRIu32, thread), *pid = memory_format("%" PRIu32, process->pid);
  const char *const pairs[] = {"program-name", process->name, "program-path", path,
                               "thread-id",    number,        "process-id",   pid};
  put_bytes(tree, "HPCRUN-profile____04.00b", 24);
  put(tree, COUNT_OF(pairs) / 2, 4);
  for (size_t i = 0; i < COUNT_OF(pairs); i++) put_string(tree, pairs[i]);
  free(number);
  free(pid);
}

static void put_modules(Tree *tree) {
  const Profile *profile = tree->export->profile;
  put(tree, profile->modules.count, 4);
  for (size_t i = 0; i < profile->modules.count; i++) {
    put(tree, i + 1, 2);
    put_string(tree, profile->modules.items[i].path);
    put(tree, 0, 8);  // flags
  }
}

// Ids are even, since an odd one says that a trace refers to it. The file's root is above the trie's.
enum { ROOT_ID = 2 };
static uint64_t id_of(size_t node) { return ROOT_ID + 2 * (node + 1); }

// Without a module, eight letters take the place of the address.
static void put_node(Tree *tree, uint64_t id, uint64_t parent, FrameAddress place, const char *placeholder) {
  put(tree, id, 4);
  put(tree, parent, 4);
  put(tree, place.module, 2);
  if (place.module)
    put(tree, place.address, 8);
  else
    put_bytes(tree, placeholder, 8);
  put(tree, true, 1);  // it has all its callers
}

static void put_nodes(Tree *tree) {
  const Profile *profile = tree->export->profile;
  uint32_t thread = first_thread(tree->export);
  bool is_main = profile->threads.items[thread].tid == process_of(profile, thread)->pid;
  put(tree, tree->trie.nodes.count + 1, 8);
  put_node(tree, ROOT_ID, 0, (FrameAddress){0}, "^Primary");
  put_node(tree, id_of(0), ROOT_ID, (FrameAddress){0}, is_main ? "| Main  " : "| Thread");
  for (size_t node = 1; node < tree->trie.nodes.count; node++) {
    TrieNode link = tree->trie.nodes.items[node];
    put_node(tree, id_of(node), id_of(link.parent), tree->places.items[link.label], "*Unnorm ");
  }
}

static void put_metrics(Tree *tree) {
  static const char flags[16] = {[0] = METRIC_RAW, [2] = METRIC_INTEGER, [6] = true /* shown */, [7] = true /* in % */};
  static const char sampling[2 + 2 + 8 + 8];  // by perf_event
  put(tree, tree->columns.count, 4);
  VECTOR_EACH(name, &tree->columns) {
    put_string(tree, *name);
    put_string(tree, *name);  // description
    put_bytes(tree, flags, sizeof flags);
    put(tree, 1, 8);       // period
    put_string(tree, "");  // formula
    put_string(tree, "");  // format
    put_bytes(tree, sampling, sizeof sampling);
  }
}

// The parts of a thread's identity.
enum { ID_RANK = 2, ID_THREAD = 3, ID_IS_LOGICAL = 3 << 14 };

static void put_id_names(Tree *tree) {
  static const char *const names[] = {"SUMMARY", "NODE", [ID_RANK] = "RANK", [ID_THREAD] = "THREAD"};
  put(tree, COUNT_OF(names), 2);
  for (size_t kind = 0; kind < COUNT_OF(names); kind++) {
    put(tree, kind, 2);
    put_string(tree, names[kind]);
  }
}

static void put_id(Tree *tree, unsigned kind, uint32_t number) {
  put(tree, ID_IS_LOGICAL | kind, 2);
  put(tree, number, 8);  // physical
  put(tree, number, 8);
}

static size_t count_values(const Tree *tree, size_t node) {
  size_t count = 0;
  for (size_t i = 0; i < tree->columns.count; i++) count += tree->values.items[node * tree->columns.count + i] != 0;
  return count;
}

// The thread's identity, the values that are not zero, and where each node's values start.
static void put_values(Tree *tree) {
  uint32_t thread = first_thread(tree->export);
  put(tree, 2, 2);
  put_id(tree, ID_RANK, process_of(tree->export->profile, thread)->rank);
  put_id(tree, ID_THREAD, thread);
  size_t values = 0, nodes = 0;
  for (size_t node = 0; node < tree->trie.nodes.count; node++) {
    values += count_values(tree, node);
    nodes += count_values(tree, node) != 0;
  }
  put(tree, values, 8);
  put(tree, nodes, 4);
  for (size_t i = 0; i < tree->values.count; i++) {
    if (!tree->values.items[i]) continue;
    put(tree, tree->values.items[i], 8);
    put(tree, i % tree->columns.count, 2);
  }
  for (size_t node = 0, start = 0; node < tree->trie.nodes.count; start += count_values(tree, node++)) {
    if (!count_values(tree, node)) continue;
    put(tree, id_of(node), 4);
    put(tree, start, 8);
  }
  put_bytes(tree, "end!", 4);
  put(tree, values, 8);
}

static void put_file(Tree *tree) {
  static void (*const sections[])(Tree *) = {put_header, put_modules, put_nodes, put_metrics, put_id_names, put_values};
  uint64_t bounds[COUNT_OF(sections) + 1] = {0};
  for (size_t i = 0; i < COUNT_OF(sections); i++) {
    sections[i](tree);
    bounds[i + 1] = tree->offset;
  }
  for (size_t i = 0; i < COUNT_OF(sections); i++) {
    put(tree, bounds[i], 8);
    put(tree, bounds[i + 1], 8);
  }
  put(tree, bounds[COUNT_OF(sections)], 8);
  put_bytes(tree, "HPCRUNsm", 8);
}

// Without --metric it has the usual one, the calls and those of the tools.
static bool fill(Tree *tree, Error *err) {
  Export *export = tree->export;
  const Query *query = &export->query;
  bool with_paths = !export->options->only_findings;
  for (size_t i = 0; i < export->profile->metrics.count; i++) tree->tool_columns[i] = NO_COLUMN;
  for (const Metric *metric = query->metrics.items; metric < query->metrics.items + query->shown; metric++) {
    if (metric->described) add_tool_column(tree, metric->described);
    if (!metric->described && with_paths) VECTOR_PUSH(&tree->columns, metric->name);
    if (query->is_named && tree->columns.count <= (size_t)(metric - query->metrics.items))
      return error_set(err, "--findings: %s is not charged to pairs of contexts", metric->name);
  }
  if (with_paths && !query->is_named) VECTOR_PUSH(&tree->columns, calls_metric->name);
  VECTOR_EACH(metric, &export->profile->metrics) if (!query->is_named) add_tool_column(tree, metric);
  if (!tree->columns.count)
    return error_set(err, "this profile has no findings; record with --tool, as in --tool dead-stores");
  VECTOR_EACH(column, &tree->columns) VECTOR_PUSH(&tree->values, 0);
  for (size_t i = 0; with_paths && i < query->shown; i++)
    if (!query->metrics.items[i].described) add_paths(tree, (int)i, query->on_paths[i].own);
  if (with_paths && !query->is_named) add_paths(tree, 1, query->selection.paths.calls);
  VECTOR_EACH(charge, &tree->contexts->charges) add_charge(tree, charge);
  return true;
}

bool export_hpcrun(Export *export, Error *err) {
  const Profile *profile = export->profile;
  if (profile->modules.count > MAX_MODULES) return error_set(err, "hpcrun holds at most 65,530 modules");
  if (!profile->threads.count) return error_set(err, "this profile has no thread; record again");
  const Contexts *contexts = query_contexts(&export->query);  // they name the nodes of the whole tree
  if (!export_open_paths(export, err)) return false;
  Tree tree = {export, .contexts = contexts, .tool_columns = memory_zeroed(profile->metrics.count, sizeof(int)),
               .trie = trie_new(export->query.selection.paths.nodes.count),
               .sites = memory_zeroed(export->query.selection.paths.nodes.count, sizeof(uint32_t))};
  VECTOR_PUSH(&tree.places, (FrameAddress){.is_call = true});
  bool done = fill(&tree, err);
  if (done) put_file(&tree);
  VECTOR_FREE(&tree.columns);
  VECTOR_FREE(&tree.places);
  VECTOR_FREE(&tree.values);
  VECTOR_FREE(&tree.pending);
  map_free(&tree.place_numbers);
  trie_free(&tree.trie);
  free(tree.tool_columns);
  free(tree.sites);
  return done;
}

char *hpcrun_file_name(const Profile *profile, uint32_t thread) {
  const ProfileProcess *process = process_of(profile, thread);
  // The fields are the program, MPI rank, thread, host, pid and generation.
  char *name = memory_format("%.100s-%06" PRIu32 "-%03" PRIu32 "-00000000-%" PRIu32 "-0.hpcrun",
                             basename(process->name), process->rank, thread, process->pid);
  for (char *c = name; *c; c++)
    if (!isalnum((unsigned char)*c) && !strchr("+-._", *c)) *c = '_';
  return name;
}
