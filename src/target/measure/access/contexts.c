// Copies call paths out of the threads' trees, and implements the part of census/tool.h that deals in contexts.
#include "measure/access/contexts.h"

#include <string.h>

#include "base/arena.h"
#include "engine/process.h"
#include "raw/tools.h"

enum { MAX_CHUNKS = UINT32_MAX / WINDOW_BYTES, FIRST_SLOTS = 4 };

static const uint64_t IS_STORED = (uint64_t)1 << 32;

typedef struct {
  InstructionNumber window;  // 0 in a free slot
  uint32_t chunk;
} Slot;

typedef struct {
  uint32_t caller;         // a path's number, or 0
  InstructionNumber site;  // in the caller; 0 if no instruction led here
  InstructionNumber entry;
  uint32_t tree, node;
  // Its chunks, by window. In one table for all paths, nearly every lookup of a large program would miss the caches.
  uint32_t chunk_count, slot_count;
  Slot *slots;
} Path;

typedef struct {
  uint32_t path;
  InstructionNumber window;
} Chunk;

// Both are numbered from 1.
static VECTOR(Path) all_paths;
static VECTOR(Chunk) chunks;
static Map path_numbers;
static Arena slot_memory;
static Map recorded;  // by context: its id, and IS_STORED

static const Path *path_numbered(uint32_t number) {
  static const Path none;
  return number ? &all_paths.items[number - 1] : &none;
}

static Chunk chunk_of(CensusContext context) {
  size_t index = context / WINDOW_BYTES - (size_t)1;
  return index < chunks.count ? chunks.items[index] : (Chunk){0};
}

static Slot *find_slot(const Path *path, InstructionNumber window) {
  for (size_t i = (window * 0x9e3779b97f4a7c15) >> 40;; i++) {
    Slot *slot = &path->slots[i & (path->slot_count - 1)];
    if (slot->window == window || !slot->window) return slot;
  }
}

static void grow_slots(Path *path) {
  Path old = *path;
  path->slot_count = old.slot_count ? 2 * old.slot_count : FIRST_SLOTS;
  path->slots = arena_allocate(&slot_memory, path->slot_count * sizeof(Slot));
  for (size_t i = 0; i < old.slot_count; i++)
    if (old.slots[i].window) *find_slot(path, old.slots[i].window) = old.slots[i];
}

static CensusContext context_on(uint32_t number, InstructionNumber place) {
  static bool warned;
  if (!number || !place) return 0;
  Path *path = &all_paths.items[number - 1];
  InstructionNumber window = ALIGN_DOWN(place, WINDOW_BYTES);
  uint32_t chunk = path->slots ? find_slot(path, window)->chunk : 0;
  if (!chunk && chunks.count == MAX_CHUNKS) {
    if (!warned)
      process_warn(thread_current()->process, RAW_GAP_ACCESSES, "a process has too many contexts; later ones are 0");
    warned = true;
    return 0;
  }
  if (!chunk) {
    if (++path->chunk_count > path->slot_count / 4 * 3) grow_slots(path);
    VECTOR_PUSH(&chunks, (Chunk){number, window});
    *find_slot(path, window) = (Slot){window, chunk = (uint32_t)chunks.count};
  }
  return (CensusContext)(chunk * WINDOW_BYTES + place % WINDOW_BYTES);
}

// Whether it is the dynamic linker's jump to a function that it has just looked up.
static bool binds(const Spot *site) {
  static const uint8_t JUMP_TO_R11[] = {0x41, 0xff, 0xe3};
  CodeFile file;
  return site->kind == RAW_SPOT_INDIRECT_JUMP && code_map_file(site->address, &file) &&
         strncmp(basename(file.path), "ld-linux", strlen("ld-linux")) == 0 &&
         memcmp((const void *)site->address, JUMP_TO_R11, sizeof JUMP_TO_R11) == 0;
}

