// The evidence differs by tool. lld, mold and GCC take the address from a folded function's DWARF entry, and all but
// mold 2 keep its symbol. gold drops a local symbol, and gives the entry the shared address. The linkers keep each
// function's line sequence, and GCC and BOLT only one. So twins come from symbols, entries and, for mold, sequences.
// Each gets the sequence that lies nearest below its definition.
#include "binary/dwarf/twins.h"

#include "base/text.h"
#include "binary/dwarf/entries.h"
#include "binary/dwarf/shared_lines.h"
#include "binary/dwarf/unit.h"
#include "binary/dynamic.h"
#include "binary/go/unit.h"

enum { MAX_TWINS = 256, MAX_SEARCHED_BYTES = 32 << 20 };
enum { TABLE_TWINS, TABLE_ROWS, TABLE_TEXT };
enum { LINKER_UNKNOWN, LINKER_PLAIN, LINKER_LLD, LINKER_GOLD, LINKER_MOLD };

typedef struct {
  uint32_t symbol;
  StoredPosition position;
  uint32_t first_row, row_count;
} StoredTwin;

typedef struct {
  const char *symbol;
  const SourceFunction *source;  // or NULL
} Found;

typedef struct {
  Binary *binary;
  const Function *function;
  SharedLines shared;
  VECTOR(const SourceFunctions *) units;  // first that which describes the address
  VECTOR(Found) found;
} Search;

static uint8_t linker_of(Binary *binary) {
  if (binary->linker) return binary->linker;
  const ElfFile *file = binary_dwarf_file(binary) ? binary_dwarf_file(binary) : &binary->file;
  binary->linker = elf_file_section(file, ".note.gnu.gold-version") ? LINKER_GOLD : LINKER_PLAIN;
  for (Reader reader = {.rest = elf_file_contents(file, elf_file_section(file, ".comment"))}; reader.rest.size;) {
    const char *comment = read_string(&reader);
    if (starts_with(comment, "Linker: ")) binary->linker = LINKER_LLD;
    if (starts_with(comment, "mold ")) binary->linker = LINKER_MOLD;
  }
  return binary->linker;
}

static bool have_same_stem(const char *a, const char *b) {
  size_t length = symbol_stem_length(a);
  return length == symbol_stem_length(b) && memcmp(a, b, length) == 0;
}

