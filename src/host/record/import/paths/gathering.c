// A tree's running node gets what the others leave, since its unit has not added all yet. They can also have too much:
// a thread that is stopped from outside may lose part of a trace from its flat count.
#include "import/paths/gathering.h"

#include <string.h>
#include <sys/param.h>

static uint64_t scope_key(uint32_t thread, uint32_t region) { return (uint64_t)thread << 32 | region; }

static uint64_t add_scope(Gathering *gathering, uint64_t key, uint64_t instructions) {
  VECTOR_PUSH(&gathering->scopes, (GatheredScope){key, .left = instructions});
  map_put(&gathering->scope_numbers, key, gathering->scopes.count);
  return gathering->scopes.count;
}

Gathering gathering_new(Trees *trees, Folding *folding, const Ledger *ledger) {
  const Profile *profile = folding->functions->sources.profile;
  Gathering gathering = {trees, folding, .in_hand.reader.keeps_to_files = !ledger};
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

void reading_free(Reading *reading) {
  tree_reader_free(&reading->reader);
  VECTOR_FREE(&reading->cells);
  *reading = (Reading){0};
}

void gathering_free(Gathering *gathering) {
  map_free(&gathering->scope_numbers);
  VECTOR_FREE(&gathering->scopes);
  VECTOR_FREE(&gathering->roots);
  reading_free(&gathering->in_hand);
  reading_free(&gathering->ahead);
}

static Gathered root_for(Gathering *gathering, uint32_t thread, uint32_t region) {
  uint64_t number = map_get(&gathering->scope_numbers, scope_key(thread, region));
  if (!number && gathering->folding->guesses)
    number = add_scope(gathering, scope_key(thread, region), PROFILE_MAX_COUNT);
  Gathered root = {{.frame.function = PROFILE_NONE}, .scope = number ? (uint32_t)number - 1 : GATHER_NO_SCOPE};
  if (!number || !gathering->keeps_scopes_apart) return root;
  const ScopeRoot *last = gathering->roots.count ? &gathering->roots.items[gathering->roots.count - 1] : NULL;
  if (!last || last->scope != root.scope)
    VECTOR_PUSH(&gathering->roots, (ScopeRoot){root.scope, trie_add_root(gathering->folding->trie)});
  root.place.frame.node = gathering->roots.items[gathering->roots.count - 1].node;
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

static void expect_cells(Reading *reading) {
  VECTOR_RESERVE(&reading->cells, (size_t)reading->reader.count + 1);
  if (!reading->cells.count) VECTOR_PUSH(&reading->cells, (Gathered){.scope = GATHER_NO_SCOPE});
}

static inline void place_cell(Gathering *gathering, Reading *reading) {
  const TreeCell *cell = &reading->reader.cell;
  Gathered parent = cell->step == TREE_NO_STEP ? reading->cells.items[0]
                    : cell->parent             ? reading->cells.items[cell->parent]
                                   : root_for(gathering, reading->reader.generation->of.thread, cell->region);
  Gathered *result = &reading->cells.items[reading->cells.count++];
  *result = parent;
  if (parent.scope == GATHER_NO_SCOPE) return;
  result->place = folding_place(gathering->folding, parent.place.frame, cell->step);
  result->is_folded = result->place.frame.node == parent.place.frame.node;
}

bool gather_copy_ahead(Gathering *gathering, const Generation *generation) {
  gathering->ahead_of = generation->of;
  gathering->ahead.reader.keeps_to_files = true;
  return tree_reader_copy_ahead(&gathering->ahead.reader, gathering->trees, generation);
}

void gather_ahead(Gathering *gathering, const Generation *generation) {
  Reading *reading = &gathering->ahead;
  reading->reader.generation = generation;
  for (expect_cells(reading); tree_reader_next(&reading->reader);) place_cell(gathering, reading);
}

static void take_in_hand(Gathering *gathering, const Generation *generation) {
  Reading *reading = &gathering->in_hand;
  if (gathering->ahead.reader.trees && memcmp(&generation->of, &gathering->ahead_of, sizeof generation->of) == 0) {
    reading_free(reading);
    *reading = gathering->ahead;
    gathering->ahead = (Reading){0};
    tree_reader_rewind(&reading->reader, generation);
  } else {
    tree_reader_open(&reading->reader, gathering->trees, generation);
    reading->cells.count = 0;
  }
  expect_cells(reading);
  gathering->roots.count = 0;
}

void gather(Gathering *gathering, const Generation *generation, ChargeTaker *take, void *context) {
  take_in_hand(gathering, generation);
  Reading *reading = &gathering->in_hand;
  const Gathered *cells = reading->cells.items;
  uint32_t running = generation->is_last ? reading->reader.running : 0;
  for (TreeCell *cell = &reading->reader.cell; tree_reader_next(&reading->reader);) {
    if (cell->index == reading->cells.count) place_cell(gathering, reading);
    uint32_t scope = cells[cell->index].scope;
    if (scope == GATHER_NO_SCOPE) continue;
    Placement place = cells[cell->index].place;
    uint32_t node = place.frame.node;
    if (cell->index == running) {
      gathering->scopes.items[scope].running_instructions =
          cell->instructions <= PROFILE_MAX_COUNT ? cell->instructions : 0;
      cell->instructions = 0;
    }
    check_counts(gathering, cell);
    charge(gathering, scope, (Count){node, cell->instructions, place.called == node ? cell->calls : 0}, take, context);
    if (place.called && place.called != node)
      charge(gathering, scope, (Count){place.called, 0, cell->calls}, take, context);
    if (place.marker) charge(gathering, scope, (Count){place.marker, 0, cell->calls}, take, context);
  }
  if (running >= reading->cells.count || cells[running].scope == GATHER_NO_SCOPE) return;
  uint32_t node = cells[running].place.frame.node;
  if (gathering->folding->guesses)
    gathering->scopes.items[cells[running].scope].running = node + 1;
  else
    charge(gathering, cells[running].scope, (Count){node, UINT64_MAX, 0}, take, context);
}
