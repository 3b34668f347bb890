// Matches each scope with the first end that covers it, and numbers the regions in the order in which they began.
#include "import/measures/regions.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/search.h"
#include "import/dumps.h"
#include "import/paths/tree_reader.h"
#include "profile/sums.h"

static uint64_t list_of(uint32_t covers, bool for_unmarked) { return (uint64_t)covers << 1 | for_unmarked; }

void regions_add(Regions *regions, uint64_t offset, const RawRegion *raw) {
  VECTOR_PUSH(&regions->all, (Region){offset, arena_string(&regions->arena, raw->name), raw->kind, false});
  map_put(&regions->numbers, raw->id, regions->all.count);
}

void regions_add_end(Regions *regions, const RawRegionEnd *raw) {
  RegionEnd end = {list_of(raw->covers, true),
                   raw->id,
                   raw->fate,
                   arena_string(&regions->arena, raw->name),
                   raw->action,
                   raw->function};
  VECTOR_PUSH(&regions->ends, end);
  end.list = list_of(raw->covers, false);
  if (raw->fate != RAW_END_SET_ASIDE) VECTOR_PUSH(&regions->ends, end);
}

static int compare_ends(const void *left_item, const void *right_item) {
  const RegionEnd *left = left_item, *right = right_item;
  return left->list != right->list ? (left->list < right->list ? -1 : 1)
                                   : (left->id > right->id) - (left->id < right->id);
}

static const RegionEnd *first_end_after(const Regions *regions, uint64_t list, uint32_t id) {
  const RegionEnd *ends = regions->ends.items, wanted = {.list = list, .id = id};
  size_t after = SEARCH(i, 0, regions->ends.count, compare_ends(&ends[i], &wanted) <= 0);
  return after < regions->ends.count && ends[after].list == list ? &ends[after] : NULL;
}

static Region *find_region(const Regions *regions, uint32_t id) {
  uint64_t number = map_get(&regions->numbers, id);
  return number ? &regions->all.items[number - 1] : NULL;
}

static RawRegionKind kind_of(const Regions *regions, uint32_t id) {
  const Region *region = find_region(regions, id);
  return region ? region->kind : id && id != RAW_REGION_STOPPED ? RAW_REGION_NUMBERED : RAW_REGION_UNMARKED;
}

// NULL if there is none.
static const RegionEnd *end_of(const Regions *regions, const LedgerScope *scope, const Tasks *tasks) {
  bool is_unmarked = kind_of(regions, scope->region) == RAW_REGION_UNMARKED;
  const Process *process = tasks_process_of_thread(tasks, scope->thread);
  const RegionEnd *own = first_end_after(regions, list_of(scope->thread, is_unmarked), scope->region);
  const RegionEnd *shared = process ? first_end_after(regions, list_of(process->id, is_unmarked), scope->region) : NULL;
  // What a benchmark's children do is part of its lap.
  bool is_bench = raw_reader_header(tasks->reader)->plan.bench;
  while (is_bench && !own && !shared && process && process->parent < process->id) {
    process = tasks_process(tasks, process->parent);
    if (process) shared = first_end_after(regions, list_of(process->id, is_unmarked), scope->region);
  }
  return !shared || (own && own->id < shared->id) ? own : shared;
}

// What one scope counted into.
typedef struct {
  uint32_t region;   // its id
  const char *name;  // or NULL
  uint64_t key;      // the same for all scopes of one region of the profile; 0 for the outside
  uint32_t scope;
} Share;

static Share share_of(const Regions *regions, const Ledger *ledger, const Tasks *tasks, uint32_t index) {
  const LedgerScope *scope = &ledger->scopes.items[index];
  const RegionEnd *end = end_of(regions, scope, tasks);
  RawRegionKind kind = kind_of(regions, scope->region);
  if (end ? end->fate != RAW_END_EMIT : kind == RAW_REGION_UNMARKED) return (Share){.scope = index};
  Share share = {.region = scope->region, .key = scope->region, .scope = index};
  if (kind == RAW_REGION_NAMED) {
    share.name = find_region(regions, scope->region)->name;
    share.key = hash_string(share.name) | 1;
  } else if (end && (*end->name || kind == RAW_REGION_UNMARKED)) {
    share.name = end->name;
    share.key |= (uint64_t)end->id << 32;
  }
  return share;
}

