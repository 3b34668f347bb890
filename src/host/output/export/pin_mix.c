// The report of Pin's mix tool and of `sde -mix`. Scripts find its comment lines, then split the rows at blanks.
#include <inttypes.h>
#include <string.h>

#include "base/map.h"
#include "base/queue.h"
#include "export/formats.h"
#include "export/xed_names.h"
#include "profile/counts.h"
#include "views/mix/usage.h"
#include "x86/format.h"

enum { DEFAULT_TOP_BLOCKS = 20 };

static const char *const headings[MIX_BY_FLOPS + 1] = {
    [MIX_BY_OPCODE] = "opcode", [MIX_BY_CATEGORY] = "category", [MIX_BY_LENGTH] = "inslen", [MIX_BY_FORM] = "iform"};

typedef struct {
  const char *name;
  uint64_t count, true_predicates;  // in the table at hand
} MixRow;

typedef struct {
  size_t count;
  MixRow *rows[MAX_XED_ROWS];
} ClassRows;

// A block or a tally that a thread counted.
typedef struct {
  uint32_t block, tally;  // `tally` is PROFILE_NONE for the block itself
  uint64_t count;
} Counted;

typedef struct {
  uint32_t function;
  uint64_t instructions;
  size_t first, end;  // in Writer.counted
} FunctionPart;

typedef struct {
  Export *export;
  const Profile *profile;
  Text *text;
  ClassifiedCode classified;
  ClassRows *classes;
  Usage usage;
  // Of the thread at hand:
  uint32_t number;  // from 0
  VECTOR(Counted) counted;
  uint64_t instructions;
} Writer;

static ClassRows *name_classes(const ClassifiedCode *classified, MixKey by, Arena *arena) {
  ClassRows *classes = memory_zeroed(classified->classes.count, sizeof *classes);
  Map by_name = {0};
  for (size_t i = 0; i < classified->classes.count; i++) {
    XedRows names = xed_rows(&classified->classes.items[i], by);
    for (const ClassName *name = names.names; name < names.names + names.count; name++) {
      uint64_t key = hash_string(name->text);
      MixRow *row = map_get_pointer(&by_name, key);
      if (!row) {
        row = arena_copy(arena, &(MixRow){.name = arena_string(arena, name->text)}, sizeof *row);
        map_put(&by_name, key, (uintptr_t)row);
      }
      classes[i].rows[classes[i].count++] = row;
    }
  }
  map_free(&by_name);
  return classes;
}

static int compare_rows(const void *left, const void *right) {
  return strverscmp((*(MixRow *const *)left)->name, (*(MixRow *const *)right)->name);
}

static void add_row(Text *text, const MixRow *row, bool with_predicates) {
  text_add_format(text, "%-40s %20" PRIu64, row->name, row->count);
  if (with_predicates) text_add_format(text, " %20" PRIu64, row->true_predicates);
  text_add(text, "\n");
}

typedef enum { TABLE_OF_THREAD, TABLE_OF_CODE, TABLE_OF_RUN } TableKind;

// Adds the usage as a table, and empties it.
static void add_table(Writer *writer, TableKind kind) {
  VECTOR(MixRow *) rows = {0};
  MixRow total = {.name = "*total"};
  VECTOR_EACH(class, &writer->usage.used) {
    const ClassUse *use = &writer->usage.uses[*class];
    uint64_t count = kind == TABLE_OF_CODE ? use->in_code : use->executions;
    for (size_t i = 0; count && i < writer->classes[*class].count; i++) {
      MixRow *row = writer->classes[*class].rows[i];
      if (!row->count) VECTOR_PUSH(&rows, row);
      *row = (MixRow){row->name, row->count + count, row->true_predicates + use->true_predicates};
    }
    total = (MixRow){total.name, total.count + count, total.true_predicates + use->true_predicates};
  }
  usage_clear(&writer->usage);
  VECTOR_SORT(&rows, compare_rows);
  bool with_predicates = kind == TABLE_OF_THREAD && profile_has_predicates(writer->profile);
  text_add(writer->text, "#\n");
  if (kind == TABLE_OF_THREAD) text_add_format(writer->text, "# TID %" PRIu32 "\n", writer->number);
  text_add_format(writer->text, "#       %-32s %20s%s\n#\n", headings[writer->export->options->mix_key], "count",
                  with_predicates ? " count-predicated-true" : "");
  VECTOR_EACH(row, &rows) {
    add_row(writer->text, *row, with_predicates && (*row)->true_predicates);
    **row = (MixRow){.name = (*row)->name};
  }
  add_row(writer->text, &total, with_predicates);
  VECTOR_FREE(&rows);
  export_drain(writer->export);
}

