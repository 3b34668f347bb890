// Flattens one compilation unit: its lines, its inlined calls and where its functions are defined.
#include "binary/dwarf/unit.h"

#include "binary/dwarf/scopes.h"
#include "binary/dwarf/types.h"

// Entries nested deeper than this, or inlined calls that overlap more, are left out.
enum { MAX_DEPTH = 1024 };

typedef struct {
  ElfAddress start;
  ElfAddress end;
  uint32_t call;
} CallRange;

// An inlined call of a function that has no mangled name.
typedef struct {
  Dwarf_Die die;
  uint32_t call;
} BareCall;

typedef struct {
  Binary *binary;
  FileTable *files;
  bool has_nested_functions;  // in types, as C++ and Rust have
  bool is_cpp;
  const void *last_entry;
  VECTOR(CallRange) ranges;
  VECTOR(InlineCall) calls;
  VECTOR(InlineSpan) spans;
  VECTOR(Definition) definitions;
  Scopes scopes;
  VECTOR(BareCall) bare_calls;
  StringTable strings;
  Map string_offsets;    // by address
  Map defined;           // addresses
  bool lists_functions;  // and does nothing else
  VECTOR(SourceFunction) functions;
} Builder;

static uint32_t intern(Builder *builder, const char *text) {
  return string_table_intern(&builder->strings, &builder->string_offsets, text);
}

// The file's number counts in the unit that holds the attribute, which link-time optimisation and dwz make another.
static const char *path_of(Builder *builder, Dwarf_Die *die, unsigned file) {
  Dwarf_Attribute attribute;
  Dwarf_Word number;
  if (dwarf_formudata(die_attribute(die, file, &attribute), &number) != 0) return NULL;
  FileTable *files = file_table_of(builder->binary, attribute.cu);
  return file_table_path(builder->binary, files ? files : builder->files, number);
}

static StoredPosition position_of(Builder *builder, Dwarf_Die *die, unsigned file, unsigned line, unsigned column) {
  return (StoredPosition){intern(builder, path_of(builder, die, file)), (uint32_t)die_number(die, line, 0),
                          (uint32_t)die_number(die, column, 0)};
}

static const char *symbol_of(Dwarf_Die *die) {
  static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
  const char *symbol = NULL;
  for (size_t i = 0; i < COUNT_OF(names) && !symbol; i++) symbol = die_string(die, names[i]);
  return symbol;
}

static void list_function(Builder *builder, Dwarf_Die *die) {
  SourceFunction function = {
      0, symbol_of(die), {path_of(builder, die, DW_AT_decl_file), (uint32_t)die_number(die, DW_AT_decl_line, 0), 0}};
  if (!function.symbol || !function.position.file) return;
  for (RangeReader reader = {.die = die}; die_next_range(&reader);) {
    if (!binary_is_live_code(builder->binary, reader.range.start)) continue;
    function.key = reader.range.start;
    VECTOR_PUSH(&builder->functions, function);
  }
  if (function.key) return;
  function.key = unit_name_key(function.symbol);
  VECTOR_PUSH(&builder->functions, function);
}

// Returns whether it has live code. Of functions that were folded into one, only the first has.
static bool add_definition(Builder *builder, Dwarf_Die *die) {
  size_t first = builder->definitions.count;
  if (builder->lists_functions) {
    list_function(builder, die);
    return false;
  }
  for (RangeReader reader = {.die = die}; die_next_range(&reader);) {
    Range range = reader.range;
    if (range.start >= range.end || !binary_is_live_code(builder->binary, range.start) ||
        map_get(&builder->defined, range.start))
      continue;
    map_put(&builder->defined, range.start, 1);
    StoredPosition position = position_of(builder, die, DW_AT_decl_file, DW_AT_decl_line, DW_AT_decl_column);
    VECTOR_PUSH(&builder->definitions,
                (Definition){range.start, dwarf_cuoffset(die), position, builder->definitions.count == first});
  }
  return builder->definitions.count > first;
}

