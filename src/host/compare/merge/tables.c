// A table without a rule here fails a test, and a merge refuses a profile that has rows in it. The schema tells how to
// carry a column of any other type, but a blob or a node of the call paths must be named in its table's rule.
#include "compare/merge/tables.h"

#include <sys/param.h>

#include "compare/merge/merge.h"
#include "compare/merge/restate.h"
#include "compare/merge/rows.h"
#include "profile/gaps.h"

typedef enum {
  APPENDED,  // each part has rows of its own
  SHARED,    // rows that are alike become one
  SOURCES,   // the same, before the code
  ELSEWHERE,
} Way;

typedef struct {
  size_t slot;
  Way way;
  const char *opaque;  // its blobs and nodes: each is restated, or holds no index
  Restate *restate;
  const char *unkeyed;  // columns in which rows that are alike may differ: each is combined, or derived afterwards
  void (*combine)(Profile *result, void *kept, const void *row);
} Rule;

static uint64_t add_counts(uint64_t left, uint64_t right) {
  return MIN(MIN(left, PROFILE_MAX_COUNT) + MIN(right, PROFILE_MAX_COUNT), PROFILE_MAX_COUNT);
}

// A machine that only runs the program may lack its sources.
static void combine_files(Profile *result, void *kept, const void *row) {
  const char **hash = &((ProfileFile *)kept)->hash, *other = ((const ProfileFile *)row)->hash;
  if (!*hash && other) *hash = arena_string(&result->arena, other);
}

static void combine_regions(Profile *result, void *kept, const void *row) {
  (void)result;
  ProfileRegion *region = kept;
  region->entries = add_counts(region->entries, ((const ProfileRegion *)row)->entries);
  region->laps = add_counts(region->laps, ((const ProfileRegion *)row)->laps);
}

static void combine_metrics(Profile *result, void *kept, const void *row) {
  (void)result;
  ProfileMetric *metric = kept;
  metric->whole = add_counts(metric->whole, ((const ProfileMetric *)row)->whole);
}

// A table comes after those that it refers to.
static const Rule RULES[] = {
    {SLOT(command), .way = ELSEWHERE},  // these five are in runs.c
    {SLOT(options), .way = ELSEWHERE},
    {SLOT(params), .way = ELSEWHERE},
    {SLOT(warnings), .way = ELSEWHERE},
    {SLOT(ranks), .way = ELSEWHERE},
    {SLOT(may_vary), .way = SHARED},
    {SLOT(files), SOURCES, .unkeyed = "hash", .combine = combine_files},
    {SLOT(inline_names), .way = SOURCES},
    {SLOT(modules), .way = ELSEWHERE},  // code.c
    {SLOT(functions), .way = ELSEWHERE},
    {SLOT(paths), ELSEWHERE, .opaque = "edges nodes"},  // paths.c
    {SLOT(processes), APPENDED, .restate = restate_process},
    {SLOT(gaps), .way = APPENDED},
    {SLOT(threads), .way = APPENDED},
    {SLOT(regions), SHARED, .restate = restate_region, .unkeyed = "instructions entries laps",
     .combine = combine_regions},
    {SLOT(tallies), SHARED, .restate = restate_tally, .unkeyed = "total"},
    {SLOT(scopes), APPENDED, .opaque = "blocks tallies paths", .restate = restate_scope},
    {SLOT(path_blocks), APPENDED, .opaque = "counts", .restate = restate_path_blocks},
    {SLOT(path_corrections), APPENDED, .opaque = "corrections", .restate = restate_path_corrections},
    {SLOT(events), APPENDED, .opaque = "in_code on_paths", .restate = restate_events},
    {SLOT(timers), APPENDED, .opaque = "histogram", .restate = restate_timer},
    {SLOT(traces), APPENDED, .opaque = "calls", .restate = restate_trace},
    {SLOT(parameters), .way = SHARED},
    {SLOT(enumerators), .way = SHARED},
    {SLOT(heaps), APPENDED, .opaque = "samples"},
    {SLOT(heap_sites), APPENDED, .opaque = "node", .restate = restate_heap_site},
    {SLOT(bad_frees), APPENDED, .opaque = "node allocation_node", .restate = restate_bad_free},
    {SLOT(heap_traces), APPENDED, .opaque = "calls", .restate = restate_heap_trace},
    {SLOT(metrics), SHARED, .unkeyed = "total whole", .combine = combine_metrics},
    {SLOT(objects), SHARED, .opaque = "node", .restate = restate_object},
    {SLOT(contexts), ELSEWHERE, .opaque = "contexts charges"},  // restate_contexts
};

