// Gathers data symbols from .symtab and the dynamic table, and keeps the best name for each.
#include "binary/variables.h"

#include "binary/dynamic.h"

static bool is_loaded(const Binary *binary, ElfAddress address, uint64_t size) {
  VECTOR_EACH(segment, &binary->segments) {
    uint64_t offset = address - segment->address;
    if (offset < segment->memory_size && size && size <= segment->memory_size - offset) return true;
  }
  return false;
}

static void add_symbol(const Binary *binary, const Elf64_Sym *symbol, const char *name, Variables *variables) {
  int type = ELF64_ST_TYPE(symbol->st_info);
  if ((type == STT_OBJECT || type == STT_NOTYPE) && symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
      name[0] && name[0] != '.' && is_loaded(binary, symbol->st_value, symbol->st_size))
    VECTOR_PUSH(variables, (Variable){symbol->st_value, symbol->st_size, name});
}

static void add_symbol_table(Binary *binary, Variables *variables) {
  Bytes strings, table = elf_file_symbols(binary_symbol_file(binary), &strings);
  const Elf64_Sym *symbols = (const Elf64_Sym *)table.start;
  for (size_t i = 0; i < table.size / sizeof *symbols; i++)
    add_symbol(binary, &symbols[i], bytes_string(strings, symbols[i].st_name), variables);
}

static void add_sections(const Binary *binary, Variables *variables) {
  for (size_t i = 0; i < binary->file.section_count; i++) {
    const Elf64_Shdr *section = &binary->file.sections[i];
    if ((section->sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
        is_loaded(binary, section->sh_addr, section->sh_size))
      VECTOR_PUSH(variables,
                  (Variable){section->sh_addr, section->sh_size, elf_file_section_name(&binary->file, section)});
  }
}

// Lower is better: environ before __environ, and any symbol before a section.
static size_t demerits(const char *name) {
  size_t underscores = strncmp(name, "_Z", 2) == 0 ? 0 : strspn(name, "_");
  return name[0] == '.' ? SIZE_MAX : underscores << 32 | strlen(name);
}

static int compare_variables(const void *first, const void *second) {
  const Variable *a = first, *b = second;
  if (a->address != b->address) return ORDER_OF(a->address, b->address);
  if (a->size != b->size) return ORDER_OF(b->size, a->size);
  return demerits(a->name) != demerits(b->name) ? ORDER_OF(demerits(a->name), demerits(b->name))
                                                : strcmp(a->name, b->name);
}

// Without a version, or the number that a compiler adds to a function's static variable.
static const char *source_name(Binary *binary, const char *symbol) {
  size_t length = symbol[0] ? 1 + strcspn(symbol + 1, symbol[0] == '.' ? "" : "@.") : 0;
  if (symbol[length]) symbol = memcpy(arena_allocate(&binary->arena, length + 1), symbol, length);
  return symbol[0] == '_' ? binary_demangle(binary, symbol)->name : symbol;
}

Variables binary_variables(Binary *binary) {
  Variables variables = {0};
  add_symbol_table(binary, &variables);
  Dynamic dynamic = dynamic_read(binary);
  for (size_t i = 0, count = dynamic_symbol_count(&dynamic); i < count; i++)
    add_symbol(binary, (const Elf64_Sym *)dynamic.symbols.start + i, dynamic_symbol_name(&dynamic, i), &variables);
  add_sections(binary, &variables);
  VECTOR_SORT(&variables, compare_variables);
  size_t kept = 0;
  VECTOR_EACH(variable, &variables) {
    const Variable *last = kept ? &variables.items[kept - 1] : NULL;
    if (!last || last->address != variable->address || last->size != variable->size)
      variables.items[kept++] = (Variable){variable->address, variable->size, source_name(binary, variable->name)};
  }
  variables.count = kept;
  return variables;
}