static uint64_t entries_of(const Regions *regions, RawReader *reader, const Region *region) {
  RawRegion now;
  raw_reader_copy(reader, region->offset, &now, sizeof now);
  return now.entries < PROFILE_MAX_COUNT / regions->all.count ? now.entries : 0;
}

// `census bench` keeps only the scopes of the highest standing that the run has.
typedef enum { STANDING_VOID, STANDING_OUTSIDE, STANDING_UNNAMED, STANDING_NAMED } Standing;

static Standing standing_of(const Regions *regions, const Ledger *ledger, const Tasks *tasks, uint32_t index) {
  Share share = share_of(regions, ledger, tasks, index);
  const Region *region = find_region(regions, share.region);
  if (raw_reader_header(ledger->reader)->triggers.count)
    return region && entries_of(regions, ledger->reader, region) ? STANDING_UNNAMED : STANDING_VOID;
  if (!share.key) return STANDING_OUTSIDE;
  if (share.name && strncmp(share.name, "Metadata:", strlen("Metadata:")) == 0)
    return STANDING_VOID;  // CodSpeed's first dump
  return share.name && *share.name ? STANDING_NAMED : STANDING_UNNAMED;
}

static bool leaves_parts_out(const Ledger *ledger) {
  const RawHeader *header = raw_reader_header(ledger->reader);
  return header->triggers.count || header->plan.bench;
}

static void mark_what_ran(Ledger *ledger) {
  VECTOR_EACH(piece, &ledger->pieces->all) piece->ran = false;
  ledger->instructions = 0;
  VECTOR_EACH(scope, &ledger->scopes) {
    for (PieceReader reader = ledger_read_pieces(ledger, scope); ledger_next_piece(&reader);) {
      Piece *piece = &ledger->pieces->all.items[reader.counts.count.index];
      piece->ran = true;
      ledger->instructions += reader.counts.count.count * piece->instruction_count;
    }
  }
}

void regions_discard(Regions *regions, Ledger *ledger, const Tasks *tasks) {
  VECTOR_SORT(&regions->ends, compare_ends);
  if (!leaves_parts_out(ledger)) return;
  bool is_bench = raw_reader_header(ledger->reader)->plan.bench;
  size_t kept = 0, count = ledger->scopes.count;
  Standing best = STANDING_OUTSIDE;
  for (uint32_t i = 0; is_bench && i < count; i++) best = MAX(best, standing_of(regions, ledger, tasks, i));
  VECTOR_EACH(scope, &ledger->scopes) {
    const RegionEnd *end = end_of(regions, scope, tasks);
    uint32_t index = (uint32_t)(scope - ledger->scopes.items);
    if (is_bench ? standing_of(regions, ledger, tasks, index) == best : !end || end->fate == RAW_END_EMIT) {
      ledger->scopes.items[kept++] = *scope;
      continue;
    }
    VECTOR_FREE(&scope->pieces);
    VECTOR_FREE(&scope->tallies.packer);
  }
  ledger->scopes.count = kept;
  if (kept < count) mark_what_ran(ledger);
}

static uint64_t key_of(uint32_t space, uint64_t position) { return position ^ (uint64_t)space << 47; }

