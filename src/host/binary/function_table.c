// Sweeps each stretch of code from low to high. Symbols claim it first, then unwind entries; the rest is unclaimed.
#include "binary/function_table.h"

#include "binary/go/table.h"
#include "binary/symbols.h"
#include "x86/decode.h"

enum { MAX_PADDING_BYTES = 4096, MAX_ALIASES = 256 };

// A function whose end the sweep has not reached.
typedef struct {
  ElfAddress end;
  uint32_t index;
  bool is_sized;  // else the next symbol or unwind entry ends it
} Open;

typedef struct {
  Binary *binary;
  Symbols symbols;
  UnwindTable unwind;
  size_t next_symbol;
  size_t next_unwind;
  VECTOR(Open) open;  // innermost last
  VECTOR(Function) functions;
  VECTOR(uint32_t) owners;  // for each symbol, one more than the index of its function, or 0
  StringTable names;
  Decoder *decoder;
} Sweep;

static ElfAddress lower(ElfAddress a, ElfAddress b) { return a < b ? a : b; }

static Ranges code_ranges(const Binary *binary) {
  Ranges ranges = {0};
  for (size_t i = 0; i < binary->file.section_count; i++) {
    const Elf64_Shdr *section = &binary->file.sections[i];
    if (section->sh_flags & SHF_EXECINSTR && section->sh_flags & SHF_ALLOC && section->sh_size &&
        section->sh_size <= binary_bytes_from(binary, section->sh_addr).size)
      VECTOR_PUSH(&ranges, (Range){section->sh_addr, section->sh_addr + section->sh_size});
  }
  bool has_sections = ranges.count;
  VECTOR_EACH(segment, &binary->segments) {
    if (!has_sections && segment->executable)
      VECTOR_PUSH(&ranges, (Range){segment->address, segment->address + segment->file_size});
  }
  VECTOR_SORT(&ranges, compare_addresses);
  return ranges;
}

static bool is_padding(Sweep *sweep, ElfAddress address, uint64_t size) {
  Bytes code = bytes_slice(binary_bytes_from(sweep->binary, address), 0, size);
  if (size > MAX_PADDING_BYTES) return false;
  while (code.size) {
    Instruction instruction = {.length = 1};
    bool is_filler = code.start[0] == 0 || code.start[0] == 0xcc || code.start[0] == 0x90;
    if (!is_filler &&
        (decode(sweep->decoder, code.start, code.size, &instruction) != DECODE_OK || !(instruction.traits & TRAIT_NOP)))
      return false;
    code = bytes_from(code, instruction.length);
  }
  return true;
}

static Linkage linkage_of(const Symbol *symbol) {
  static const Linkage by_binding[16] = {[STB_LOCAL] = LINKAGE_LOCAL,
                                         [STB_GLOBAL] = LINKAGE_GLOBAL,
                                         [STB_WEAK] = LINKAGE_WEAK,
                                         [STB_GNU_UNIQUE] = LINKAGE_UNIQUE};
  return by_binding[symbol->binding];
}

static Visibility visibility_of(const Symbol *symbol) {
  static const Visibility by_value[] = {[STV_DEFAULT] = VISIBILITY_DEFAULT,
                                        [STV_INTERNAL] = VISIBILITY_INTERNAL,
                                        [STV_HIDDEN] = VISIBILITY_HIDDEN,
                                        [STV_PROTECTED] = VISIBILITY_PROTECTED};
  return by_value[symbol->visibility];
}

static Open *innermost(Sweep *sweep) { return sweep->open.count ? &sweep->open.items[sweep->open.count - 1] : NULL; }

static void begin(Sweep *sweep, Function function, ElfAddress end, bool is_sized) {
  VECTOR_PUSH(&sweep->open, (Open){end, (uint32_t)sweep->functions.count, is_sized});
  VECTOR_PUSH(&sweep->functions, function);
}

// Both symbol tables may list it. Static functions of one name in two source files are two symbols.
static bool is_repeated(const Symbol *symbol) {
  bool are_two = symbol->source && symbol[-1].source && symbol->source != symbol[-1].source;
  return !are_two && strcmp(symbol->name, symbol[-1].name) == 0;
}

