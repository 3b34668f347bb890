// Pairs items in rounds, each with a weaker key than the last. A round pairs those that are still single and whose key
// no other single one has, so that a doubt is left to the next round instead of being guessed at.
#include "compare/diff/comparison.h"

#include <string.h>

#include "base/map.h"
#include "compare/diff/identity.h"

#define AMBIGUOUS UINT64_MAX

typedef enum {
  BY_PATH,
  BY_THREE_FOLDERS,
  BY_TWO_FOLDERS,
  BY_FOLDER,
  BY_FILE_NAME,
  BY_SIZE_AND_COST,  // this and the next are for functions without a symbol, whose addresses move
  BY_SIZE,
  BY_NAME,
  BY_ORDER,       // the first namesake with the first, and so on
  BY_SHORT_NAME,  // the debug data may not have the parameters of a function that was inlined
  BY_BARE_NAME,   // nor its scopes
  BY_BEING_LEFT,  // the only function without a symbol that is still single
  BY_PROGRAM,     // a program that was renamed
  ROUND_COUNT
} Round;

static const char *path_tail(const char *path, size_t folders) {
  const char *start = path + strlen(path);
  while (start > path && (start[-1] != '/' || folders--)) start--;
  return start;
}

static const char *without_scopes(const char *name) {
  const char *colon = memrchr(name, ':', strcspn(name, "<"));
  return colon ? colon + 1 : name;
}

// 0 if the item sits this round out.
static uint64_t key_of(const CostItem *item, uint64_t module, Round round) {
  const uint64_t shape[] = {module, item->unnamed_size, round == BY_SIZE ? 0 : item->instructions};
  if (round == BY_SIZE_AND_COST || round == BY_SIZE) return item->unnamed_size ? hash_bytes(shape, sizeof shape) : 0;
  if (round == BY_BEING_LEFT) return item->unnamed_size && cost_item_ran(item) ? module : 0;
  if (round == BY_PROGRAM) return item->is_program && !module;
  if (round == BY_SHORT_NAME || round == BY_BARE_NAME)
    return item->file
               ? identity_key(identity_key(module, round == BY_BARE_NAME ? without_scopes(item->name) : item->name),
                              path_tail(item->file, 0))
               : 0;
  if (round >= BY_NAME) return identity_key(module, item->full_name);
  if (round != BY_PATH && !item->file) return 0;
  uint64_t key = identity_key(module, item->full_name) + item->unnamed_size;
  return identity_key(key, round == BY_PATH ? item->file : path_tail(item->file, BY_FILE_NAME - round));
}

typedef struct {
  Comparison *comparison;
  CostLevel level;
  uint32_t *partners[SIDE_COUNT];  // by item: the other side's, plus one
} Matcher;

// Maps the key of each single item to its index plus one.
static Map index_singles(const Matcher *matcher, Side side, Round round) {
  const CostItems *items = &matcher->comparison->runs[side]->items[matcher->level];
  const uint32_t *modules = matcher->comparison->pair_of[side][LEVEL_MODULE];
  Map index = {0}, namesakes = {0};
  for (uint32_t i = 0; i < items->count; i++) {
    if (matcher->partners[side][i]) continue;
    const CostItem *item = &items->items[i];
    uint64_t key = key_of(item, matcher->level == LEVEL_FUNCTION ? modules[item->module] + 1 : 0, round);
    if (!key) continue;
    if (round == BY_ORDER || round == BY_SIZE_AND_COST) {
      uint64_t earlier = map_get(&namesakes, key);
      map_put(&namesakes, key, earlier + 1);
      key += earlier;
    }
    map_put(&index, key, map_get(&index, key) ? AMBIGUOUS : i + 1);
  }
  map_free(&namesakes);
  return index;
}

static void match_round(Matcher *matcher, Round round) {
  Map old = index_singles(matcher, SIDE_OLD, round), new = index_singles(matcher, SIDE_NEW, round);
  for (const MapSlot *slot = old.slots; slot && slot < old.slots + old.capacity; slot++) {
    uint64_t partner = slot->value && slot->value != AMBIGUOUS ? map_get(&new, slot->key) : 0;
    if (!partner || partner == AMBIGUOUS) continue;
    RunCosts *const *runs = matcher->comparison->runs;
    if ((round == BY_SHORT_NAME || round == BY_BARE_NAME) &&
        !runs[SIDE_OLD]->items[matcher->level].items[slot->value - 1].is_only_inlined &&
        !runs[SIDE_NEW]->items[matcher->level].items[partner - 1].is_only_inlined)
      continue;
    matcher->partners[SIDE_OLD][slot->value - 1] = (uint32_t)partner;
    matcher->partners[SIDE_NEW][partner - 1] = (uint32_t)slot->value;
  }
  map_free(&old);
  map_free(&new);
}

