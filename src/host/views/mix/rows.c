// A mix has only the columns that its options give a meaning.
#include "views/mix/rows.h"

typedef enum {
  COUNT,
  STATIC_COUNT,
  NAME,
  INSTRUCTIONS,
  BYTES,
  INTENSITY,
  FUNCTION,
  MODULE,
  THREAD,
  TID,
  THREAD_NAME,
  PREDICATED_TRUE,
  REP_ITERATIONS,
  PREDICATED,
  REACHED,
  STATIC_INSTRUCTIONS,
  PRECISION,
  LANES,
  FMA,
  MASKED,
  BYTES_READ,
  BYTES_WRITTEN,
  FUNCTION_ADDRESS,
  PID,
  FIELD_COUNT
} MixField;

enum { RUN = 1, FLOPS = 2, ACCESSES = 4, PREDICATES = 8, THREADS = 16, FUNCTIONS = 32 };

static const struct {
  Column column;
  unsigned needs;
} fields[] = {
    [COUNT] = {{"count", .type = COLUMN_COUNT}, RUN},
    [STATIC_COUNT] = {{"static_count", .type = COLUMN_COUNT}, 0},
    [NAME] = {{"name", .type = COLUMN_TEXT}, 0},
    [INSTRUCTIONS] = {{"instructions", .type = COLUMN_COUNT}, RUN | FLOPS},
    [BYTES] = {{"bytes", .type = COLUMN_COUNT}, RUN | ACCESSES},
    [INTENSITY] = {{"intensity", .type = COLUMN_REAL}, RUN | FLOPS},
    [FUNCTION] = {{"function", COLUMN_TEXT, .traits = COLUMN_SYMBOL}, FUNCTIONS},
    [MODULE] = {{"module", .type = COLUMN_TEXT}, FUNCTIONS},
    [THREAD] = {{"thread", .type = COLUMN_NUMBER}, THREADS},
    [TID] = {{"tid", .type = COLUMN_NUMBER}, THREADS},
    [THREAD_NAME] = {{"thread_name", .type = COLUMN_TEXT}, THREADS},
    [PREDICATED_TRUE] = {{"predicated_true", .type = COLUMN_COUNT}, PREDICATES},
    [REP_ITERATIONS] = {{"rep_iterations", .type = COLUMN_COUNT}, RUN},
    [PREDICATED] = {{"predicated", COLUMN_COUNT, .traits = COLUMN_DETAIL}, PREDICATES},
    [REACHED] = {{"reached", COLUMN_COUNT, .traits = COLUMN_DETAIL}, RUN},
    [STATIC_INSTRUCTIONS] = {{"static_instructions", COLUMN_COUNT, .traits = COLUMN_DETAIL}, FLOPS},
    [PRECISION] = {{"precision", COLUMN_TEXT, .traits = COLUMN_DETAIL}, FLOPS},
    [LANES] = {{"lanes", COLUMN_COUNT, .traits = COLUMN_DETAIL}, FLOPS},
    [FMA] = {{"fma", COLUMN_FLAG, .traits = COLUMN_DETAIL}, FLOPS},
    [MASKED] = {{"masked", COLUMN_FLAG, .traits = COLUMN_DETAIL}, FLOPS},
    [BYTES_READ] = {{"bytes_read", COLUMN_COUNT, .traits = COLUMN_DETAIL}, RUN | FLOPS},
    [BYTES_WRITTEN] = {{"bytes_written", COLUMN_COUNT, .traits = COLUMN_DETAIL}, RUN | FLOPS},
    [FUNCTION_ADDRESS] = {{"function_address", COLUMN_ADDRESS, .traits = COLUMN_DETAIL}, FUNCTIONS},
    [PID] = {{"pid", COLUMN_NUMBER, .traits = COLUMN_DETAIL}, THREADS},
};

struct MixRows {
  const Profile *profile;
  Table *table;
  unsigned features;
  int columns[FIELD_COUNT];  // each field's, or -1
  Kinds kinds;
  Amounts *amounts;  // for each kind; zero between groups
  VECTOR(uint32_t) used;
};

static unsigned features_of(const Profile *profile, const MixOptions *options) {
  unsigned features = options->by == MIX_BY_FLOPS ? FLOPS | ACCESSES : options->by == MIX_BY_MEMORY ? ACCESSES : 0;
  features |= options->per == MIX_PER_THREAD ? THREADS : options->per == MIX_PER_FUNCTION ? FUNCTIONS : 0;
  return features | (options->is_static ? 0 : RUN) | (profile_has_predicates(profile) ? PREDICATES : 0);
}

MixRows *mix_rows_new(const ClassifiedCode *classified, const MixOptions *options, Table *table) {
  MixRows *rows = memory_zeroed(1, sizeof *rows);
  *rows = (MixRows){classified->profile, table, .features = features_of(classified->profile, options)};
  *table = table_new(NULL, 0, 0);
  Column *columns = arena_allocate(&table->arena, FIELD_COUNT * sizeof *columns);
  for (size_t i = 0; i < FIELD_COUNT; i++) {
    rows->columns[i] = fields[i].needs & ~rows->features ? -1 : (int)table->column_count;
    if (rows->columns[i] >= 0) columns[table->column_count++] = fields[i].column;
  }
  columns[0].traits |= COLUMN_SHARE;
  if (rows->features & ACCESSES && rows->features & RUN) columns[rows->columns[REP_ITERATIONS]].traits |= COLUMN_DETAIL;
  table->columns = columns;
  rows->kinds = kinds_make(classified, options->by, &table->arena);
  rows->amounts = memory_zeroed(rows->kinds.all.count, sizeof *rows->amounts);
  return rows;
}

