// The view by block and call path. Only the rows that will be shown are made.
#include "base/map.h"
#include "profile/path_blocks.h"
#include "query/paths/frames.h"
#include "views/views.h"

enum { EXECUTIONS = 1, ADDRESS, BYTES, FUNCTION, MODULE, SOURCE_FILE, SOURCE_LINE, PATH, FRAMES, DISASSEMBLY };
static const Column columns[] = {
    INSTRUCTIONS_COLUMN,
    [EXECUTIONS] = {.key = "executions", .type = COLUMN_COUNT},
    [ADDRESS] = {.key = "address", .type = COLUMN_ADDRESS},
    [BYTES] = {.key = "bytes", .type = COLUMN_COUNT, .traits = COLUMN_DETAIL},
    [FUNCTION] = {.key = "function", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [MODULE] = {.key = "module", .type = COLUMN_TEXT, .traits = COLUMN_DETAIL},
    [SOURCE_FILE] = {.key = "file", .type = COLUMN_TEXT, .traits = COLUMN_PATH},
    [SOURCE_LINE] = {.key = "line", .type = COLUMN_NUMBER},
    [PATH] = PATH_COLUMNS(0),
    [DISASSEMBLY] = DISASSEMBLY_COLUMN,
};

typedef struct {
  uint32_t node, block;
  uint64_t executions, instructions;
} Sum;

typedef VECTOR(Sum) Sums;

static bool is_chosen(const Profile *profile, const Selection *selection, PathBlock count) {
  return count.node < selection->paths.nodes.count && count.block < profile->blocks.count && count.node &&
         selection_has_code(selection, profile->blocks.items[count.block].function,
                            profile->blocks.items[count.block].address);
}

static Sums sum_scopes(const Profile *profile, const Selection *selection) {
  Sums sums = {0};
  Map numbers = {0};
  VECTOR_RESERVE(&sums, 1);
  VECTOR_EACH(scope, &profile->path_blocks) {
    Unpacker unpacker = unpack(scope->counts);
    for (PathBlock count; selection->scopes[scope->scope] && path_block_unpack(&unpacker, &count);) {
      if (!is_chosen(profile, selection, count)) continue;
      uint64_t key = count.node << 32 | count.block;
      if (!map_get(&numbers, key)) {
        VECTOR_PUSH(&sums, (Sum){.node = (uint32_t)count.node, .block = (uint32_t)count.block});
        map_put(&numbers, key, sums.count);
      }
      Sum *sum = &sums.items[map_get(&numbers, key) - 1];
      sum->executions += count.executions;
      sum->instructions += count.executions * profile->blocks.items[count.block].instruction_count;
    }
  }
  map_free(&numbers);
  return sums;
}

static int by_falling_cost(const void *left_item, const void *right_item) {
  const Sum *left = left_item, *right = right_item;
  if (left->instructions != right->instructions) return left->instructions > right->instructions ? -1 : 1;
  if (left->node != right->node) return left->node < right->node ? -1 : 1;
  return (left->block > right->block) - (left->block < right->block);
}

static void add_row(PathLister *lister, const Sum *sum, bool disassemble) {
  const Profile *profile = lister->profile;
  const ProfileBlock *block = &profile->blocks.items[sum->block];
  const ProfileFunction *function = &profile->functions.items[block->function];
  Row *row = view_add_row(lister->table, sum->instructions);
  row_set_number(row, EXECUTIONS, sum->executions);
  row_set_number(row, ADDRESS, block->address);
  row_set_number(row, BYTES, block->size);
  row_set_text(row, FUNCTION, function->names.name);
  row_set_text(row, MODULE, profile->modules.items[function->module].name);
  const ProfileLine *line = profile_line_at(profile, function, block->address);
  if (line) row_set_position(row, SOURCE_FILE, profile, line->file, line->line);
  frame_lists_set(row, PATH, path_lister_get(lister, sum->node));
  if (disassemble) row_set(row, DISASSEMBLY, (Cell){.list = view_disassemble(block, lister->table)});
}

static void add_rows(const Profile *profile, const Selection *selection, const ReportOptions *options, Table *table) {
  Sums sums = sum_scopes(profile, selection);
  VECTOR_SORT(&sums, by_falling_cost);
  size_t top = options->limit.top;
  if (options->limit.sort || !top || top > sums.count) top = sums.count;
  PathLister lister = {.profile = profile, .paths = &selection->paths, .table = table};
  for (size_t i = 0; i < top; i++) add_row(&lister, &sums.items[i], options->disassemble);
  table->rows_left_out = sums.count - top;
  path_lister_free(&lister);
  VECTOR_FREE(&sums);
}

const View path_block_view = {
    .name = "block", VIEW_COLUMNS(columns), .lists_last = true, .metric = "instructions", .add_rows = add_rows};
