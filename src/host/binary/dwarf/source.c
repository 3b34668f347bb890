// Looks up source positions in the units' tables, which come from the cache or are built on first use.
#include "binary/dwarf/source.h"

#include "binary/dwarf/unit.h"
#include "binary/go/unit.h"

typedef struct {
  Record record;
  InlineFrame *frames;  // one for each InlineCall, made on first use
} Unit;

#define ITEMS(unit, table, Type) ((const Type *)(unit)->record.tables[table].start)
#define ITEM_COUNT(unit, table, Type) ((unit)->record.tables[table].size / sizeof(Type))
#define COUNT_UP_TO(unit, table, Type, address) \
  count_up_to(ITEMS(unit, table, Type), ITEM_COUNT(unit, table, Type), sizeof(Type), address)

bool binary_has_debug_info(Binary *binary) { return binary_dwarf_file(binary) || go_table_of(binary); }

static void load_unit_ranges(Binary *binary) {
  binary->has_unit_ranges = true;
  if (!binary_has_debug_info(binary)) return;
  Record record;
  if (!cache_get(&binary->cache, KEY_UNIT_RANGES, &record)) {
    record = (Record){{unit_ranges_build(binary)}};
    if (record.tables[0].size) cache_put(&binary->cache, KEY_UNIT_RANGES, &record);
  }
  binary->unit_ranges = record.tables[0];
}

// Sets `end` to where the answer changes.
static const UnitRange *range_at(Binary *binary, ElfAddress address, ElfAddress *end) {
  if (!binary->has_unit_ranges) load_unit_ranges(binary);
  const UnitRange *ranges = (const UnitRange *)binary->unit_ranges.start;
  *end = UINT64_MAX;
  if (!ranges) return NULL;
  size_t count = binary->unit_ranges.size / sizeof *ranges;
  size_t after = count_up_to(ranges, count, sizeof *ranges, address);
  if (after && address < ranges[after - 1].end) {
    *end = ranges[after - 1].end;
    return &ranges[after - 1];
  }
  if (after < count) *end = ranges[after].start;
  return NULL;
}

static Unit *unit_of(Binary *binary, const UnitRange *range) {
  Unit *unit = map_get_pointer(&binary->units, range->unit_offset);
  if (unit) return unit;
  unit = arena_allocate(&binary->arena, sizeof *unit);
  uint64_t key = KEY_FIRST_UNIT + range->unit_offset;
  if (range->unit_offset >= FIRST_GO_UNIT)
    unit->record = go_unit_build(binary, range->unit_offset);
  else if (!cache_get(&binary->cache, key, &unit->record) && unit_build(binary, range->unit_offset, &unit->record))
    cache_put(&binary->cache, key, &unit->record);
  map_put(&binary->units, range->unit_offset, (uintptr_t)unit);
  return unit;
}

static SourcePosition position_in(const Unit *unit, StoredPosition stored) {
  return unit_position(unit->record.tables[TABLE_STRINGS], stored);
}

bool binary_line_at(Binary *binary, ElfAddress address, SourceLine *line) {
  ElfAddress end;
  const UnitRange *range = range_at(binary, address, &end);
  if (!range) return false;
  const Unit *unit = unit_of(binary, range);
  size_t after = COUNT_UP_TO(unit, TABLE_LINES, LineRow, address);
  if (!after || after == ITEM_COUNT(unit, TABLE_LINES, LineRow)) return false;
  const LineRow *row = ITEMS(unit, TABLE_LINES, LineRow) + after - 1;
  if (row->is_end) return false;
  *line = (SourceLine){position_in(unit, (StoredPosition){row->file, row->line, row->column}),
                       row->address > range->start ? row->address : range->start,
                       row[1].address < end ? row[1].address : end, row->is_statement};
  return true;
}