void regions_keep_callers(Ledger *ledger, Trees *trees) {
  if (!leaves_parts_out(ledger)) return;
  while (ledger_work_ahead(ledger)) continue;  // a caller's piece may have no counts
  Map scopes = {0}, sites = {0}, callees = {0};
  VECTOR_EACH(scope, &ledger->scopes) map_put(&scopes, (uint64_t)scope->thread << 32 | scope->region, 1);
  TreeReader reader = {0};
  VECTOR(bool) is_counted = {0};  // by cell
  VECTOR_EACH(generation, &trees->all) {
    tree_reader_open(&reader, trees, generation);
    VECTOR_RESERVE(&is_counted, (size_t)reader.count + 1);
    for (const TreeCell *cell = &reader.cell; tree_reader_next(&reader);) {
      bool counts = cell->step != TREE_NO_STEP &&
                    (cell->parent ? is_counted.items[cell->parent]
                                  : map_get(&scopes, (uint64_t)generation->of.thread << 32 | cell->region));
      if (!(is_counted.items[cell->index] = counts)) continue;
      const TreeStep *step = &trees->steps.items[cell->step];
      map_put(&sites, key_of(step->site.space, step->site.position), 1);
      map_put(&callees, key_of(step->callee.space, step->callee.position), 1);
    }
  }
  VECTOR_FREE(&is_counted);
  tree_reader_free(&reader);
  VECTOR_EACH(piece, &ledger->pieces->all) {
    if (piece->ran || !piece->instruction_count) continue;
    uint64_t last = piece->position + piece->size - piece_steps(piece)[piece->instruction_count - 1].length;
    piece->ran =
        map_get(&sites, key_of(piece->space, last)) || map_get(&callees, key_of(piece->space, piece->position));
  }
  map_free(&scopes);
  map_free(&sites);
  map_free(&callees);
}

static int compare_shares(const void *left_item, const void *right_item) {
  const Share *left = left_item, *right = right_item;
  if (left->region != right->region) return left->region < right->region ? -1 : 1;
  return (left->key > right->key) - (left->key < right->key);
}

static void add_region(Profile *profile, const Share *share, bool is_alone) {
  uint32_t number =
      profile->regions.count ? profile->regions.items[profile->regions.count - 1].number + 1 : share->key != 0;
  char numbered[32];
  snprintf(numbered, sizeof numbered, "region %u", number);
  const char *name = share->name && *share->name ? share->name
                     : number                    ? numbered
                     : is_alone                  ? PROFILE_WHOLE_REGION
                                                 : "outside";
  VECTOR_PUSH(&profile->regions, (ProfileRegion){.name = arena_string(&profile->arena, name), .number = number});
}

// Once for each record, however many threads were in it.
static uint64_t take_entries(Regions *regions, RawReader *reader, uint32_t id) {
  Region *region = find_region(regions, id);
  if (!region || region->is_counted) return 0;
  region->is_counted = true;
  return entries_of(regions, reader, region);
}

// All stretches of one name are one benchmark.
static Share as_benchmark(Share share) {
  if (!share.key) return share;
  if (!share.name || !*share.name) share.name = IMPORT_UNNAMED_BENCHMARK;
  share.key = hash_string(share.name) | 1;
  return share;
}

// A lap is an entry of a region, or all that one dump ends.
static uint64_t take_laps(const Regions *regions, const RegionEnd *end, const Share *share, uint64_t entries,
                          Map *ends) {
  if (!end || kind_of(regions, share->region) == RAW_REGION_NAMED) return entries;
  bool is_new = !map_get(ends, end->id);
  map_put(ends, end->id, 1);
  return is_new;
}

void regions_export(Regions *regions, const Ledger *ledger, const Tasks *tasks, Profile *profile) {
  VECTOR(Share) shares = {0};
  for (uint32_t i = 0; i < ledger->scopes.count; i++) VECTOR_PUSH(&shares, share_of(regions, ledger, tasks, i));
  bool is_bench = raw_reader_header(ledger->reader)->plan.bench;
  if (is_bench) VECTOR_EACH(share, &shares) *share = as_benchmark(*share);
  VECTOR_SORT(&shares, compare_shares);
  Map numbers = {0}, ends = {0};
  VECTOR_EACH(share, &shares) {
    if (!map_get(&numbers, share->key)) {
      add_region(profile, share, !shares.items[shares.count - 1].key);
      map_put(&numbers, share->key, profile->regions.count);
    }
    uint32_t index = profile->scopes.items[share->scope].region = (uint32_t)map_get(&numbers, share->key) - 1;
    uint64_t entries = take_entries(regions, ledger->reader, share->region);
    profile->regions.items[index].entries += entries;
    if (is_bench && share->key)
      profile->regions.items[index].laps +=
          take_laps(regions, end_of(regions, &ledger->scopes.items[share->scope], tasks), share, entries, &ends);
  }
  map_free(&ends);
  map_free(&numbers);
  VECTOR_FREE(&shares);
}

