// One pass finds the addresses at which different sequences start, and another copies those sequences.
#include "binary/dwarf/shared_lines.h"

enum { TABLE_SEQUENCES, TABLE_ROWS, TABLE_PATHS };

typedef struct {
  Binary *binary;
  uint64_t unit_offset;
  FileTable *files;
  Map seen;    // by the hash of a sequence's address and source
  Map counts;  // by address: how many different ones start there
  VECTOR(SharedSequence) sequences;
  LineRows rows;
  StringTable paths;
  Map path_offsets;
} Scan;

// Some linkers point every copy of an inline function at the one that they keep. Those all have the same source.
static void note_sequence(void *context, const LineRow *rows, size_t count) {
  Scan *scan = context;
  const char *path = file_table_path(scan->binary, scan->files, rows->file);
  const uint64_t facts[] = {rows->address, rows->line, rows[count - 1].line, path ? hash_string(path) : 0};
  uint64_t key = hash_bytes(facts, sizeof facts);
  if (map_get(&scan->seen, key)) return;
  map_put(&scan->seen, key, 1);
  map_put(&scan->counts, rows->address, map_get(&scan->counts, rows->address) + 1);
  VECTOR_PUSH(&scan->sequences, (SharedSequence){rows->address, scan->unit_offset, 0, 0});
}

static void copy_sequence(void *context, const LineRow *rows, size_t count) {
  Scan *scan = context;
  if (map_get(&scan->counts, rows->address) < 2) return;
  VECTOR_PUSH(&scan->sequences,
              (SharedSequence){rows->address, scan->unit_offset, (uint32_t)scan->rows.count, (uint32_t)count});
  for (size_t i = 0; i < count; i++) {
    LineRow row = rows[i];
    row.file =
        string_table_intern(&scan->paths, &scan->path_offsets, file_table_path(scan->binary, scan->files, row.file));
    VECTOR_PUSH(&scan->rows, row);
  }
}

static void scan_unit(Scan *scan, Dwarf *dwarf, uint64_t offset, SequenceVisitor *visit) {
  Dwarf_Die unit;
  scan->unit_offset = offset;
  scan->files = dwarf_offdie(dwarf, offset, &unit) ? file_table_of(scan->binary, unit.cu) : NULL;
  if (scan->files) line_program_visit(scan->binary, scan->files, visit, scan);
}

static Record build(Binary *binary) {
  DebugInfo *info = debug_info_of(binary);
  if (!info) return (Record){0};
  Scan scan = {.binary = binary};
  string_table_add(&scan.paths, "");
  Dwarf_Off next;
  size_t size;
  for (Dwarf_Off header = 0;
       dwarf_nextcu(info->own.dwarf, header, &next, &size, NULL, NULL, NULL) == 0 && next > header; header = next)
    scan_unit(&scan, info->own.dwarf, header + size, note_sequence);
  __auto_type all = scan.sequences;
  memset(&scan.sequences, 0, sizeof scan.sequences);
  scan.unit_offset = 0;
  VECTOR_EACH(sequence, &all) {
    if (sequence->unit_offset != scan.unit_offset && map_get(&scan.counts, sequence->start) > 1)
      scan_unit(&scan, info->own.dwarf, sequence->unit_offset, copy_sequence);
  }
  VECTOR_SORT(&scan.sequences, compare_addresses);
  Record record = {
      {BINARY_KEEP(binary, &scan.sequences), BINARY_KEEP(binary, &scan.rows), BINARY_KEEP(binary, &scan.paths)}};
  VECTOR_FREE(&all);
  VECTOR_FREE(&scan.sequences);
  VECTOR_FREE(&scan.rows);
  VECTOR_FREE(&scan.paths);
  map_free(&scan.seen);
  map_free(&scan.counts);
  map_free(&scan.path_offsets);
  return record;
}

SharedLines shared_lines_at(Binary *binary, ElfAddress address) {
  Record *record = &binary->shared_lines;
  if (!binary->has_shared_lines && !cache_get(&binary->cache, KEY_SHARED_LINES, record)) {
    *record = build(binary);
    cache_put(&binary->cache, KEY_SHARED_LINES, record);
  }
  binary->has_shared_lines = true;
  const SharedSequence *all = (const SharedSequence *)record->tables[TABLE_SEQUENCES].start;
  size_t end = count_up_to(all, record->tables[TABLE_SEQUENCES].size / sizeof *all, sizeof *all, address), first = end;
  size_t row_count = record->tables[TABLE_ROWS].size / sizeof(LineRow);
  while (first && all[first - 1].start == address &&
         (uint64_t)all[first - 1].first_row + all[first - 1].row_count <= row_count)
    first--;
  if (first == end) return (SharedLines){0};
  return (SharedLines){all + first, end - first, (const LineRow *)record->tables[TABLE_ROWS].start,
                       record->tables[TABLE_PATHS]};
}
