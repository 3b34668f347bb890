// Settles each tree against its thread's flat count, merges the trees, and numbers the nodes in preorder.
#include "import/paths/call_paths.h"

#include <sys/param.h>

#include "import/paths/folding.h"
#include "profile/sums.h"

// The trees of one scope.
typedef struct {
  Tree *trees;
  size_t count;
} Grove;

// What a scope counted, by node of the trie. Indexes may repeat.
typedef VECTOR(Count) Charges;

typedef struct {
  Folding folding;
  VECTOR(uint32_t) frames;  // for each node of the tree in hand
  Charges charges;
  uint64_t calls;  // so far
} Merger;

static uint64_t scope_key(uint32_t thread, uint32_t region) { return (uint64_t)thread << 32 | region; }

static int compare_trees(const void *left_item, const void *right_item) {
  const Tree *left = left_item, *right = right_item;
  uint64_t a = scope_key(left->thread, left->region), b = scope_key(right->thread, right->region);
  return a != b ? (a > b) - (a < b) : (left->id > right->id) - (left->id < right->id);
}

// Scopes are asked for in the order of the trees, and `next` follows along.
static Grove grove_of(Trees *trees, const LedgerScope *scope, size_t *next) {
  Grove grove = {0};
  for (; *next < trees->all.count; ++*next) {
    Tree *tree = &trees->all.items[*next];
    uint64_t key = scope_key(tree->thread, tree->region), wanted = scope_key(scope->thread, scope->region);
    if (key > wanted) break;
    if (key == wanted && !grove.count++) grove.trees = tree;
  }
  return grove;
}

// The running node gets what the others leave. They can have too much: a thread that is stopped from outside may lose
// part of a trace from its flat count. Returns what no node could take.
static uint64_t settle(Grove grove, uint64_t instructions, RawReader *reader) {
  Tree *last = grove.count ? &grove.trees[grove.count - 1] : NULL;
  TreeNode *running = last && last->nodes.count ? &last->nodes.items[last->running] : NULL;
  if (running) running->instructions = 0;
  for (size_t i = 0; i < grove.count; i++) {
    VECTOR_EACH(node, &grove.trees[i].nodes) {
      if (node->instructions > PROFILE_MAX_COUNT) {
        raw_reader_note_damage(reader, "a call path is overwritten");
        node->instructions = 0;
      }
      node->instructions = MIN(node->instructions, instructions);
      instructions -= node->instructions;
    }
  }
  if (running) running->instructions = instructions;
  return running ? 0 : instructions;
}

static void charge(Merger *merger, uint32_t node, uint64_t instructions, uint64_t calls) {
  if (calls > PROFILE_MAX_COUNT - merger->calls) {
    raw_reader_note_damage(merger->folding.trees->reader, "a call path is overwritten");
    calls = 0;
  }
  if (!instructions && !calls) return;
  merger->calls += calls;
  VECTOR_PUSH(&merger->charges, (Count){node ? node : folding_unknown(&merger->folding), instructions, calls});
}

static void keep_frames(Tree *tree, const uint32_t *frames) {
  for (size_t i = 0; i < tree->nodes.count; i++) {
    VECTOR_PUSH(&tree->frames, frames[i]);
    VECTOR_PUSH(&tree->is_folded, i && frames[i] == frames[tree->nodes.items[i].parent]);
  }
}

// Nearly every node becomes the trie's next, so the frame of a parent that is not yet placed can be guessed.
static void look_ahead(const Merger *merger, const Tree *tree, size_t next) {
  enum { DISTANCE = 12 };
  if (next + 2 * (size_t)DISTANCE >= tree->nodes.count) return;
  const Folding *folding = &merger->folding;
  const TreeNode *node = &tree->nodes.items[next + DISTANCE];
  __builtin_prefetch(&folding->transfers[node[DISTANCE].edge]);
  size_t parent =
      node->parent < next ? merger->frames.items[node->parent] : folding->frames.count + node->parent - next;
  trie_prefetch(&folding->trie, (uint32_t)parent, folding->transfers[node->edge].edge);
}

static void merge_tree(Merger *merger, Tree *tree) {
  if (!tree->nodes.count) return;
  VECTOR_RESERVE(&merger->frames, tree->nodes.count);
  uint32_t *frames = merger->frames.items;
  frames[0] = 0;
  charge(merger, 0, tree->nodes.items[0].instructions, 0);
  for (size_t i = 1; i < tree->nodes.count; i++)
    tree->nodes.items[i].edge = folding_find_transfer(&merger->folding, tree->nodes.items[i].edge);
  for (size_t i = 1; i < tree->nodes.count; i++) {
    const TreeNode *node = &tree->nodes.items[i];
    look_ahead(merger, tree, i);
    Placement place = folding_place(&merger->folding, frames[node->parent], &merger->folding.transfers[node->edge]);
    frames[i] = place.frame;
    charge(merger, place.frame, node->instructions, place.called == place.frame ? node->calls : 0);
    if (place.called && place.called != place.frame) charge(merger, place.called, 0, node->calls);
    if (place.marker) charge(merger, place.marker, 0, node->calls);
  }
  const RecordingPlan *plan = &raw_reader_header(merger->folding.trees->reader)->plan;
  if (plan->is_timed || plan->per_path || plan->heap || plan->has_tools) keep_frames(tree, frames);
  VECTOR_FREE(&tree->nodes);
}

// Scope i's charges are those before ends[i].
static void pack_charges(Profile *profile, const Charges *charges, const size_t *ends, const uint32_t *indexes,
                         size_t node_count) {
  Sums sums = sums_new(node_count);
  for (size_t scope = 0, i = 0; scope < profile->scopes.count; scope++) {
    for (; i < ends[scope]; i++)
      sums_add(&sums, (Count){indexes[charges->items[i].index], charges->items[i].count, charges->items[i].taken});
    profile->scopes.items[scope].paths = sums_take(&sums, &profile->arena);
  }
  sums_free(&sums);
}

void call_paths_export(Trees *trees, const Ledger *ledger, Functions *functions) {
  if (raw_reader_header(trees->reader)->plan.flat) return;
  Profile *profile = functions->sources.profile;
  VECTOR_SORT(&trees->all, compare_trees);
  Merger merger = {.folding = folding_new(trees, functions)};
  VECTOR_RESERVE(&merger.charges, merger.folding.frames.capacity);
  size_t *ends = memory_zeroed(profile->scopes.count, sizeof *ends);
  for (size_t scope = 0, next = 0; scope < profile->scopes.count; scope++) {
    Grove grove = grove_of(trees, &ledger->scopes.items[scope], &next);
    charge(&merger, 0, settle(grove, profile->scopes.items[scope].instructions, trees->reader), 0);
    for (size_t i = 0; i < grove.count; i++) merge_tree(&merger, &grove.trees[i]);
    ends[scope] = merger.charges.count;
  }
  Paths *paths = &merger.folding.paths;
  uint32_t *indexes = paths_put_in_preorder(&merger.folding.trie, paths);
  pack_charges(profile, &merger.charges, ends, indexes, paths->nodes.count);
  VECTOR_EACH(tree, &trees->all) VECTOR_EACH(frame, &tree->frames) *frame = indexes[*frame];
  VECTOR_FREE(&merger.charges);
  paths_store(profile, paths);
  free(indexes);
  free(ends);
  VECTOR_FREE(&merger.frames);
  folding_free(&merger.folding);
}
