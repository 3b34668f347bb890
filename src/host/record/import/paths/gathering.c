// A tree's running node gets what the others leave, since its unit has not added all yet. They can also have too much:
// a thread that is stopped from outside may lose part of a trace from its flat count.
#include "import/paths/gathering.h"

#include <sys/param.h>

static uint64_t scope_key(uint32_t thread, uint32_t region) { return (uint64_t)thread << 32 | region; }

Gathering gathering_new(Trees *trees, Folding *folding, const Ledger *ledger) {
  const Profile *profile = folding->functions->sources.profile;
  Gathering gathering = {trees, folding, .left = memory_zeroed(profile->scopes.count, sizeof(uint64_t))};
  for (size_t i = 0; i < profile->scopes.count; i++) {
    map_put(&gathering.scope_numbers, scope_key(ledger->scopes.items[i].thread, ledger->scopes.items[i].region), i + 1);
    gathering.left[i] = profile->scopes.items[i].instructions;
  }
  return gathering;
}

void gathering_free(Gathering *gathering) {
  map_free(&gathering->scope_numbers);
  free(gathering->left);
  VECTOR_FREE(&gathering->roots);
  tree_reader_free(&gathering->reader);
  VECTOR_FREE(&gathering->cells);
}

static Gathered root_for(Gathering *gathering, uint32_t thread, uint32_t region) {
  uint64_t number = map_get(&gathering->scope_numbers, scope_key(thread, region));
  Gathered root = {{.function = PROFILE_NONE}, .scope = number ? (uint32_t)number - 1 : GATHER_NO_SCOPE};
  if (!number || !gathering->keeps_scopes_apart) return root;
  const ScopeRoot *last = gathering->roots.count ? &gathering->roots.items[gathering->roots.count - 1] : NULL;
  if (!last || last->scope != root.scope)
    VECTOR_PUSH(&gathering->roots, (ScopeRoot){root.scope, trie_add_root(gathering->folding->trie)});
  root.frame.node = gathering->roots.items[gathering->roots.count - 1].node;
  return root;
}

static inline void check_counts(Gathering *gathering, TreeCell *cell) {
  if (cell->instructions > PROFILE_MAX_COUNT || cell->calls > (PROFILE_MAX_COUNT - gathering->calls) / 2) {
    raw_reader_note_damage(gathering->trees->reader, "a call path is overwritten");
    cell->instructions = cell->calls = 0;
  }
}

static inline void charge(Gathering *gathering, uint32_t scope, Count count, ChargeTaker *take, void *context) {
  count.count = MIN(count.count, gathering->left[scope]);
  if (!count.count && !count.taken) return;
  gathering->left[scope] -= count.count;
  gathering->calls += count.taken;
  take(context, scope, count);
}

void gather(Gathering *gathering, const Generation *generation, ChargeTaker *take, void *context) {
  const Trees *trees = gathering->trees;
  TreeReader *reader = &gathering->reader;
  tree_reader_open(reader, gathering->trees, generation);
  bool is_last = generation + 1 == trees->all.items + trees->all.count || generation[1].of.tree != generation->of.tree;
  uint32_t running = is_last ? reader->running : 0;
  VECTOR_RESERVE(&gathering->cells, (size_t)reader->count + 1);
  Gathered *cells = gathering->cells.items;
  cells[0] = (Gathered){.scope = GATHER_NO_SCOPE};
  gathering->cells.count = 1;
  gathering->roots.count = 0;
  for (TreeCell *cell = &reader->cell; tree_reader_next(reader); gathering->cells.count++) {
    Gathered parent = cell->step == TREE_NO_STEP ? cells[0]
                      : cell->parent             ? cells[cell->parent]
                                                 : root_for(gathering, generation->of.thread, cell->region);
    cells[cell->index] = parent;
    if (parent.scope == GATHER_NO_SCOPE) continue;
    Placement place = folding_place(gathering->folding, parent.frame, cell->step);
    uint32_t node = place.frame.node;
    cells[cell->index] = (Gathered){place.frame, parent.scope, node == parent.frame.node};
    if (cell->index == running) cell->instructions = 0;
    check_counts(gathering, cell);
    charge(gathering, parent.scope, (Count){node, cell->instructions, place.called == node ? cell->calls : 0}, take,
           context);
    if (place.called && place.called != node)
      charge(gathering, parent.scope, (Count){place.called, 0, cell->calls}, take, context);
    if (place.marker) charge(gathering, parent.scope, (Count){place.marker, 0, cell->calls}, take, context);
  }
  if (running < gathering->cells.count && cells[running].scope != GATHER_NO_SCOPE)
    charge(gathering, cells[running].scope, (Count){cells[running].frame.node, UINT64_MAX, 0}, take, context);
}