void mix_rows_free(MixRows *rows) {
  kinds_free(&rows->kinds);
  free(rows->amounts);
  VECTOR_FREE(&rows->used);
  free(rows);
}

static void set(const MixRows *rows, Row *row, MixField field, Cell cell) {
  if (rows->columns[field] >= 0) row_set(row, rows->columns[field], cell);
}

static void set_number(const MixRows *rows, Row *row, MixField field, uint64_t number) {
  set(rows, row, field, (Cell){.number = number});
}

static void set_group(const MixRows *rows, Row *row, size_t group) {
  const Profile *profile = rows->profile;
  if (rows->features & FUNCTIONS) {
    const ProfileFunction *function = &profile->functions.items[group];
    set(rows, row, FUNCTION, (Cell){.text = function->names.name});
    set(rows, row, MODULE, (Cell){.text = profile->modules.items[function->module].name});
    set_number(rows, row, FUNCTION_ADDRESS, function->address);
  } else if (rows->features & THREADS) {
    const ProfileThread *thread = &profile->threads.items[group];
    set_number(rows, row, THREAD, group + 1);
    set_number(rows, row, TID, thread->tid);
    set(rows, row, THREAD_NAME, (Cell){.text = thread->name});
    set_number(rows, row, PID, profile->processes.items[thread->process].pid);
  }
}

// The intensity is over all the bytes of the group, so that its rows' intensities add up to its own.
static void set_flops(const MixRows *rows, Row *row, const Kind *kind, const Amounts *amounts, uint64_t group_bytes) {
  set_number(rows, row, COUNT, amounts->flops);
  set_number(rows, row, STATIC_COUNT, amounts->static_flops);
  set_number(rows, row, INSTRUCTIONS, amounts->instructions);
  set_number(rows, row, STATIC_INSTRUCTIONS, amounts->static_instructions);
  set_number(rows, row, BYTES_READ, amounts->bytes_read);
  set_number(rows, row, BYTES_WRITTEN, amounts->bytes_written);
  if (!kind->example->flops) return;
  set(rows, row, PRECISION, (Cell){.text = precision_name(kind->example->precision)});
  set_number(rows, row, LANES, kind->example->lanes);
  set_number(rows, row, FMA, (kind->example->traits & CLASS_FMA) != 0);
  set_number(rows, row, MASKED, (kind->example->traits & CLASS_MASKED) != 0);
  if (group_bytes) set(rows, row, INTENSITY, (Cell){.real = (double)amounts->flops / (double)group_bytes});
}

static void set_counts(const MixRows *rows, Row *row, const Kind *kind, const Amounts *amounts) {
  set(rows, row, NAME, (Cell){.text = kind->name});
  set_number(rows, row, COUNT, amounts->instructions);
  set_number(rows, row, STATIC_COUNT, amounts->static_instructions);
  set_number(rows, row, REACHED, amounts->reached);
  set_number(rows, row, BYTES, amounts->bytes_read * kind->counts_reads + amounts->bytes_written * kind->counts_writes);
  if (amounts->traits & CLASS_REP) set_number(rows, row, REP_ITERATIONS, amounts->repetitions);
  if (!(amounts->traits & CLASS_PREDICATED)) return;
  set_number(rows, row, PREDICATED, amounts->predicated);
  set_number(rows, row, PREDICATED_TRUE, amounts->true_predicates);
}

// With only_used, kinds that have nothing so far are passed over.
static void add_usage(MixRows *rows, const Usage *usage, bool only_used) {
  VECTOR_EACH(class, &usage->used) {
    const Membership *membership = &rows->kinds.of_classes[*class];
    if (!usage->uses[*class].executions && !usage->uses[*class].in_code) continue;
    for (size_t i = 0; i < membership->count; i++) {
      Amounts *amounts = &rows->amounts[membership->kinds[i]];
      if (!amounts->instructions && !amounts->static_instructions) {
        if (only_used) continue;
        VECTOR_PUSH(&rows->used, membership->kinds[i]);
      }
      amounts_add(amounts, usage, *class);
    }
  }
}

void mix_rows_add(MixRows *rows, const Usage *usage, const Usage *code, size_t group) {
  add_usage(rows, usage, false);
  if (code) add_usage(rows, code, true);
  Amounts all = amounts_of_all(usage);
  VECTOR_EACH(index, &rows->used) {
    const Kind *kind = &rows->kinds.all.items[*index];
    Row *row = table_add_row(rows->table);
    set_counts(rows, row, kind, &rows->amounts[*index]);
    if (rows->features & FLOPS) set_flops(rows, row, kind, &rows->amounts[*index], all.bytes_read + all.bytes_written);
    set_group(rows, row, group);
    rows->amounts[*index] = (Amounts){0};
  }
  rows->used.count = 0;
}