static int compare_counted(const void *left_item, const void *right_item) {
  const Counted *left = left_item, *right = right_item;
  if (left->block != right->block) return left->block < right->block ? -1 : 1;
  return (left->tally > right->tally) - (left->tally < right->tally);
}

static void gather_scope(Writer *writer, const ProfileScope *scope) {
  const Profile *profile = writer->profile;
  const Selection *selection = &writer->export->query.selection;
  for (CountReader reader = counts_read(scope->blocks); counts_next(&reader);) {
    const ProfileBlock *block = &profile->blocks.items[reader.count.index];
    if (!selection->functions[block->function]) continue;
    VECTOR_PUSH(&writer->counted, (Counted){reader.count.index, PROFILE_NONE, reader.count.count});
    writer->instructions += reader.count.count * block->instruction_count;
  }
  for (CountReader reader = counts_read(scope->tallies); counts_next(&reader);) {
    const ProfileTally *tally = &profile->tallies.items[reader.count.index];
    if (tally->kind == TALLY_PREDICATE_TRUE && tally->block != PROFILE_NONE && selection->tallies[reader.count.index])
      VECTOR_PUSH(&writer->counted, (Counted){tally->block, reader.count.index, reader.count.count});
  }
}

// A thread has a scope for each region, so one block may have come several times.
static void merge_counted(Writer *writer) {
  VECTOR_SORT(&writer->counted, compare_counted);
  size_t count = 0;
  VECTOR_EACH(counted, &writer->counted) {
    if (count && compare_counted(&writer->counted.items[count - 1], counted) == 0)
      writer->counted.items[count - 1].count += counted->count;
    else
      writer->counted.items[count++] = *counted;
  }
  writer->counted.count = count;
}

static uint64_t instructions_of(const Writer *writer, const Counted *counted) {
  if (counted->tally != PROFILE_NONE) return 0;
  return counted->count * writer->profile->blocks.items[counted->block].instruction_count;
}

static double percent(const Writer *writer, uint64_t instructions) {
  return 100.0 * (double)instructions / (double)writer->instructions;
}

static void add_function_name(Writer *writer, const ProfileFunction *function, const char *before_image) {
  text_add_escaped(writer->text, function->names.symbol);
  text_add(writer->text, before_image);
  text_add_escaped(writer->text, writer->profile->modules.items[function->module].path);
  text_add(writer->text, "\n");
}

static void add_disassembly(Writer *writer, uint32_t index) {
  const ProfileBlock *block = &writer->profile->blocks.items[index];
  ClassList classes = classified_block(&writer->classified, index);
  for (size_t i = 0, at = 0; i < classes.count && at < block->size; i++) {
    InstructionText instruction;
    size_t length = format_instruction(block->bytes + at, block->size - at, block->address + at, &instruction);
    text_add_format(writer->text, "XDIS %016" PRIx64 ": %s ", block->address + at,
                    xed_extension(&writer->classified.classes.items[classes.items[i]]).text);
    for (size_t byte = 0; byte < length; byte++) text_add_format(writer->text, "%02X", block->bytes[at++]);
    text_add_format(writer->text, "%*s %s\n", length < 12 ? 2 * (12 - (int)length) : 0, "", instruction.text);
  }
}

