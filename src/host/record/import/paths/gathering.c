// A tree's running node gets what the others leave, since its unit has not added all yet. They can also have too much:
// a thread that is stopped from outside may lose part of a trace from its flat count.
#include "import/paths/gathering.h"

#include <sys/param.h>

static uint64_t scope_key(uint32_t thread, uint32_t region) { return (uint64_t)thread << 32 | region; }

static uint64_t add_scope(Gathering *gathering, uint64_t key, uint64_t instructions) {
  VECTOR_PUSH(&gathering->scopes, (GatheredScope){key, .left = instructions});
  map_put(&gathering->scope_numbers, key, gathering->scopes.count);
  return gathering->scopes.count;
}

Gathering gathering_new(Trees *trees, Folding *folding, const Ledger *ledger) {
  const Profile *profile = folding->functions->sources.profile;
  Gathering gathering = {trees, folding, .reader.keeps_to_files = !ledger};
  for (size_t i = 0; ledger && i < profile->scopes.count; i++)
    add_scope(&gathering, scope_key(ledger->scopes.items[i].thread, ledger->scopes.items[i].region),
              profile->scopes.items[i].instructions);
  return gathering;
}

uint32_t *gathering_confirm(Gathering *gathering, const Ledger *ledger, ChargeTaker *take, void *context) {
  const Profile *profile = gathering->folding->functions->sources.profile;
  uint32_t *indexes = memory_zeroed(gathering->scopes.count, sizeof *indexes);
  bool holds = gathering->scopes.count == profile->scopes.count;
  for (uint32_t i = 0; holds && i < profile->scopes.count; i++) {
    uint64_t number =
        map_get(&gathering->scope_numbers, scope_key(ledger->scopes.items[i].thread, ledger->scopes.items[i].region));
    const GatheredScope *scope = number ? &gathering->scopes.items[number - 1] : NULL;
    uint64_t all = profile->scopes.items[i].instructions, taken = scope ? PROFILE_MAX_COUNT - scope->left : 0;
    holds = scope && (taken == all || (taken < all && scope->running));
    if (holds) indexes[number - 1] = i;
    if (holds && taken < all) take(context, (uint32_t)number - 1, (Count){scope->running - 1, all - taken, 0});
  }
  if (holds) return indexes;
  free(indexes);
  return NULL;
}

void gathering_free(Gathering *gathering) {
  map_free(&gathering->scope_numbers);
  VECTOR_FREE(&gathering->scopes);
  VECTOR_FREE(&gathering->roots);
  tree_reader_free(&gathering->reader);
  VECTOR_FREE(&gathering->cells);
}

static Gathered root_for(Gathering *gathering, uint32_t thread, uint32_t region) {
  uint64_t number = map_get(&gathering->scope_numbers, scope_key(thread, region));
  if (!number && gathering->folding->guesses)
    number = add_scope(gathering, scope_key(thread, region), PROFILE_MAX_COUNT);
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
  count.count = MIN(count.count, gathering->scopes.items[scope].left);
  if (!count.count && !count.taken) return;
  gathering->scopes.items[scope].left -= count.count;
  gathering->calls += count.taken;
  take(context, scope, count);
}

void gather(Gathering *gathering, const Generation *generation, ChargeTaker *take, void *context) {
  TreeReader *reader = &gathering->reader;
  tree_reader_open(reader, gathering->trees, generation);
  uint32_t running = generation->is_last ? reader->running : 0;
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
  if (running >= gathering->cells.count || cells[running].scope == GATHER_NO_SCOPE) return;
  if (gathering->folding->guesses)
    gathering->scopes.items[cells[running].scope].running = cells[running].frame.node + 1;
  else
    charge(gathering, cells[running].scope, (Count){cells[running].frame.node, UINT64_MAX, 0}, take, context);
}