static const Rule *rule_for(size_t offset) {
  for (const Rule *rule = RULES; rule < RULES + COUNT_OF(RULES); rule++)
    if (rule->slot == SLOT_AT(offset)) return rule;
  return NULL;
}

static bool knows_column(const Rule *rule, const SchemaField *field) {
  if (field->type == FIELD_PACKED || strstr(field->name, "node")) return rows_list_has(rule->opaque, field->name);
  if (field->type != FIELD_REFERENCE) return true;
  if (field->target == offsetof(Profile, blocks)) return rule->restate == restate_tally;
  const Rule *target = rule_for(field->target);
  if (target == rule) return rule->way == APPENDED || rule->slot == SLOT(functions);
  return target && target < rule && target->slot != SLOT(ranks);
}

bool merge_knows_table(const SchemaTable *table, Error *err) {
  const Rule *rule = rule_for(table->offset);
  if (!rule) return error_set(err, "there is no rule for merging the table %s", table->name);
  for (const SchemaField *field = table->fields; field->name; field++)
    if (!knows_column(rule, field))
      return error_set(err, "there is no rule for merging the column %s of the table %s", field->name, table->name);
  return true;
}

// Two rows of one part stay apart, however alike they are.
static uint32_t share_row(Merger *merger, const Rule *rule, const SchemaTable *table, const void *row, Map *uses) {
  Interner *keys = &merger->keys[rule->slot];
  rows_add_to_key(keys, table, row, rule->unkeyed);
  uint32_t number = interner_end_distinct(keys, uses);
  SchemaRows kept = schema_rows(merger->result, table->offset);
  if (number == kept.count)
    rows_append(merger->result, table, row);
  else if (rule->combine)
    rule->combine(merger->result, kept.items + number * table->row_size, row);
  return number;
}

static void carry_table(Merger *merger, Part *part, const Rule *rule) {
  const SchemaTable *table = rows_table(rule->slot);
  SchemaRows rows = schema_rows(part->profile, table->offset);
  uint32_t *numbers = part->numbers[rule->slot] = part_new_numbers(part, rows.count);
  size_t first = schema_rows(merger->result, table->offset).count;
  for (size_t i = 0; i < rows.count; i++) numbers[i] = (uint32_t)(first + i);
  void *row = arena_allocate(&part->profile->arena, table->row_size);
  Map uses = {0};
  for (size_t i = 0; i < rows.count; i++) {
    rows_translate(part, table, memcpy(row, rows.items + i * table->row_size, table->row_size));
    if (rule->restate) rule->restate(merger, part, row, i);
    if (rule->way == APPENDED)
      rows_append(merger->result, table, row);
    else
      numbers[i] = share_row(merger, rule, table, row, &uses);
  }
  map_free(&uses);
}

void merge_tables_carry_sources(Merger *merger, Part *part) {
  for (const Rule *rule = RULES; rule < RULES + COUNT_OF(RULES); rule++)
    if (rule->way == SOURCES) carry_table(merger, part, rule);
}

void merge_tables_carry_counts(Merger *merger, Part *part) {
  for (const Rule *rule = RULES; rule < RULES + COUNT_OF(RULES); rule++)
    if (rule->way == APPENDED || rule->way == SHARED) carry_table(merger, part, rule);
}

// Parameters and enumerators both begin with the index that they are sorted by.
static int compare_owners(const void *left_item, const void *right_item) {
  uint32_t left = *(const uint32_t *)left_item, right = *(const uint32_t *)right_item;
  return (left > right) - (left < right);
}

static int compare_regions(const void *left, const void *right) {
  return compare_owners(&((const ProfileRegion *)left)->number, &((const ProfileRegion *)right)->number);
}

// The ranks that an earlier merge lacked may be here now.
static void settle_rank_gaps(Profile *result) {
  size_t kept = 0;
  VECTOR_EACH(gap, &result->gaps) if (gap->aspect != ASPECT_RANKS) result->gaps.items[kept++] = *gap;
  result->gaps.count = kept;
  Error why;
  if (profile_lacks_ranks(result, &why)) profile_add_gap(result, PROFILE_NONE, ASPECT_RANKS, "%s", why.text);
}

void merge_tables_finish(Profile *result) {
  settle_rank_gaps(result);
  free(rows_sort(result, SLOT(parameters), compare_owners));
  free(rows_sort(result, SLOT(enumerators), compare_owners));
  free(rows_sort(result, SLOT(regions), compare_regions));
  uint32_t number = 0;
  VECTOR_EACH(region, &result->regions) {
    if (region->number)
      region->number = ++number;
    else if (result->regions.count == 1)
      region->name = "all";
  }
}
