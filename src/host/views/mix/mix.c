// Splits the chosen part of a run into groups, and gives each its rows.
#include "views/mix/mix.h"
#include "views/mix/rows.h"
#include "views/views.h"

const char *mix_key_name(unsigned index) {
  static const char *const names[] = {"opcode", "category", "extension", "isa-set", "length",
                                      "form",   "memory",   "flops",     NULL};
  return names[index];
}

const char *mix_grouping_name(unsigned index) {
  static const char *const names[] = {"run", "thread", "function", NULL};
  return names[index];
}

typedef struct {
  const Profile *profile;
  const MixOptions *options;
  Selection selection;
  MixRows *rows;
  Usage usage;
  bool has_instructions;  // some were chosen
} Mixer;

static void finish_group(Mixer *mixer, const Usage *code, size_t group) {
  Amounts all = amounts_of_all(&mixer->usage);
  if (mixer->options->is_static ? all.static_instructions : all.instructions) {
    mixer->has_instructions = true;
    mix_rows_add(mixer->rows, &mixer->usage, code, group);
  }
  usage_clear(&mixer->usage);
}

static void add_chosen_code(const Mixer *mixer, Usage *usage) {
  for (size_t i = 0; i < mixer->profile->functions.count; i++)
    if (selection_touches(&mixer->selection, (uint32_t)i)) usage_add_code(usage, i);
}

// For each owner, a chain of its items: first[owner], then next[item], each plus one.
typedef struct {
  uint32_t *first, *next;
} Chains;

static Chains chains_new(size_t owners, size_t items) {
  return (Chains){memory_zeroed(owners, sizeof(uint32_t)), memory_zeroed(items, sizeof(uint32_t))};
}

static void chains_add(Chains chains, uint32_t owner, uint32_t item) {
  chains.next[item] = chains.first[owner];
  chains.first[owner] = item + 1;
}

static void chains_free(Chains chains) {
  free(chains.first);
  free(chains.next);
}

static void mix_threads(Mixer *mixer) {
  const Profile *profile = mixer->profile;
  Usage code = usage_new(mixer->usage.classified);
  code.selection = &mixer->selection;
  add_chosen_code(mixer, &code);
  Chains scopes = chains_new(profile->threads.count, profile->scopes.count);
  for (uint32_t i = 0; i < profile->scopes.count; i++)
    if (mixer->selection.scopes[i]) chains_add(scopes, profile->scopes.items[i].thread, i);
  for (size_t thread = 0; thread < profile->threads.count; thread++) {
    for (uint32_t number = scopes.first[thread]; number; number = scopes.next[number - 1])
      usage_add_scope(&mixer->usage, &profile->scopes.items[number - 1], &mixer->selection);
    finish_group(mixer, &code, thread);
  }
  chains_free(scopes);
  usage_free(&code);
}

// One group for each function, or one for all.
static void mix_functions(Mixer *mixer) {
  const Profile *profile = mixer->profile;
  Usage *kept = mixer->options->kept;
  if (kept && kept->uses) {
    usage_copy(&mixer->usage, kept);
    finish_group(mixer, NULL, 0);
    return;
  }
  BlockCount *counts = selection_block_counts(profile, &mixer->selection);
  uint64_t *tally_counts = selection_tally_counts(profile, &mixer->selection);
  Chains tallies = chains_new(profile->functions.count, profile->tallies.count);
  for (uint32_t i = 0; i < profile->tallies.count; i++) {
    uint32_t block = profile->tallies.items[i].block;
    if (block != PROFILE_NONE) chains_add(tallies, profile->blocks.items[block].function, i);
  }
  for (size_t i = 0; i < profile->functions.count; i++) {
    if (!selection_touches(&mixer->selection, (uint32_t)i)) continue;
    const ProfileFunction *function = &profile->functions.items[i];
    usage_add_code(&mixer->usage, i);
    for (size_t block = function->first_block; block < function->first_block + function->block_count; block++)
      usage_add_block(&mixer->usage, block, counts[block].executions);
    for (uint32_t number = tallies.first[i]; number; number = tallies.next[number - 1])
      usage_add_tally(&mixer->usage, number - 1, tally_counts[number - 1]);
    if (mixer->options->per == MIX_PER_FUNCTION) finish_group(mixer, NULL, i);
  }
  if (kept) {
    *kept = usage_new(mixer->usage.classified);
    usage_copy(kept, &mixer->usage);
  }
  finish_group(mixer, NULL, 0);
  chains_free(tallies);
  free(tally_counts);
  free(counts);
}