// As in the profile, a function's calls to itself stay on its path, and a first call takes no detour.
static uint32_t add_path(const TreePaths *paths, uint32_t index) {
  const Tree *tree = paths->tree;
  const RawNode *node = &tree->cells[index].node;
  if (node->callee < RAW_FIRST_SPOT) return 0;
  NodeOffset offset = index * sizeof(RawCell);
  uint32_t caller = paths->of_nodes.items[node->parent];
  const Spot *site = node->site >= RAW_FIRST_SPOT ? spot_of(node->site) : NULL, *callee = spot_of(node->callee);
  if (caller && site && tree_function(tree, offset) == tree_function(tree, tree_parent(tree, offset))) return caller;
  if (node->site == RAW_SITE_NONE) return caller;
  Path path = {caller, site ? windows_place(site->address, site->mapping) : 0,
               windows_place(callee->address, callee->mapping), tree->generation.tree,
               .node = tree_number(tree, offset)};
  if (caller && site && binds(site)) {
    path.caller = path_numbered(caller)->caller;
    path.site = path_numbered(caller)->site;
  }
  uint64_t key = hash_bytes(&path, offsetof(Path, node));
  if (!map_get(&path_numbers, key)) {
    VECTOR_PUSH(&all_paths, path);
    map_put(&path_numbers, key, all_paths.count);
  }
  return (uint32_t)map_get(&path_numbers, key);
}

// Parents come before their children in a tree, so its paths are added in its own order.
static uint32_t path_of(TreePaths *paths, NodeOffset node) {
  uint32_t index = node / sizeof(RawNode);
  if (index >= paths->tree->cells->root.count) return 0;
  if (!paths->of_nodes.count) {
    VECTOR_PUSH(&paths->of_nodes, 0);
    memset(&paths->latest, 0, sizeof paths->latest);
  }
  while (paths->of_nodes.count <= index) VECTOR_PUSH(&paths->of_nodes, add_path(paths, paths->of_nodes.count));
  return paths->of_nodes.items[index];
}

CensusContext contexts_at(TreePaths *paths, NodeOffset node, InstructionNumber place) {
  if (!place) return 0;
  InstructionNumber window = ALIGN_DOWN(place, WINDOW_BYTES);
  if (paths->latest.node != node || paths->latest.window != window || !paths->of_nodes.count) {
    paths->latest.chunk = context_on(path_of(paths, node), window);
    paths->latest.node = node;
    paths->latest.window = window;
  }
  return paths->latest.chunk ? paths->latest.chunk + place % WINDOW_BYTES : 0;
}

void contexts_prefetch(const TreePaths *paths, NodeOffset node) {
  size_t index = node / sizeof(RawNode);
  if (index < paths->of_nodes.count) __builtin_prefetch(path_numbered(paths->of_nodes.items[index])->slots);
}

static CensusContext entry_of(uint32_t path) { return context_on(path, path_numbered(path)->entry); }

CensusContext contexts_entry(TreePaths *paths, NodeOffset node) { return entry_of(path_of(paths, node)); }

InstructionNumber contexts_place(CensusContext context) {
  Chunk chunk = chunk_of(context);
  return chunk.path ? chunk.window + context % WINDOW_BYTES : 0;
}

static uint32_t record(CensusContext context, bool stores) {
  InstructionNumber place = contexts_place(context);
  uint64_t known = map_get(&recorded, context);
  if (!place || (known && (!stores || (known & IS_STORED)))) return (uint32_t)known;
  const Path *path = path_numbered(chunk_of(context).path);
  RawContext *written = raw_writer_reserve(&raw, RAW_CONTEXT, sizeof *written);
  uint32_t id = known ? (uint32_t)known : raw_writer_new_id(&raw);
  *written =
      (RawContext){written->record, id, path->tree, path->node, windows_mapping(place), windows_address(place), stores};
  raw_writer_publish(&raw, &written->record, sizeof *written);
  map_put(&recorded, context, id | (stores ? IS_STORED : 0));
  return id;
}

uint32_t contexts_record(CensusContext context) { return record(context, false); }
uint32_t census_store(CensusContext context) { return record(context, true); }

uint64_t census_address(CensusContext context) { return windows_address(contexts_place(context)); }
CensusContext census_entry(CensusContext context) { return entry_of(chunk_of(context).path); }

CensusContext census_parent(CensusContext context) {
  const Path *path = path_numbered(chunk_of(context).path);
  return path->site ? context_on(path->caller, path->site) : entry_of(path->caller);
}

bool census_same_callers(CensusContext a, CensusContext b) {
  return chunk_of(a).path && chunk_of(a).path == chunk_of(b).path;
}

bool census_same_block(CensusContext a, CensusContext b) {
  return census_same_callers(a, b) && windows_share_block(contexts_place(a), contexts_place(b));
}