static void add_top_blocks(Writer *writer) {
  Queue blocks = {0};
  for (uint32_t i = 0; i < writer->counted.count; i++)
    queue_add(&blocks, (QueueItem){instructions_of(writer, &writer->counted.items[i]), i});
  text_add_format(writer->text, "# EMIT_TOP_BLOCK_STATS FOR TID %" PRIu32 " EMIT # %" PRIu32 "\n", writer->number,
                  writer->number + 1);
  size_t top = writer->export->options->top ? writer->export->options->top : DEFAULT_TOP_BLOCKS;
  uint64_t so_far = 0;
  for (size_t rank = 0; rank < top && blocks.count && blocks.items[0].key && export_drain(writer->export); rank++) {
    QueueItem item = queue_take(&blocks);
    const Counted *counted = &writer->counted.items[item.index];
    const ProfileBlock *block = &writer->profile->blocks.items[counted->block];
    so_far += item.key;
    text_add_format(writer->text,
                    "BLOCK: %5zu   PC: %016" PRIx64 "   ICOUNT: %9" PRIu64 "   EXECUTIONS: %9" PRIu64
                    "   #BYTES: %2" PRIu32 "   %%: %5.3g   cumltv%%: %5.3g  FN: ",
                    rank, block->address, item.key, counted->count, block->size, percent(writer, item.key),
                    percent(writer, so_far));
    add_function_name(writer, &writer->profile->functions.items[block->function], "  IMG: ");
    add_disassembly(writer, counted->block);
    text_add(writer->text, "\n");
  }
  text_add(writer->text, "# END_TOP_BLOCK_STATS\n");
  VECTOR_FREE(&blocks);
}

static void use_counted(Writer *writer, size_t first, size_t end) {
  for (size_t i = first; i < end; i++) {
    const Counted *counted = &writer->counted.items[i];
    if (counted->tally == PROFILE_NONE)
      usage_add_block(&writer->usage, counted->block, counted->count);
    else
      usage_add_tally(&writer->usage, counted->tally, counted->count);
  }
}

static int compare_parts(const void *left_item, const void *right_item) {
  const FunctionPart *left = left_item, *right = right_item;
  if (left->instructions != right->instructions) return left->instructions > right->instructions ? -1 : 1;
  return (left->function > right->function) - (left->function < right->function);
}

typedef VECTOR(FunctionPart) FunctionParts;

static FunctionParts split_by_function(const Writer *writer) {
  FunctionParts parts = {0};
  for (size_t i = 0; i < writer->counted.count; i++) {
    uint32_t function = writer->profile->blocks.items[writer->counted.items[i].block].function;
    if (!parts.count || parts.items[parts.count - 1].function != function)
      VECTOR_PUSH(&parts, (FunctionPart){function, .first = i});
    parts.items[parts.count - 1].instructions += instructions_of(writer, &writer->counted.items[i]);
    parts.items[parts.count - 1].end = i + 1;
  }
  VECTOR_SORT(&parts, compare_parts);
  return parts;
}

static void add_functions(Writer *writer) {
  const ProfileFunction *functions = writer->profile->functions.items;
  Text *text = writer->text;
  FunctionParts parts = split_by_function(writer);
  text_add_format(text, "# FUNCTION TOTALS FOR TID %" PRIu32 "\n", writer->number);
  text_add(text, "#rank        total       % cumulative%        address function-name image-name\n");
  uint64_t so_far = 0;
  VECTOR_EACH(part, &parts) {
    so_far += part->instructions;
    text_add_format(text, "%4td: %12" PRIu64 " %7.3f %7.3f  %16" PRIx64 " ", part - parts.items, part->instructions,
                    percent(writer, part->instructions), percent(writer, so_far), functions[part->function].address);
    add_function_name(writer, &functions[part->function], " IMG: ");
  }
  text_add_format(text, "      %12" PRIu64 " TOTAL\n# END FUNCTION TOTALS\n", writer->instructions);
  text_add_format(text, "# EMIT_PER_FUNCTION_STATS FOR TID %" PRIu32 " EMIT# %" PRIu32 "\n", writer->number,
                  writer->number + 1);
  VECTOR_EACH(part, &parts) {
    text_add(text, "#\n# $dynamic-counts-for-function: ");
    add_function_name(writer, &functions[part->function], "  IMG: ");
    use_counted(writer, part->first, part->end);
    add_table(writer, TABLE_OF_THREAD);
  }
  text_add(text, "# END_PER_FUNCTION_STATS\n");
  VECTOR_FREE(&parts);
}

