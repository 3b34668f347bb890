// Within one profile, a function is its module, its stable name and its source file. Without a file, statics that have
// one symbol are told apart by their order.
#include "compare/diff/identity.h"

#include <string.h>

#include "base/map.h"
#include "profile/twins.h"
#include "query/benchmarks.h"
#include "query/inlined/sources.h"
#include "query/stable_names.h"

uint64_t identity_key(uint64_t key, const char *text) {
  const uint64_t parts[] = {key, text ? hash_string(text) : 0};
  return hash_bytes(parts, sizeof parts);
}

static uint32_t find_or_add(Map *known, uint64_t key, RunCosts *costs, CostLevel level, const CostItem *item) {
  if (!map_get(known, key)) map_put(known, key, costs_add_item(costs, level, *item)->index + 1);
  return (uint32_t)map_get(known, key) - 1;
}

uint32_t *identify_modules(RunCosts *costs) {
  const Profile *profile = costs->profile;
  uint32_t *item_of = memory_zeroed(profile->modules.count, sizeof *item_of);
  Map known = {0};
  VECTOR_EACH(module, &profile->modules) {
    CostItem item = {.name = module->name,
                     .full_name = stable_module_name(module->name, &costs->arena),
                     .build_id = module->build_id,
                     .is_program = module->is_program,
                     .is_system = module->is_system};
    item_of[module - profile->modules.items] =
        find_or_add(&known, identity_key(0, item.full_name), costs, LEVEL_MODULE, &item);
  }
  map_free(&known);
  return item_of;
}

uint32_t *identify_regions(RunCosts *costs) {
  const Profile *profile = costs->profile;
  uint32_t *item_of = memory_zeroed(profile->regions.count, sizeof *item_of);
  Map known = {0};
  VECTOR_EACH(region, &profile->regions) {
    CostItem item = {.name = region->name, .full_name = region->name};
    item_of[region - profile->regions.items] =
        find_or_add(&known, identity_key(0, item.name), costs, LEVEL_REGION, &item);
  }
  map_free(&known);
  return item_of;
}

uint32_t *identify_benchmarks(RunCosts *costs) {
  const Profile *profile = costs->profile;
  uint32_t *item_of = memory_zeroed(profile->regions.count, sizeof *item_of);
  Map known = {0};
  for (size_t i = 0; i < profile->regions.count; i++) {
    const ProfileRegion *region = &profile->regions.items[i];
    item_of[i] = PROFILE_NONE;
    if (!region_is_benchmark(region) || !costs->query->selection.regions[i]) continue;
    item_of[i] = find_or_add(&known, identity_key(0, region->name), costs, LEVEL_BENCHMARK,
                             &(CostItem){.name = region->name, .full_name = region->name});
    CostItem *item = &costs->items[LEVEL_BENCHMARK].items[item_of[i]];
    item->laps += region->laps;
    if (region->failure) item->failure = region->failure;
  }
  map_free(&known);
  return item_of;
}

static CostItem describe(RunCosts *costs, const ProfileFunction *function, uint32_t module_item, const char **symbol) {
  const ProfileModule *module = &costs->profile->modules.items[function->module];
  ProfileNames names = stable_function_names(&function->names, &costs->arena);
  size_t prefix = strlen(module->name);
  bool is_unnamed = strncmp(names.name, module->name, prefix) == 0 && strncmp(names.name + prefix, "+0x", 3) == 0;
  if (is_unnamed) names = function->names;
  if (is_unnamed && module->kind == MODULE_GENERATED) {  // its address is that of one run
    names = (ProfileNames){module->name, module->name, module->name};
    is_unnamed = false;
  }
  *symbol = names.symbol;
  return (CostItem){.name = names.name,
                    .full_name = is_unnamed ? names.name + prefix : names.full_name,
                    .symbol = function->names.symbol,
                    .aliases = function->aliases,
                    .file = profile_file_path(costs->profile, function->file),
                    .module = module_item,
                    .line = function->line,
                    .unnamed_size = is_unnamed ? function->size : 0,
                    .is_program = module->is_program,
                    .is_system = module->is_system};
}

static void describe_twins(RunCosts *costs, uint32_t holder, CostItem *item) {
  uint32_t first = twins_first(costs->profile, holder);
  if (first == holder) return;
  const char **names = arena_allocate(&costs->arena, (holder - first + 1) * sizeof *names);
  for (uint32_t i = first; i < holder; i++)
    names[i - first] = stable_function_names(&costs->profile->functions.items[i].names, &costs->arena).full_name;
  item->twins = names;
}

static bool is_cold_part(const Profile *profile, const ProfileFunction *function) {
  return function->parent != PROFILE_NONE && profile->functions.items[function->parent].parent == PROFILE_NONE;
}

static void identify_inlined(RunCosts *costs, const uint32_t *module_of, uint32_t *item_of) {
  const Profile *profile = costs->profile;
  SourceFunctions sources = source_functions_find(query_copies(costs->query));
  Map known = {0};  // several modules may be one item
  for (uint32_t i = (uint32_t)profile->functions.count; i < sources.count; i++) {
    if (sources.holders[i] == PROFILE_NONE) continue;
    item_of[i] = item_of[sources.firsts[i]];
    if (sources.firsts[i] != i) continue;
    ProfileFunction inlined = {profile->inline_names.items[profile->inlines.items[i - profile->functions.count].callee],
                               .module = profile->functions.items[sources.holders[i]].module, .file = sources.files[i]};
    const char *symbol;
    CostItem item = describe(costs, &inlined, module_of[inlined.module], &symbol);
    item.is_only_inlined = true;
    item_of[i] = find_or_add(&known, identity_key(identity_key(item.module, item.full_name), item.file), costs,
                             LEVEL_FUNCTION, &item);
  }
  map_free(&known);
  source_functions_free(&sources);
}

uint32_t *identify_functions(RunCosts *costs, const uint32_t *module_of) {
  const Profile *profile = costs->profile;
  const ProfileFunction *functions = profile->functions.items;
  uint32_t *item_of = memory_zeroed(profile->functions.count + profile->inlines.count, sizeof *item_of);
  Map known = {0}, namesakes = {0};
  for (size_t i = 0; i < profile->functions.count; i++) {
    if (is_cold_part(profile, &functions[i]) || function_is_twin(profile, i)) continue;
    const char *symbol;
    CostItem item = describe(costs, &functions[i], module_of[functions[i].module], &symbol);
    describe_twins(costs, (uint32_t)i, &item);
    uint64_t key = identity_key(identity_key(item.module, item.full_name), item.file);
    if (!item.file) {
      uint64_t symbol_key = identity_key(functions[i].module, symbol), earlier = map_get(&namesakes, symbol_key);
      map_put(&namesakes, symbol_key, earlier + 1);
      key += earlier;
    }
    item_of[i] = find_or_add(&known, key, costs, LEVEL_FUNCTION, &item);
  }
  for (uint32_t i = 0; i < profile->functions.count; i++)
    item_of[i] = item_of[twins_holder(profile, is_cold_part(profile, &functions[i]) ? functions[i].parent : i)];
  map_free(&known);
  map_free(&namesakes);
  if (costs->knows_inlined) identify_inlined(costs, module_of, item_of);
  return item_of;
}