static int compare_dumps(const void *left_item, const void *right_item) {
  const Dump *left = left_item, *right = right_item;
  return (left->id > right->id) - (left->id < right->id);
}

Dumps regions_list_dumps(const Regions *regions, const Ledger *ledger, const Tasks *tasks) {
  Dumps dumps = {.of_scopes = memory_zeroed(ledger->scopes.count, sizeof *dumps.of_scopes)};
  VECTOR_EACH(end, &regions->ends) {
    uint32_t covers = (uint32_t)(end->list >> 1);
    if (end->fate != RAW_END_EMIT || end->list != list_of(covers, false)) continue;
    const Process *of_thread = tasks_process_of_thread(tasks, covers);
    uint32_t process = (uint32_t)map_get(&tasks->process_numbers, of_thread ? of_thread->id : covers) - 1;
    uint32_t thread = of_thread ? tasks_thread_index(tasks, covers) : PROFILE_NONE;
    VECTOR_PUSH(&dumps.all, (Dump){end->id, process, thread, end->name, end->action, end->function});
  }
  VECTOR_SORT(&dumps.all, compare_dumps);
  for (size_t i = 0; i < ledger->scopes.count; i++) {
    const RegionEnd *end = end_of(regions, &ledger->scopes.items[i], tasks);
    dumps.of_scopes[i] = end ? end->id : 0;
  }
  return dumps;
}

static const char *why_not_fired(const RawTrigger *trigger) {
  static const char *const causes[] = {
      [RAW_TRIGGER_MARKER] = "the program ran no such marker",
      [RAW_TRIGGER_TOGGLE] = "the program ran no such CALLGRIND_TOGGLE_COLLECT while instrumentation was on",
      [RAW_TRIGGER_SSC] = "the program ran no SSC mark with that tag",
      [RAW_TRIGGER_FUNCTION] = "no function that it matches was called",
      [RAW_TRIGGER_ICOUNT] = "no thread ran that many instructions",
      [RAW_TRIGGER_ICOUNT_AFTER] = "no thread ran that many more instructions",
  };
  if (trigger->kind == RAW_TRIGGER_FUNCTION && trigger->role == RAW_ROLE_STOP)
    return "no function that it matches was called in one";
  return trigger->kind < COUNT_OF(causes) ? causes[trigger->kind] : "it is unknown";
}

static bool option_has_fired(const RawTriggers *triggers, const RawTrigger *trigger) {
  for (const RawTrigger *other = triggers->all; other < triggers->all + triggers->count; other++)
    if (other->fired && other->option == trigger->option && other->role == trigger->role) return true;
  return false;
}

static void warn_of_triggers(const RawTriggers *triggers, const Profile *profile, Warnings *warnings) {
  for (const RawTrigger *trigger = triggers->all; trigger < triggers->all + triggers->count; trigger++) {
    if (trigger->implied || trigger->option >= profile->options.count || option_has_fired(triggers, trigger)) continue;
    bool stops = trigger->role == RAW_ROLE_STOP, is_empty = !profile->run.instructions;
    if (stops && is_empty) continue;
    char *text = memory_format("%s never %s a region%s: %s", profile->options.items[trigger->option],
                               stops ? "stopped" : "started", is_empty ? ", so nothing was counted" : "",
                               why_not_fired(trigger));
    warnings_add(warnings, text);
    free(text);
  }
}

void regions_warn(const RawHeader *header, const Profile *profile, Warnings *warnings) {
  const RawTriggers *triggers = &header->triggers;
  if (triggers->count <= RAW_MAX_TRIGGERS) warn_of_triggers(triggers, profile, warnings);
  if (triggers->regions_taken > RAW_MAX_REGIONS)
    warnings_add(warnings, "the run has more than 10,000 regions; the rest are added up as 'later regions'");
  if (triggers->ends_taken <= RAW_MAX_REGIONS) return;
  warnings_add_gap(warnings, 0, ASPECT_COUNTS,
                   "the run has more than 10,000 emits, dumps and zeros; the rest were ignored");
}

void regions_free(Regions *regions) {
  VECTOR_FREE(&regions->all);
  VECTOR_FREE(&regions->ends);
  map_free(&regions->numbers);
  arena_free(&regions->arena);
}