static void add_thread(Writer *writer) {
  merge_counted(writer);
  add_top_blocks(writer);
  text_add_format(writer->text, "# EMIT_DYNAMIC_STATS FOR TID %" PRIu32 " OS-TID %" PRIu32 " EMIT #%" PRIu32 "\n",
                  writer->number, writer->profile->threads.items[writer->number].tid, writer->number + 1);
  text_add(writer->text, "#\n# $dynamic-counts\n");
  use_counted(writer, 0, writer->counted.count);
  add_table(writer, TABLE_OF_THREAD);
  text_add(writer->text, "# END_DYNAMIC_STATS\n");
  add_functions(writer);
}

static void add_threads(Writer *writer) {
  const Profile *profile = writer->profile;
  Queue scopes = {0};
  for (uint32_t i = 0; i < profile->scopes.count; i++)
    if (writer->export->query.selection.scopes[i]) queue_add(&scopes, (QueueItem){~profile->scopes.items[i].thread, i});
  while (scopes.count && export_drain(writer->export)) {
    writer->number = (uint32_t)~scopes.items[0].key;
    writer->counted.count = writer->instructions = 0;
    while (scopes.count && scopes.items[0].key == (uint32_t)~writer->number)
      gather_scope(writer, &profile->scopes.items[queue_take(&scopes).index]);
    if (writer->instructions) add_thread(writer);
  }
  VECTOR_FREE(&scopes);
}

static void add_whole_run(Writer *writer) {
  const Profile *profile = writer->profile;
  const Selection *selection = &writer->export->query.selection;
  text_add(writer->text, "# EMIT_STATIC_STATS\n#\n# $static-counts\n");
  for (size_t i = 0; i < profile->functions.count; i++)
    if (selection->functions[i]) usage_add_code(&writer->usage, i);
  add_table(writer, TABLE_OF_CODE);
  text_add(writer->text, "\n# END_STATIC_STATS\n");
  text_add_format(writer->text, "# EMIT_GLOBAL_DYNAMIC_STATS   EMIT# %" PRIu32 "\n#\n# $global-dynamic-counts\n",
                  writer->number + 1);
  for (size_t i = 0; i < profile->scopes.count; i++)
    if (selection->scopes[i]) usage_add_scope(&writer->usage, &profile->scopes.items[i], selection);
  add_table(writer, TABLE_OF_RUN);
  text_add(writer->text, "\n# END_GLOBAL_DYNAMIC_STATS\n");
}

bool export_pin_mix(Export *export, Error *err) {
  MixKey by = export->options->mix_key;
  if (!headings[by])
    return error_set(err, "pin-mix has --by opcode, category, length and form; %s is among its starred rows",
                     mix_key_name(by));
  Writer writer = {export, export->profile, &export->text, .classified = classified_make(export->profile, true)};
  writer.classes = name_classes(&writer.classified, by, &export->notes->arena);
  writer.usage = usage_new(&writer.classified);
  text_add_format(writer.text, "# Mix output of census\n# Command: %s\n", export_command_line(export));
  add_threads(&writer);
  add_whole_run(&writer);
  VECTOR_FREE(&writer.counted);
  usage_free(&writer.usage);
  free(writer.classes);
  classified_free(&writer.classified);
  return true;
}
