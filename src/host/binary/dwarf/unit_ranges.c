// Finds which compilation unit describes which addresses: from .debug_aranges, and from the units that it leaves out.
#include "binary/dwarf/unit.h"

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

Bytes unit_ranges_build(Binary *binary) {
  DebugInfo *info = debug_info_of(binary);
  if (!info) return (Bytes){0};
  UnitRanges ranges = {0};
  Map listed = {0};
  Map first_entries = {0};
  read_listed(binary, info->own.sections[SECTION_ARANGES], &ranges, &listed);
  Dwarf_Off next;
  size_t size;
  for (Dwarf_Off header = 0;
       dwarf_nextcu(info->own.dwarf, header, &next, &size, NULL, NULL, NULL) == 0 && next > header; header = next) {
    map_put(&first_entries, header, header + size);
    if (!map_get(&listed, header)) read_unlisted(binary, info->own.dwarf, header, header + size, &ranges);
  }

  VECTOR_SORT(&ranges, compare_ranges);
  size_t kept = 0;
  VECTOR_EACH(range, &ranges) {
    if (kept && range->start < ranges.items[kept - 1].end) range->start = ranges.items[kept - 1].end;
    range->unit_offset = map_get(&first_entries, range->unit_offset);
    if (range->start < range->end && range->unit_offset) ranges.items[kept++] = *range;
  }
  ranges.count = kept;
  Bytes table = BINARY_KEEP(binary, &ranges);
  VECTOR_FREE(&ranges);
  map_free(&listed);
  map_free(&first_entries);
  return table;
}
