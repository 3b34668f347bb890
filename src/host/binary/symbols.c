// Gathers code symbols from .symtab, the dynamic table and Go's table, and ranks the names that share an address.
#include "binary/symbols.h"

#include "binary/dynamic.h"
#include "binary/go/table.h"

static bool names_code(const Binary *binary, const Elf64_Sym *symbol) {
  int type = ELF64_ST_TYPE(symbol->st_info);
  return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) && symbol->st_shndx != SHN_UNDEF &&
         symbol->st_shndx != SHN_ABS && binary_is_live_code(binary, symbol->st_value);
}

static void add(Symbols *symbols, const Elf64_Sym *symbol, const char *name, uint32_t source) {
  if (!name[0] || strncmp(name, ".L", 2) == 0 || strncmp(name, ".annobin", 8) == 0) return;
  uint8_t binding = ELF64_ST_BIND(symbol->st_info);
  VECTOR_PUSH(symbols, (Symbol){symbol->st_value, symbol->st_size, name, binding == STB_LOCAL ? source : 0,
                                ELF64_ST_TYPE(symbol->st_info), binding, ELF64_ST_VISIBILITY(symbol->st_other), false});
}

static const char *without_default_version(Binary *binary, const char *name) {
  const char *at = strchr(name, '@');
  if (!at || at[1] != '@') return name;
  return memcpy(arena_allocate(&binary->arena, (size_t)(at - name) + 1), name, (size_t)(at - name));
}

static void add_symbol_table(Binary *binary, Symbols *symbols) {
  Bytes strings, table = elf_file_symbols(binary_symbol_file(binary), &strings);
  uint32_t source = 0;
  for (size_t i = 0; i < table.size / sizeof(Elf64_Sym); i++) {
    const Elf64_Sym *symbol = (const Elf64_Sym *)table.start + i;
    source += ELF64_ST_TYPE(symbol->st_info) == STT_FILE;
    if (names_code(binary, symbol))
      add(symbols, symbol, without_default_version(binary, bytes_string(strings, symbol->st_name)), source);
  }
}

static void add_dynamic_symbols(Binary *binary, Symbols *symbols) {
  Dynamic dynamic = dynamic_read(binary);
  size_t count = dynamic_symbol_count(&dynamic);
  for (size_t i = 0; i < count; i++) {
    const Elf64_Sym *symbol = (const Elf64_Sym *)dynamic.symbols.start + i;
    if (!names_code(binary, symbol)) continue;
    const char *name = dynamic_symbol_name(&dynamic, i);
    const char *version = dynamic_old_version(&dynamic, i);
    add(symbols, symbol, version[0] ? binary_join(binary, name, "@", version) : name, 0);
  }
}

// A function that has a symbol already keeps to that, which may be spelled differently.
static void add_go_symbols(Binary *binary, Symbols *symbols) {
  const GoTable *table = go_table_of(binary);
  if (!table) return;
  Map named = {0};
  VECTOR_EACH(symbol, symbols) {
    if (symbol->size) map_put(&named, symbol->address, 1);
  }
  for (size_t i = 0; i < table->count; i++) {
    GoFunction function = go_function(table, i);
    Elf64_Sym symbol = {
        .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), .st_value = function.address, .st_size = function.size};
    if (!map_get(&named, function.address) && binary_is_live_code(binary, function.address))
      add(symbols, &symbol, function.name, 0);
  }
  map_free(&named);
}

// Lower is better: the name that a programmer would have called, so malloc before __libc_malloc and __GI___libc_malloc.
static uint64_t demerits(const Symbol *symbol) {
  uint64_t underscores = strncmp(symbol->name, "_Z", 2) == 0 ? 0 : strspn(symbol->name, "_");
  uint64_t score = !symbol->is_stub;
  score = score << 1 | (symbol->type == STT_NOTYPE);
  score = score << 1 | (symbol->size == 0);
  score = score << 1 | (symbol->binding == STB_LOCAL);
  score = score << 1 | (strchr(symbol->name, '@') != NULL);
  score = score << 8 | (underscores & 0xff);
  score = score << 1 | (symbol->type != STT_GNU_IFUNC);
  score = score << 1 | (symbol->binding == STB_WEAK);
  return score << 32 | (uint32_t)strlen(symbol->name);
}

static int compare_symbols(const void *first, const void *second) {
  const Symbol *a = first;
  const Symbol *b = second;
  if (a->address != b->address) return ORDER_OF(a->address, b->address);
  uint64_t a_demerits = demerits(a);
  uint64_t b_demerits = demerits(b);
  return a_demerits != b_demerits ? ORDER_OF(a_demerits, b_demerits) : strcmp(a->name, b->name);
}

// Merges the few symbols from `sorted` on into those before them.
static void merge_tail(Symbols *symbols, size_t sorted) {
  size_t count = symbols->count - sorted;
  if (!count) return;
  Symbol *tail = memcpy(memory_zeroed(count, sizeof *tail), symbols->items + sorted, count * sizeof *tail);
  qsort(tail, count, sizeof *tail, compare_symbols);
  for (size_t to = symbols->count; count;) {
    bool from_tail = !sorted || compare_symbols(&tail[count - 1], &symbols->items[sorted - 1]) > 0;
    symbols->items[--to] = from_tail ? tail[--count] : symbols->items[--sorted];
  }
  free(tail);
}

Symbols symbols_read(Binary *binary, const UnwindTable *unwind) {
  Symbols symbols = {0};
  add_symbol_table(binary, &symbols);
  add_dynamic_symbols(binary, &symbols);
  add_go_symbols(binary, &symbols);
  VECTOR_SORT(&symbols, compare_symbols);
  size_t sorted = symbols.count;
  plt_add_stubs(binary, unwind, &symbols);
  merge_tail(&symbols, sorted);
  return symbols;
}
