// Finds and reads the table, as Go 1.2 and later write it. Go's runtime/symtab.go defines it.
#include "binary/go/table.h"

#include "binary/dynamic.h"

static const GoVersion VERSIONS[] = {{0xfffffffb, 2, 8, 8, 4, 0},
                                     {0xfffffffa, 16, 8, 9, 3, 0},
                                     {0xfffffff0, 18, 4, 9, 3, 38},
                                     {0xfffffff1, 20, 4, 10, 3, 40}};

#define HEADER_TAIL 0x08010000u  // two zeros, and the sizes of the shortest instruction and of a pointer
enum { MODULE_TEXT = 22, INLINE_VALUES = 2 };
enum { FIELD_NAME, FIELD_FILES = 4, FIELD_LINES, FIELD_VALUE_COUNT, FIELD_UNIT, FIELD_LINE };

static ElfAddress pointer_at(const GoTable *table, Bytes bytes, uint64_t offset) {
  uint64_t relocated = map_get(&table->relocations, (uintptr_t)bytes.start + offset);
  return relocated ? relocated : bytes_number(bytes, offset, 8);
}

// Some linkers leave zeros where the loader will put a pointer.
static void read_relocations(const Binary *binary, GoTable *table) {
  Bytes all = dynamic_read(binary).relocations;
  for (size_t i = 0; i < all.size / sizeof(Elf64_Rela); i++) {
    const Elf64_Rela *relocation = (const Elf64_Rela *)all.start + i;
    Bytes place = binary_bytes_from(binary, relocation->r_offset);
    if (ELF64_R_TYPE(relocation->r_info) == R_X86_64_RELATIVE && relocation->r_addend && place.size &&
        !bytes_number(place, 0, 8))
      map_put(&table->relocations, (uintptr_t)place.start, (uint64_t)relocation->r_addend);
  }
}

static Bytes segment_bytes(const Binary *binary, const Segment *segment) {
  return bytes_slice(binary->file.bytes, segment->offset, segment->file_size);
}

// The runtime's `moduledata` starts with pointers to the table and to its names.
static bool read_module(const Binary *binary, GoTable *table, ElfAddress header, ElfAddress names) {
  VECTOR_EACH(segment, &binary->segments) {
    Bytes data = segment->writable ? segment_bytes(binary, segment) : (Bytes){0};
    for (uint64_t at = -segment->address % 8; at < data.size; at += 8) {
      if (pointer_at(table, data, at) != header || pointer_at(table, data, at + 8) != names) continue;
      table->text = pointer_at(table, data, at + MODULE_TEXT * sizeof(ElfAddress));
      table->data = pointer_at(table, data, at + table->version->data_base * sizeof(ElfAddress));
      return true;
    }
  }
  return false;
}

static ElfAddress entry_at(const GoTable *table, size_t index) {
  if (table->version->entry_bytes == 8) return pointer_at(table, table->index, index * 16);
  return table->text + bytes_number(table->index, index * 8, 4);
}

static bool read_header(const Binary *binary, GoTable *table, ElfAddress address) {
  Bytes whole = binary_bytes_from(binary, address);
  Reader reader = {.rest = bytes_from(whole, 8)};
  table->count = read_unsigned(&reader, 8);
  if (table->version->since < 16) {
    table->index = reader.rest;
    table->functions = table->names = table->files = table->values = whole;
    table->units = bytes_from(whole, bytes_number(table->index, table->count * 16 + 8, 4));
  } else {
    read_bytes(&reader, table->version->since < 18 ? 8 : 16);
    Bytes *parts[] = {&table->names, &table->units, &table->files, &table->values, &table->functions};
    for (size_t i = 0; i < COUNT_OF(parts); i++) *parts[i] = bytes_from(whole, read_unsigned(&reader, 8));
    table->index = table->functions;
  }
  if (!table->count || table->count >= table->index.size / 2 / table->version->entry_bytes || !table->names.size)
    return false;
  ElfAddress names = address + (uint64_t)(table->names.start - whole.start);
  return (table->version->since < 18 || read_module(binary, table, address, names)) &&
         binary_is_live_code(binary, entry_at(table, 0)) && go_function(table, 0).name[0];
}