static void make_frames(Binary *binary, Unit *unit) {
  size_t count = ITEM_COUNT(unit, TABLE_INLINE_CALLS, InlineCall);
  unit->frames = arena_allocate(&binary->arena, count * sizeof *unit->frames);
  for (size_t i = 0; i < count; i++) {
    const InlineCall *call = ITEMS(unit, TABLE_INLINE_CALLS, InlineCall) + i;
    const char *symbol = bytes_string(unit->record.tables[TABLE_STRINGS], call->symbol);
    unit->frames[i] = (InlineFrame){call->caller && call->caller <= i ? &unit->frames[call->caller - 1] : NULL,
                                    symbol[0] ? symbol : "[inlined]", position_in(unit, call->position),
                                    bytes_string(unit->record.tables[TABLE_STRINGS], call->name)};
  }
}

const InlineFrame *binary_inline_at(Binary *binary, ElfAddress address, ElfAddress *end) {
  ElfAddress unwanted;
  if (!end) end = &unwanted;
  const UnitRange *range = range_at(binary, address, end);
  if (!range) return NULL;
  Unit *unit = unit_of(binary, range);
  const InlineSpan *spans = ITEMS(unit, TABLE_INLINE_SPANS, InlineSpan);
  size_t after = COUNT_UP_TO(unit, TABLE_INLINE_SPANS, InlineSpan, address);
  if (after < ITEM_COUNT(unit, TABLE_INLINE_SPANS, InlineSpan) && spans[after].address < *end)
    *end = spans[after].address;
  uint64_t call = after ? spans[after - 1].call : 0;
  if (!call || call > ITEM_COUNT(unit, TABLE_INLINE_CALLS, InlineCall)) return NULL;
  if (!unit->frames) make_frames(binary, unit);
  return &unit->frames[call - 1];
}

const Names *binary_inline_names(Binary *binary, const InlineFrame *frame) {
  if (!frame->name[0]) return binary_demangle(binary, frame->symbol);
  return arena_copy(&binary->arena, &(Names){frame->name, frame->name, frame->symbol}, sizeof(Names));
}

static const Definition *definition_at(const Unit *unit, ElfAddress address) {
  size_t after = COUNT_UP_TO(unit, TABLE_DEFINITIONS, Definition, address);
  const Definition *definition = after ? ITEMS(unit, TABLE_DEFINITIONS, Definition) + after - 1 : NULL;
  return definition && definition->address == address ? definition : NULL;
}

SourcePosition binary_function_position(Binary *binary, const Function *function) {
  ElfAddress end;
  const UnitRange *range = range_at(binary, function->address, &end);
  if (!range) return (SourcePosition){0};
  const Unit *unit = unit_of(binary, range);
  const Definition *definition = definition_at(unit, function->address);
  if (definition && definition->position.file && definition->position.line)
    return position_in(unit, definition->position);
  const InlineFrame *frame = binary_inline_at(binary, function->address, NULL);
  while (frame && frame->caller) frame = frame->caller;
  if (frame) return frame->call;
  SourceLine line;
  return binary_line_at(binary, function->address, &line) ? line.position : (SourcePosition){0};
}

uint64_t unit_offset_at(Binary *binary, ElfAddress address) {
  const UnitRange *range = range_at(binary, address, &(ElfAddress){0});
  return range ? range->unit_offset : 0;
}

bool unit_find_subprogram(Binary *binary, ElfAddress address, Dwarf_Die *die) {
  ElfAddress end;
  const UnitRange *range = range_at(binary, address, &end);
  const Definition *definition = range ? definition_at(unit_of(binary, range), address) : NULL;
  DebugInfo *info = definition && definition->is_entry ? debug_info_of(binary) : NULL;
  Dwarf_Die unit;
  Dwarf_Die contents;
  if (!info || !dwarf_offdie(info->own.dwarf, range->unit_offset, &unit) ||
      !split_find_unit(&info->split, &unit, &contents))
    return false;
  uint64_t header = dwarf_dieoffset(&contents) - dwarf_cuoffset(&contents);
  return dwarf_offdie(dwarf_cu_getdwarf(contents.cu), header + definition->die_offset, die);
}

const char *binary_missing_debug_file(const Binary *binary) { return binary->missing_debug_file; }