static void add_figure(Table *table, const char *key, ColumnType type, Cell value) {
  VECTOR_PUSH(&table->figures, (Figure){{.key = key, .type = type}, value});
}

// Of the whole run, whatever the filters.
static void add_figures(Mixer *mixer, Table *table) {
  MixKey by = mixer->options->by;
  if (by != MIX_BY_FLOPS && by != MIX_BY_MEMORY) return;
  bool is_static = mixer->options->is_static;
  VECTOR_EACH(scope, &mixer->profile->scopes) usage_add_scope(&mixer->usage, scope, NULL);
  for (size_t i = 0; is_static && i < mixer->profile->functions.count; i++) usage_add_code(&mixer->usage, i);
  Amounts all = amounts_of_all(&mixer->usage);
  if (by == MIX_BY_FLOPS) {
    table->whole = is_static ? all.static_flops : all.flops;
    add_figure(table, "flops", COLUMN_COUNT, (Cell){.number = table->whole});
    if (!table->whole)
      table_note(table, "there is no floating-point arithmetic in this %s", is_static ? "file" : "run");
  }
  if (is_static) return;
  add_figure(table, "bytes_read", COLUMN_COUNT, (Cell){.number = all.bytes_read});
  add_figure(table, "bytes_written", COLUMN_COUNT, (Cell){.number = all.bytes_written});
  uint64_t bytes = all.bytes_read + all.bytes_written;
  if (by == MIX_BY_FLOPS && bytes)
    add_figure(table, "arithmetic_intensity", COLUMN_REAL, (Cell){.real = (double)all.flops / (double)bytes});
}

static void note_masks(Table *table) {
  int masked = table_find_column(table, "masked");
  for (size_t i = 0; masked >= 0 && i < table->rows.count; i++) {
    const Row *row = table->rows.items[i];
    if (!row_has(row, masked) || !row->cells[masked].number || !row->cells[0].number) continue;
    table_note(table, "masked rows count every lane, active or not, so their flops are an upper bound");
    return;
  }
}

static void fill(Mixer *mixer, Table *table) {
  table->whole = mixer->profile->run.instructions;
  (mixer->options->per == MIX_PER_THREAD ? mix_threads : mix_functions)(mixer);
  if (!mixer->has_instructions && !table->notes.count)
    view_explain_emptiness("instructions", &mixer->options->filter, table);
  else if (mixer->has_instructions && !table->rows.count)
    table_note(table, "none of these instructions accesses memory");
  if (mixer->has_instructions) add_figures(mixer, table);
  note_masks(table);
  if (!mixer->options->is_static) table_sort(table, table_find_column(table, "static_count"));
  table_sort(table, 0);
}

bool mix_make(const ClassifiedCode *classified, const MixOptions *options, Table *table, Error *err) {
  Mixer mixer = {classified->profile, options, .rows = mix_rows_new(classified, options, table),
                 .usage = usage_new(classified)};
  mixer.usage.selection = &mixer.selection;
  bool done = selection_make(mixer.profile, &options->filter, false, &mixer.selection, table, err);
  if (done) fill(&mixer, table);
  selection_free(&mixer.selection);
  usage_free(&mixer.usage);
  mix_rows_free(mixer.rows);
  if (!done) table_free(table);
  return done;
}