// Takes all the symbols at the next symbol's address, and returns the function that they name.
static Function take_symbols(Sweep *sweep, uint64_t *size) {
  const Symbol *best = &sweep->symbols.items[sweep->next_symbol];
  Function function = {.address = best->address, .kind = best->is_stub ? FUNCTION_PLT : FUNCTION_SYMBOL};
  if (!best->is_stub) {
    function.linkage = linkage_of(best);
    function.visibility = visibility_of(best);
  }
  if (best->name[0]) function.symbol = string_table_add(&sweep->names, best->name);
  *size = best->size;
  const Symbol *end = sweep->symbols.items + sweep->symbols.count;
  for (const Symbol *symbol = best; symbol < end && symbol->address == best->address; symbol++) {
    sweep->owners.items[sweep->next_symbol++] = (uint32_t)sweep->functions.count + 1;
    if (best->is_stub) continue;
    if (symbol->type == STT_GNU_IFUNC) function.flags |= FUNCTION_IFUNC;
    if (symbol->size > *size) *size = symbol->size;
    if (symbol == best || symbol - best > MAX_ALIASES || is_repeated(symbol)) continue;
    string_table_add(&sweep->names, symbol->name);
    if (symbol->type == STT_FUNC && symbol->size && symbol->size == best->size) function.flags |= FUNCTION_ALIASED;
  }
  if (function.symbol) string_table_add(&sweep->names, "");
  return function;
}

static void begin_symbol(Sweep *sweep, const UnwindEntry *entry, ElfAddress limit) {
  uint64_t size;
  Function function = take_symbols(sweep, &size);
  if (!size && entry) size = entry->end - entry->start;
  const Open *outer = innermost(sweep);
  if (outer && sweep->functions.items[outer->index].kind == FUNCTION_SYMBOL) {
    function.flags |= FUNCTION_OVERLAPS;
    sweep->functions.items[outer->index].flags |= FUNCTION_OVERLAPS;
  }
  if (!size && outer) size = outer->end - function.address;
  begin(sweep, function, size && size < limit - function.address ? function.address + size : limit, size);
}

// Where the next function starts, if that is below the limit. Passes over labels and entries within open functions.
static ElfAddress next_start(Sweep *sweep, ElfAddress from, ElfAddress limit) {
  const Open *outer = innermost(sweep);
  ElfAddress claimed = outer && outer->is_sized ? outer->end : from;
  for (; sweep->next_symbol < sweep->symbols.count; sweep->next_symbol++) {
    const Symbol *symbol = &sweep->symbols.items[sweep->next_symbol];
    bool is_label = symbol->type == STT_NOTYPE && !symbol->size && symbol->binding == STB_LOCAL;
    bool is_in_stub = outer && sweep->functions.items[outer->index].kind == FUNCTION_PLT;
    if (symbol->address < from || (symbol->address < claimed && (is_label || is_in_stub))) continue;
    limit = lower(limit, symbol->address);
    break;
  }
  while (sweep->next_unwind < sweep->unwind.count && sweep->unwind.items[sweep->next_unwind].start < from)
    sweep->next_unwind++;
  if (claimed > from || sweep->next_unwind == sweep->unwind.count) return limit;
  return lower(limit, sweep->unwind.items[sweep->next_unwind].start);
}

// Adds the function that holds the address: a new one, the rest of an open one, or an unclaimed one.
static void begin_at(Sweep *sweep, ElfAddress address, ElfAddress limit) {
  while (innermost(sweep) && (innermost(sweep)->end <= address || !innermost(sweep)->is_sized)) sweep->open.count--;
  next_start(sweep, address, limit);
  const UnwindEntry *entry = NULL;
  if (sweep->next_unwind < sweep->unwind.count && sweep->unwind.items[sweep->next_unwind].start == address)
    entry = &sweep->unwind.items[sweep->next_unwind];
  if (sweep->next_symbol < sweep->symbols.count && sweep->symbols.items[sweep->next_symbol].address == address) {
    begin_symbol(sweep, entry, limit);
  } else if (innermost(sweep)) {
    Function rest = sweep->functions.items[innermost(sweep)->index];
    rest.address = address;
    rest.parent = innermost(sweep)->index + 1;
    rest.flags |= FUNCTION_COLD;
    VECTOR_PUSH(&sweep->functions, rest);
  } else if (entry) {
    Function function = {address, .kind = FUNCTION_UNWIND, .flags = entry->starts_in_frame ? FUNCTION_COLD : 0};
    begin(sweep, function, lower(entry->end, limit), true);
  } else {
    ElfAddress entry_point = binary_entry(sweep->binary);
    Function function = {address, .kind = FUNCTION_UNCLAIMED};
    begin(sweep, function, entry_point > address ? lower(entry_point, limit) : limit, false);
  }
}