// Looks for a header at each aligned address in the range. Few of those that fit are tried: each costs a search.
static bool search(const Binary *binary, GoTable *table, ElfAddress start, uint64_t size) {
  Bytes bytes = bytes_slice(binary_bytes_from(binary, start), 0, size);
  for (uint64_t at = -start % 8, tries = 16; at < bytes.size && tries; at += 8) {
    uint64_t word = bytes_number(bytes, at, 8);
    for (size_t i = 0; word >> 32 == HEADER_TAIL && i < COUNT_OF(VERSIONS); i++) {
      if ((uint32_t)word != VERSIONS[i].magic) continue;
      table->version = &VERSIONS[i];
      if (read_header(binary, table, start + at)) return true;
      tries--;
    }
  }
  return false;
}

// An external linker may merge the table's section into another.
static bool find(const Binary *binary, GoTable *table) {
  const ElfFile *file = &binary->file;
  const Elf64_Shdr *section = elf_file_section(file, ".gopclntab");
  if (!section) section = elf_file_section(file, ".data.rel.ro.gopclntab");
  if (!section && file->section_count && !elf_file_section(file, ".go.buildinfo") &&
      !elf_file_section(file, ".note.go.buildid"))
    return false;
  read_relocations(binary, table);
  if (section) return search(binary, table, section->sh_addr, 8);
  VECTOR_EACH(segment, &binary->segments) {
    if (search(binary, table, segment->address, segment->file_size)) return true;
  }
  return false;
}

const GoTable *go_table_of(Binary *binary) {
  if (!binary->go_table) {
    binary->go_table = arena_allocate(&binary->arena, sizeof *binary->go_table);
    if (!find(binary, binary->go_table)) binary->go_table->count = 0;
  }
  return binary->go_table->count ? binary->go_table : NULL;
}

bool go_table_has(Binary *binary, ElfAddress address) {
  const GoTable *table = go_table_of(binary);
  return table && address >= entry_at(table, 0) && address < entry_at(table, table->count);
}

static uint32_t word_at(Bytes words, uint64_t index) { return (uint32_t)bytes_number(words, index * 4, 4); }
static Bytes values_at(const GoTable *table, uint32_t offset) {
  return offset ? bytes_from(table->values, offset) : (Bytes){0};
}

static ElfAddress find_inline_tree(const GoTable *table, Bytes fields) {
  const GoVersion *version = table->version;
  if (word_at(fields, version->fields - 1) >> 24 <= version->inline_tree) return 0;
  uint64_t first = (uint64_t)version->fields + word_at(fields, FIELD_VALUE_COUNT);
  if (version->entry_bytes == 8)
    return pointer_at(table, fields, ALIGN_UP(first * 4, 8) + version->inline_tree * sizeof(ElfAddress));
  uint32_t offset = word_at(fields, first + version->inline_tree);
  return offset == UINT32_MAX ? 0 : table->data + offset;
}

GoFunction go_function(const GoTable *table, size_t index) {
  const GoVersion *version = table->version;
  size_t size = version->entry_bytes;
  Bytes fields = bytes_from(table->functions, bytes_number(table->index, (2 * index + 1) * size, size) + size);
  GoFunction function = {.address = entry_at(table, index),
                         .name = bytes_string(table->names, word_at(fields, FIELD_NAME)),
                         .unit = version->since >= 16 ? word_at(fields, FIELD_UNIT) : 0,
                         .line = version->since >= 20 ? word_at(fields, FIELD_LINE) : 0,
                         .files = values_at(table, word_at(fields, FIELD_FILES)),
                         .lines = values_at(table, word_at(fields, FIELD_LINES)),
                         .inlines = values_at(table, word_at(fields, FIELD_VALUE_COUNT) > INLINE_VALUES
                                                         ? word_at(fields, version->fields + INLINE_VALUES)
                                                         : 0),
                         .inline_tree = find_inline_tree(table, fields)};
  ElfAddress next = entry_at(table, index + 1);
  uint64_t room = next > function.address ? next - function.address : 0;
  GoValues lines = {.reader.rest = function.lines};
  while (lines.end < room && go_next_value(&lines)) continue;  // they end before the padding
  function.size = lines.end && lines.end < room ? lines.end : room;
  return function;
}

const char *go_file(const GoTable *table, const GoFunction *function, uint32_t number) {
  Bytes offset = bytes_slice(table->units, ((uint64_t)function->unit + number) * 4, 4);
  return offset.size ? bytes_string(table->files, word_at(offset, 0)) : "";
}

bool go_next_value(GoValues *values) {
  uint32_t change = (uint32_t)read_uleb128(&values->reader);
  uint32_t size = change || !values->end ? (uint32_t)read_uleb128(&values->reader) : 0;
  if (!size) values->reader = (Reader){0};
  values->value = (int32_t)((uint32_t)values->value + (change >> 1 ^ -(change & 1)));
  values->end += size;
  return size;
}
