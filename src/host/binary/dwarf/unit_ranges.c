// Finds which compilation unit describes which addresses: from .debug_aranges, and from the units that it leaves out.
#include "binary/dwarf/unit.h"
#include "binary/go/unit.h"

typedef VECTOR(UnitRange) UnitRanges;

static void add(const Binary *binary, UnitRanges *ranges, UnitRange range) {
  if (range.start < range.end && binary_is_live_code(binary, range.start)) VECTOR_PUSH(ranges, range);
}

// Notes each listed unit by the offset of its header.
static void read_listed(const Binary *binary, Bytes section, UnitRanges *ranges, Map *listed) {
  for (Reader reader = {.rest = section}; reader.rest.size;) {
    size_t offset_size;
    Reader set = {.rest = read_record(&reader, &offset_size)};
    read_bytes(&set, 2);
    uint64_t header = read_unsigned(&set, offset_size);
    read_bytes(&set, offset_size == 4 ? 6 : 10);  // sizes and padding
    while (set.rest.size) {
      ElfAddress start = read_unsigned(&set, 8);
      add(binary, ranges, (UnitRange){start, start + read_unsigned(&set, 8), header});
    }
    map_put(listed, header, 1);
  }
}

static void read_unlisted(const Binary *binary, Dwarf *dwarf, uint64_t header, uint64_t offset, UnitRanges *ranges) {
  Dwarf_Die die;
  if (!dwarf_offdie(dwarf, offset, &die)) return;
  Dwarf_Addr base;
  UnitRange range = {.unit_offset = header};
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &range.start, &range.end)) > 0;)
    add(binary, ranges, range);
}

// Linkers point each copy of an inline function at the first, which they keep.
static int compare_ranges(const void *first, const void *second) {
  const UnitRange *a = first;
  const UnitRange *b = second;
  return a->start != b->start ? ORDER_OF(a->start, b->start) : ORDER_OF(a->unit_offset, b->unit_offset);
}

static void read_dwarf(const Binary *binary, const DebugFile *debug, UnitRanges *ranges) {
  Map listed = {0};
  Map first_entries = {0};
  read_listed(binary, debug->sections.of[SECTION_ARANGES], ranges, &listed);
  Dwarf_Off next;
  size_t size;
  for (Dwarf_Off header = 0; dwarf_nextcu(debug->dwarf, header, &next, &size, NULL, NULL, NULL) == 0 && next > header;
       header = next) {
    map_put(&first_entries, header, header + size);
    if (!map_get(&listed, header)) read_unlisted(binary, debug->dwarf, header, header + size, ranges);
  }
  VECTOR_EACH(range, ranges) range->unit_offset = map_get(&first_entries, range->unit_offset);
  map_free(&listed);
  map_free(&first_entries);
}

// Where DWARF describes a Go function too, it wins.
Bytes unit_ranges_build(Binary *binary) {
  UnitRanges ranges = {0};
  DebugInfo *info = debug_info_of(binary);
  if (info) read_dwarf(binary, &info->own, &ranges);
  const GoTable *go = go_table_of(binary);
  for (size_t i = 0; go && i < go->count; i++) {
    GoFunction function = go_function(go, i);
    if (function.lines.size)
      add(binary, &ranges, (UnitRange){function.address, function.address + function.size, FIRST_GO_UNIT + i});
  }

  VECTOR_SORT(&ranges, compare_ranges);
  size_t kept = 0;
  VECTOR_EACH(range, &ranges) {
    if (kept && range->start < ranges.items[kept - 1].end) range->start = ranges.items[kept - 1].end;
    if (range->start < range->end && range->unit_offset) ranges.items[kept++] = *range;
  }
  ranges.count = kept;
  Bytes table = BINARY_KEEP(binary, &ranges);
  VECTOR_FREE(&ranges);
  return table;
}