static uint32_t add_call(Builder *builder, Dwarf_Die *die, uint32_t caller) {
  const char *symbol = symbol_of(die);
  if (builder->is_cpp && symbol && strncmp(symbol, "_Z", 2) != 0 && !die_flag(die, DW_AT_external))
    VECTOR_PUSH(&builder->bare_calls, (BareCall){*die, (uint32_t)builder->calls.count});
  VECTOR_PUSH(&builder->calls,
              (InlineCall){caller, intern(builder, symbol),
                           .position = position_of(builder, die, DW_AT_call_file, DW_AT_call_line, DW_AT_call_column)});
  uint32_t call = (uint32_t)builder->calls.count;
  for (RangeReader reader = {.die = die}; die_next_range(&reader);)
    if (reader.range.start < reader.range.end)
      VECTOR_PUSH(&builder->ranges, (CallRange){reader.range.start, reader.range.end, call});
  return call;
}

static bool is_class(int tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool may_hold_code(const Builder *builder, int tag) {
  if (is_class(tag)) return builder->has_nested_functions;
  return tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_try_block ||
         tag == DW_TAG_catch_block;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH
static void visit_children(Builder *builder, Dwarf_Die *parent, uint32_t caller, bool is_live, size_t depth) {
  Dwarf_Die die;
  if (depth > MAX_DEPTH || dwarf_child(parent, &die) != 0) return;
  do {
    if (die.addr <= builder->last_entry) return;  // a damaged sibling link
    builder->last_entry = die.addr;
    int tag = dwarf_tag(&die);
    bool is_definition = tag == DW_TAG_subprogram && !dwarf_hasattr(&die, DW_AT_declaration);
    bool is_scope = builder->is_cpp && (is_definition || tag == DW_TAG_namespace || is_class(tag));
    if (is_scope) scopes_enter(&builder->scopes, &die);
    if (is_definition)
      visit_children(builder, &die, 0, add_definition(builder, &die), depth + 1);
    else if (tag == DW_TAG_inlined_subroutine && is_live)
      visit_children(builder, &die, add_call(builder, &die, caller), true, depth + 1);
    else if (may_hold_code(builder, tag))
      visit_children(builder, &die, caller, is_live, depth + 1);
    if (is_scope) scopes_leave(&builder->scopes, builder->last_entry);
  } while (dwarf_siblingof(&die, &die) == 0);
}

static void name_bare_calls(Builder *builder) {
  Map offsets = {0};  // by the hash of a name
  VECTOR_EACH(bare, &builder->bare_calls) {
    char *name = scopes_qualify(&builder->scopes, &bare->die, symbol_of(&bare->die));
    if (!name) continue;
    uint64_t key = hash_string(name);
    if (!map_get(&offsets, key)) map_put(&offsets, key, string_table_add(&builder->strings, name));
    free(name);
    builder->calls.items[bare->call].name = (uint32_t)map_get(&offsets, key);
  }
  map_free(&offsets);
}

static void add_span(Builder *builder, ElfAddress address, uint32_t call) {
  if (builder->spans.count && builder->spans.items[builder->spans.count - 1].address == address) builder->spans.count--;
  uint64_t current = builder->spans.count ? builder->spans.items[builder->spans.count - 1].call : 0;
  if (call != current) VECTOR_PUSH(&builder->spans, (InlineSpan){address, call});
}

// Where ranges overlap, the call with the highest number is the innermost.
static void flatten_ranges(Builder *builder) {
  VECTOR_SORT(&builder->ranges, compare_addresses);
  CallRange open[MAX_DEPTH];  // in rising order of call
  size_t count = 0;
  for (size_t i = 0; i <= builder->ranges.count; i++) {
    ElfAddress start = i < builder->ranges.count ? builder->ranges.items[i].start : UINT64_MAX;
    while (count && open[count - 1].end <= start) {
      ElfAddress end = open[count - 1].end;
      while (count && open[count - 1].end <= end) count--;
      add_span(builder, end, count ? open[count - 1].call : 0);
    }
    if (i == builder->ranges.count || count == MAX_DEPTH) continue;
    size_t place = count++;
    for (; place && open[place - 1].call > builder->ranges.items[i].call; place--) open[place] = open[place - 1];
    open[place] = builder->ranges.items[i];
    add_span(builder, start, open[count - 1].call);
  }
}

static Bytes build_lines(Builder *builder) {
  if (!builder->files) return (Bytes){0};
  LineRows rows = line_program_run(builder->binary, builder->files);
  VECTOR_EACH(row, &rows) row->file = intern(builder, file_table_path(builder->binary, builder->files, row->file));
  Bytes table = BINARY_KEEP(builder->binary, &rows);
  VECTOR_FREE(&rows);
  return table;
}

bool unit_build(Binary *binary, uint64_t unit_offset, Record *record) {
  *record = (Record){0};
  DebugInfo *info = debug_info_of(binary);
  Dwarf_Die unit;
  if (!info || !dwarf_offdie(info->own.dwarf, unit_offset, &unit)) return false;
  Builder builder = {.binary = binary, .files = file_table_of(binary, unit.cu)};
  string_table_add(&builder.strings, "");
  Dwarf_Die contents;
  bool is_whole = split_find_unit(&info->split, &unit, &contents);
  builder.has_nested_functions = !die_is_in_c(&contents);
  int language = dwarf_srclang(&contents);
  builder.is_cpp =
      language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
  visit_children(&builder, &contents, 0, false, 0);
  name_bare_calls(&builder);
  flatten_ranges(&builder);
  VECTOR_SORT(&builder.definitions, compare_addresses);
  record->tables[TABLE_LINES] = build_lines(&builder);
  record->tables[TABLE_INLINE_SPANS] = BINARY_KEEP(binary, &builder.spans);
  record->tables[TABLE_INLINE_CALLS] = BINARY_KEEP(binary, &builder.calls);
  record->tables[TABLE_DEFINITIONS] = BINARY_KEEP(binary, &builder.definitions);
  record->tables[TABLE_STRINGS] = BINARY_KEEP(binary, &builder.strings);
  VECTOR_FREE(&builder.scopes.all);
  VECTOR_FREE(&builder.bare_calls);
  VECTOR_FREE(&builder.ranges);
  VECTOR_FREE(&builder.calls);
  VECTOR_FREE(&builder.spans);
  VECTOR_FREE(&builder.definitions);
  VECTOR_FREE(&builder.strings);
  map_free(&builder.string_offsets);
  map_free(&builder.defined);
  return is_whole;
}

const SourceFunctions *unit_functions(Binary *binary, uint64_t unit_offset) {
  static const SourceFunctions none;
  DebugInfo *info = debug_info_of(binary);
  const SourceFunctions *known = info ? map_get_pointer(&info->functions, unit_offset) : &none;
  Dwarf_Die unit;
  if (known || !dwarf_offdie(info->own.dwarf, unit_offset, &unit)) return known ? known : &none;
  Dwarf_Die contents;
  split_find_unit(&info->split, &unit, &contents);
  Builder builder = {.binary = binary,
                     .files = file_table_of(binary, unit.cu),
                     .has_nested_functions = !die_is_in_c(&contents),
                     .lists_functions = true};
  visit_children(&builder, &contents, 0, false, 0);
  VECTOR_SORT(&builder.functions, compare_addresses);
  SourceFunctions functions = {(const SourceFunction *)BINARY_KEEP(binary, &builder.functions).start,
                               builder.functions.count};
  VECTOR_FREE(&builder.functions);
  known = arena_copy(&binary->arena, &functions, sizeof functions);
  map_put(&info->functions, unit_offset, (uintptr_t)known);
  return known;
}