static bool is_mangled(const char *symbol) { return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R'); }

// The variants of a constructor or destructor have different symbols.
static bool is_same_function(Binary *binary, const char *a, const char *b) {
  return have_same_stem(a, b) ||
         (is_mangled(a) && is_mangled(b) &&
          strcmp(binary_demangle(binary, a)->full_name, binary_demangle(binary, b)->full_name) == 0);
}

// GCC gives a C++ function that is not external only this for a name: the last part of its demangled one.
static const char *plain_name(Binary *binary, const char *symbol) {
  const char *name = binary_demangle(binary, symbol)->name;
  int depth = 0;
  for (const char *at = name; *at; at++) {
    depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
    if (*at == ':' && !depth) name = at + 1;
  }
  return name;
}

static SourceFunctions with_key(const SourceFunctions *unit, uint64_t key) {
  size_t first = count_up_to(unit->items, unit->count, sizeof *unit->items, key - 1);
  size_t end = count_up_to(unit->items, unit->count, sizeof *unit->items, key);
  return first < end ? (SourceFunctions){unit->items + first, end - first} : (SourceFunctions){0};
}

static bool is_taken(const Search *search, const SourceFunction *source) {
  VECTOR_EACH(found, &search->found) {
    const SourceFunction *other = found->source;
    if (other && other->position.line == source->position.line &&
        strcmp(other->position.file, source->position.file) == 0 && strcmp(other->symbol, source->symbol) == 0)
      return true;
  }
  return false;
}

// One with the function's address is preferred to one with none.
static const SourceFunction *find_source(const Search *search, const char *symbol) {
  const char *plain = plain_name(search->binary, symbol);
  const uint64_t keys[] = {search->function->address, unit_name_key(symbol), unit_name_key(plain)};
  for (size_t key = 0; key < COUNT_OF(keys); key++) {
    VECTOR_EACH(unit, &search->units) {
      SourceFunctions some = with_key(*unit, keys[key]);
      for (size_t i = 0; i < some.count && i < MAX_TWINS; i++) {
        const char *name = some.items[i].symbol;
        if ((is_same_function(search->binary, symbol, name) || have_same_stem(plain, name)) &&
            !is_taken(search, &some.items[i]))
          return &some.items[i];
      }
    }
  }
  return NULL;
}

// With no entry to show that it is a function of its own, a plain name may be a mere alias, as many of libc's are.
static bool seems_a_function(Search *search, const char *symbol) {
  VECTOR_EACH(found, &search->found) {
    if (is_same_function(search->binary, found->symbol, symbol)) return false;
  }
  if (!search->found.count || is_mangled(symbol)) return true;
  bool may_hold_libc = !elf_file_segment(&search->binary->file, PT_INTERP) && !dynamic_read(search->binary).soname[0];
  return (!search->units.count || binary_is_from_bolt(search->binary)) && symbol[0] != '_' &&
         (!may_hold_libc || linker_of(search->binary) != LINKER_PLAIN);
}

// Symbols with an entry come first, so that a variant without one is known for what it is.
static void find_by_symbols(Search *search, bool with_source) {
  Reader symbols = {.rest = bytes_from(search->binary->symbol_names, search->function->symbol)};
  for (const char *symbol; (symbol = read_string(&symbols))[0] && search->found.count < MAX_TWINS;) {
    const SourceFunction *source = with_source ? find_source(search, symbol) : NULL;
    if (with_source ? source != NULL : seems_a_function(search, symbol))
      VECTOR_PUSH(&search->found, (Found){symbol, source});
  }
}

static void find_by_entries(Search *search) {
  VECTOR_EACH(unit, &search->units) {
    SourceFunctions some = with_key(*unit, search->function->address);
    for (size_t i = 0; i < some.count && search->found.count < MAX_TWINS; i++)
      if (!is_taken(search, &some.items[i])) VECTOR_PUSH(&search->found, (Found){some.items[i].symbol, &some.items[i]});
  }
}

// The definition that lies nearest above the start of a sequence; or NULL.
static const SourceFunction *definition_of(const Search *search, const SharedSequence *sequence) {
  const SourceFunctions *unit = unit_functions(search->binary, sequence->unit_offset);
  const LineRow *row = &search->shared.rows[sequence->first_row];
  const SourceFunction *best = NULL;
  for (const SourceFunction *each = unit->items; each < unit->items + unit->count; each++) {
    if (each->position.line <= row->line && (!best || each->position.line > best->position.line) &&
        strcmp(each->position.file, bytes_string(search->shared.strings, row->file)) == 0)
      best = each;
  }
  return best;
}

static bool is_defined_at(const SourceFunction *source, SourcePosition position) {
  return source && source->position.line == position.line && strcmp(source->position.file, position.file) == 0;
}

// A sequence that no twin accounts for is that of a function without an address. Where more of those are defined at
// its line than were folded here, as a template's instances may be, its name is not known.
static void find_by_sequences(Search *search) {
  size_t count = search->shared.count < MAX_TWINS ? search->shared.count : MAX_TWINS;
  const SourceFunction *definitions[MAX_TWINS];
  for (size_t i = 0; i < count; i++) definitions[i] = definition_of(search, &search->shared.sequences[i]);
  for (size_t i = 0; i < count && search->found.count < MAX_TWINS; i++) {
    if (!definitions[i]) continue;
    SourcePosition position = definitions[i]->position;
    ptrdiff_t unexplained = 0, candidates = 0;
    for (size_t j = 0; j < count; j++) unexplained += is_defined_at(definitions[j], position);
    VECTOR_EACH(found, &search->found) unexplained -= is_defined_at(found->source, position);
    const SourceFunctions *unit = unit_functions(search->binary, search->shared.sequences[i].unit_offset);
    const SourceFunction *source = NULL;
    for (const SourceFunction *each = unit->items; unexplained > 0 && each < unit->items + unit->count; each++) {
      if (!is_defined_at(each, position) || each->key != unit_name_key(each->symbol) || is_taken(search, each))
        continue;
      source = each;
      candidates++;
    }
    if (source) VECTOR_PUSH(&search->found, (Found){candidates > unexplained ? "" : source->symbol, source});
  }
}

// The one that the unit's own tables describe.
static void put_owner_first(Search *search) {
  ElfAddress address = search->function->address;
  const SourceFunction *owner = search->units.count ? with_key(*search->units.items, address).items : NULL;
  Dwarf_Die die;
  bool has_entry = !search->units.count && unit_find_subprogram(search->binary, address, &die);
  const char *symbol = has_entry ? die_string(&die, DW_AT_linkage_name) : NULL;
  VECTOR_EACH(found, &search->found) {
    if (owner ? found->source != owner : !symbol || !have_same_stem(symbol, found->symbol)) continue;
    Found first = *search->found.items;
    *search->found.items = *found;
    *found = first;
  }
}

static void add_unit(Search *search, uint64_t offset) {
  const SourceFunctions *unit = unit_functions(search->binary, offset);
  VECTOR_EACH(known, &search->units) {
    if (*known == unit) return;
  }
  VECTOR_PUSH(&search->units, unit);
}

// BOLT leaves no sign of which unit a folded function came from.
static void add_all_units(Search *search) {
  const DebugInfo *info = debug_info_of(search->binary);
  if (!info || info->own.sections.of[SECTION_INFO].size > MAX_SEARCHED_BYTES) return;
  Dwarf_Die unit;
  for (Dwarf_CU *at = NULL; dwarf_get_units(info->own.dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
    if (unit.addr) VECTOR_PUSH(&search->units, unit_functions(search->binary, dwarf_dieoffset(&unit)));
}

// NULL if none has a line at or below the position.
static const SharedSequence *nearest_sequence(const SharedLines *shared, SourcePosition position) {
  const SharedSequence *best = NULL;
  uint32_t least = UINT32_MAX;
  for (size_t i = 0; i < shared->count && least; i++) {
    const LineRow *rows = shared->rows + shared->sequences[i].first_row;
    for (const LineRow *row = rows; row < rows + shared->sequences[i].row_count; row++) {
      if (row->line < position.line || row->line - position.line >= least ||
          strcmp(bytes_string(shared->strings, row->file), position.file) != 0)
        continue;
      least = row->line - position.line;
      best = &shared->sequences[i];
    }
  }
  return best;
}

static Record store(const Search *search) {
  VECTOR(StoredTwin) twins = {0};
  LineRows rows = {0};
  StringTable text = {0};
  Map offsets = {0};
  string_table_add(&text, "");
  VECTOR_EACH(found, &search->found) {
    SourcePosition position = found->source ? found->source->position : (SourcePosition){0};
    StoredTwin twin = {string_table_intern(&text, &offsets, found->symbol),
                       {string_table_intern(&text, &offsets, position.file), position.line, position.column},
                       (uint32_t)rows.count,
                       0};
    const SharedSequence *sequence = position.file ? nearest_sequence(&search->shared, position) : NULL;
    for (; sequence && twin.row_count < sequence->row_count; twin.row_count++) {
      LineRow row = search->shared.rows[sequence->first_row + twin.row_count];
      row.file = string_table_intern(&text, &offsets, bytes_string(search->shared.strings, row.file));
      VECTOR_PUSH(&rows, row);
    }
    VECTOR_PUSH(&twins, twin);
  }
  Binary *binary = search->binary;
  Record record = {{BINARY_KEEP(binary, &twins), BINARY_KEEP(binary, &rows), BINARY_KEEP(binary, &text)}};
  VECTOR_FREE(&twins);
  VECTOR_FREE(&rows);
  VECTOR_FREE(&text);
  map_free(&offsets);
  return record;
}

static Record build(Binary *binary, const Function *function) {
  Search search = {.binary = binary, .function = function};
  if (linker_of(binary) != LINKER_PLAIN) search.shared = shared_lines_at(binary, function->address);
  uint64_t unit = unit_offset_at(binary, function->address);
  // Every Rust program has functions that LLVM merged, and it leaves no entries for them.
  bool lacks_entries = !search.shared.count && symbol_is_rust(binary_function_symbol(binary, function));
  if (unit && unit < FIRST_GO_UNIT && !lacks_entries) add_unit(&search, unit);
  for (size_t i = 0; i < search.shared.count && search.units.count < MAX_TWINS; i++)
    add_unit(&search, search.shared.sequences[i].unit_offset);
  if (binary_is_from_bolt(binary)) add_all_units(&search);
  find_by_symbols(&search, true);
  if (search.shared.count) find_by_entries(&search);
  if (linker_of(binary) == LINKER_MOLD) find_by_sequences(&search);
  find_by_symbols(&search, false);
  put_owner_first(&search);
  Record record = search.found.count > 1 ? store(&search) : (Record){0};
  VECTOR_FREE(&search.units);
  VECTOR_FREE(&search.found);
  return record;
}

static bool has_other_function_symbol(Binary *binary, const Function *function) {
  Reader symbols = {.rest = function->flags & FUNCTION_ALIASED ? bytes_from(binary->symbol_names, function->symbol)
                                                               : (Bytes){0}};
  const char *first = read_string(&symbols);
  for (const char *symbol; (symbol = read_string(&symbols))[0];)
    if (strcmp(first, symbol) == 0 || !is_same_function(binary, first, symbol)) return true;
  return false;
}

// The system's libraries have many aliases, and are seldom folded.
static bool may_have_twins(Binary *binary, const Function *function) {
  uint8_t linker = linker_of(binary);
  if (function->kind != FUNCTION_SYMBOL || (linker == LINKER_PLAIN && binary_path_is_system(binary->file.path)))
    return false;
  return has_other_function_symbol(binary, function) ||
         ((linker == LINKER_GOLD || linker == LINKER_MOLD) && shared_lines_at(binary, function->address).count);
}

static Twin load_twin(Binary *binary, const Record *record, const StoredTwin *stored) {
  Bytes text = record->tables[TABLE_TEXT];
  const char *symbol = bytes_string(text, stored->symbol);
  Twin twin = {binary_demangle(binary, symbol[0] ? symbol : "[folded]"), unit_position(text, stored->position), NULL,
               0};
  Bytes bytes =
      bytes_slice(record->tables[TABLE_ROWS], stored->first_row * sizeof(LineRow), stored->row_count * sizeof(LineRow));
  const LineRow *rows = (const LineRow *)bytes.start;
  SourceLine *lines = arena_allocate(&binary->arena, stored->row_count * sizeof *lines * (bytes.size != 0));
  for (; twin.line_count + 1 < bytes.size / sizeof *rows; twin.line_count++, rows++)
    lines[twin.line_count] = (SourceLine){unit_position(text, (StoredPosition){rows->file, rows->line, rows->column}),
                                          rows->address, rows[1].address, rows->is_statement};
  twin.lines = lines;
  return twin;
}

const Twin *binary_function_twins(Binary *binary, const Function *function, size_t *count) {
  *count = 0;
  if (!may_have_twins(binary, function)) return NULL;
  Record record;
  uint64_t key = KEY_FIRST_TWINS + function->address;
  if (!cache_get(&binary->cache, key, &record)) {
    record = build(binary, function);
    if (!binary->missing_debug_file) cache_put(&binary->cache, key, &record);
  }
  *count = record.tables[TABLE_TWINS].size / sizeof(StoredTwin);
  Twin *twins = arena_allocate(&binary->arena, *count * sizeof *twins);
  for (size_t i = 0; i < *count; i++)
    twins[i] = load_twin(binary, &record, (const StoredTwin *)record.tables[TABLE_TWINS].start + i);
  return twins;
}