// Which of several folded functions names their code is up to the linker. So such code, unless it has a partner that
// ran, is paired with one of the others that did.
static void match_twins(Matcher *matcher, Side side) {
  Side other = side == SIDE_OLD ? SIDE_NEW : SIDE_OLD;
  const CostItems *own = &matcher->comparison->runs[side]->items[LEVEL_FUNCTION];
  const CostItem *others = matcher->comparison->runs[other]->items[LEVEL_FUNCTION].items;
  uint32_t *of_own = matcher->partners[side], *of_other = matcher->partners[other];
  Map singles = index_singles(matcher, other, BY_NAME);
  for (uint32_t i = 0; i < own->count; i++) {
    const CostItem *item = &own->items[i];
    for (const char *const *name = item->twins; name && *name; name++) {
      if (!item->has_run || (of_own[i] && others[of_own[i] - 1].has_run)) break;
      uint64_t module = matcher->comparison->pair_of[side][LEVEL_MODULE][item->module] + 1;
      uint64_t partner = map_get(&singles, identity_key(module, *name));
      if (!partner || partner == AMBIGUOUS || of_other[partner - 1] || !others[partner - 1].has_run) continue;
      if (of_own[i]) of_other[of_own[i] - 1] = 0;
      of_own[i] = (uint32_t)partner;
      of_other[partner - 1] = i + 1;
    }
  }
  map_free(&singles);
}

static void match_level(Comparison *comparison, CostLevel level) {
  const CostItems *old = &comparison->runs[SIDE_OLD]->items[level], *new = &comparison->runs[SIDE_NEW]->items[level];
  uint32_t *of_old = memory_zeroed(old->count, sizeof *of_old), *of_new = memory_zeroed(new->count, sizeof *of_new);
  Matcher matcher = {comparison, level, {of_old, of_new}};
  for (Round round = 0; round < ROUND_COUNT; round++) match_round(&matcher, round);
  for (Side side = 0; level == LEVEL_FUNCTION && side < SIDE_COUNT; side++) match_twins(&matcher, side);

  CostPairs *pairs = &comparison->pairs[level];
  for (uint32_t i = 0; i < new->count; i++) {
    VECTOR_PUSH(pairs, (CostPair){{of_new[i] ? &old->items[of_new[i] - 1] : NULL, &new->items[i]}, .is_chosen = true});
    of_new[i] = i;
  }
  for (uint32_t i = 0; i < old->count; i++) {
    if (!of_old[i]) VECTOR_PUSH(pairs, (CostPair){{&old->items[i], NULL}, .is_chosen = true});
    of_old[i] = (of_old[i] ? of_old[i] : (uint32_t)pairs->count) - 1;
  }
  comparison->pair_of[SIDE_OLD][level] = of_old;
  comparison->pair_of[SIDE_NEW][level] = of_new;
}

Comparison comparison_make(RunCosts *old, RunCosts *new) {
  Comparison comparison = {.runs = {old, new}};
  for (CostLevel level = 0; level < LEVEL_COUNT; level++) match_level(&comparison, level);
  return comparison;
}

Cost comparison_cost(const Comparison *comparison, CostName name) {
  return (Cost){name,
                .of = {costs_find(comparison->runs[SIDE_OLD], name), costs_find(comparison->runs[SIDE_NEW], name)}};
}

CostName comparison_usual_name(const Comparison *comparison) {
  RunCosts *new = comparison->runs[SIDE_NEW];
  Cost cycles = comparison_cost(comparison, cost_name_parse("cycles", &new->arena));
  bool has_cycles = cost_is_in_both(cycles) && !cycles.of[SIDE_NEW]->metric.described;
  return has_cycles ? cycles.name : costs_usual_name(new);
}

void comparison_free(Comparison *comparison) {
  for (CostLevel level = 0; level < LEVEL_COUNT; level++) {
    VECTOR_FREE(&comparison->pairs[level]);
    free(comparison->pair_of[SIDE_OLD][level]);
    free(comparison->pair_of[SIDE_NEW][level]);
  }
}