static void sweep_range(Sweep *sweep, Range range) {
  for (ElfAddress address = range.start; address < range.end;) {
    begin_at(sweep, address, range.end);
    ElfAddress end = next_start(sweep, address + 1, lower(innermost(sweep)->end, address + UINT32_MAX));
    Function *function = &sweep->functions.items[sweep->functions.count - 1];
    function->size = (uint32_t)(end - address);
    if (function->kind == FUNCTION_UNCLAIMED && is_padding(sweep, address, function->size))
      function->flags |= FUNCTION_PADDING;
    address = end;
  }
  sweep->open.count = 0;
}

// The length of `f` in f.cold and f.cold.2, and in the like from BOLT and from LLVM's sections for basic blocks; 0 in
// other names.
static size_t parent_name_length(const char *name) {
  static const char *const suffixes[] = {".cold", ".warm", ".__part", ".eh"};
  for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
      size_t length = strlen(suffixes[i]);
      if (strncmp(dot, suffixes[i], length) == 0 && (!dot[length] || dot[length] == '.')) return (size_t)(dot - name);
    }
  }
  return 0;
}

// Static functions may share a name, so one from the part's own source file is preferred.
static void link_cold_parts(Sweep *sweep) {
  if (!sweep->functions.items) return;
  Map by_name = {0};
  VECTOR_EACH(symbol, &sweep->symbols) {
    uint32_t owner = sweep->owners.items[symbol - sweep->symbols.items];
    if (!owner || parent_name_length(symbol->name)) continue;
    uint64_t hash = hash_string(symbol->name);
    if (symbol->source) map_put(&by_name, hash + symbol->source, owner);
    if (!symbol->source || !map_get(&by_name, hash)) map_put(&by_name, hash, owner);
  }
  VECTOR_EACH(symbol, &sweep->symbols) {
    uint32_t owner = sweep->owners.items[symbol - sweep->symbols.items];
    size_t length = owner ? parent_name_length(symbol->name) : 0;
    if (!length) continue;
    uint64_t hash = hash_bytes(symbol->name, length);
    uint64_t parent = map_get(&by_name, hash + symbol->source);
    if (!parent) parent = map_get(&by_name, hash);
    if (parent == owner || go_table_has(sweep->binary, symbol->address)) continue;  // main.cold is a name in Go
    sweep->functions.items[owner - 1].flags |= FUNCTION_COLD;
    sweep->functions.items[owner - 1].parent = (uint32_t)parent;
  }
  map_free(&by_name);
  VECTOR_EACH(function, &sweep->functions) {  // so that following parents ends
    if (function->parent && sweep->functions.items[function->parent - 1].flags & FUNCTION_COLD) function->parent = 0;
  }
}

// BOLT keeps the old text. What it has moved from there has no symbol any more, or f.org.0 for a jump to the new place.
static void mark_abandoned_code(Sweep *sweep) {
  if (!binary_is_from_bolt(sweep->binary)) return;
  VECTOR_EACH(function, &sweep->functions) {
    if (function->kind == FUNCTION_UNWIND || function->kind == FUNCTION_UNCLAIMED ||
        strstr(sweep->names.items + function->symbol, ".org."))
      function->flags |= FUNCTION_ABANDONED;
  }
}

Record function_table_build(Binary *binary) {
  Sweep sweep = {.binary = binary, .unwind = unwind_read(binary), .decoder = decoder_new()};
  sweep.symbols = symbols_read(binary, &sweep.unwind);
  sweep.owners.items = memory_zeroed(sweep.symbols.count + 1, sizeof(uint32_t));
  string_table_add(&sweep.names, "");
  Ranges ranges = code_ranges(binary);
  ElfAddress covered = 0;
  VECTOR_EACH(range, &ranges) {
    sweep_range(&sweep, (Range){range->start > covered ? range->start : covered, range->end});
    if (range->end > covered) covered = range->end;
  }
  if (binary_symbol_file(binary)) {
    link_cold_parts(&sweep);
    mark_abandoned_code(&sweep);
  }

  Record record = {{[TABLE_FUNCTIONS] = BINARY_KEEP(binary, &sweep.functions),
                    [TABLE_SYMBOL_NAMES] = BINARY_KEEP(binary, &sweep.names)}};
  decoder_free(sweep.decoder);
  VECTOR_FREE(&ranges);
  VECTOR_FREE(&sweep.symbols);
  VECTOR_FREE(&sweep.unwind);
  VECTOR_FREE(&sweep.open);
  VECTOR_FREE(&sweep.functions);
  VECTOR_FREE(&sweep.owners);
  VECTOR_FREE(&sweep.names);
  return record;
}
