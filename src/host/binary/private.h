// The inside of a Binary, for the files of this folder alone.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"
#include "binary/binary.h"
#include "binary/cache.h"
#include "binary/elf_file.h"

// Keys in the cache. Each compilation unit has its own: KEY_FIRST_UNIT plus its offset. A function's twins have
// KEY_FIRST_TWINS plus its address.
enum { KEY_FUNCTIONS, KEY_UNIT_RANGES, KEY_SHARED_LINES, KEY_FIRST_UNIT };
#define KEY_FIRST_TWINS (UINT64_C(1) << 63)
enum { TABLE_FUNCTIONS, TABLE_SYMBOL_NAMES };

typedef struct {
  ElfAddress start;
  ElfAddress end;
} Range;

typedef VECTOR(Range) Ranges;

struct Binary {
  ElfFile file;
  const char *name;
  VECTOR(Segment) segments;
  VECTOR(const char *) debug_dirs;
  Arena arena;

  bool no_cache;
  bool has_looked_for_debug_files;  // until then the next four are zeroed
  ElfFile debug_file;
  ElfFile shared_debug_file;  // what dwz moved out of several debug files
  const ElfFile *dwarf_file;
  Cache cache;
  const char *missing_debug_file;
  ElfFile embedded_symbols;  // zeroed until binary_symbol_file needs it

  bool has_functions;
  const Function *functions;
  size_t function_count;
  // The code in equal slices, about one a function. For each, and one more, how many functions start before it.
  uint32_t *slices;
  size_t slice_count;
  unsigned slice_bits;
  // At each Function.symbol: its name, its aliases, then an empty string. Offset 0 stands for no name.
  Bytes symbol_names;
  bool has_resolvers;
  Map resolvers;  // by Function: see aliases.c
  Map names;      // the address of a symbol's text, or of a Function without one, to Names

  struct GoTable *go_table;
  struct DebugInfo *debug_info;
  bool has_unit_ranges;
  Bytes unit_ranges;
  Map units;       // offset to Unit
  uint8_t linker;  // see dwarf/twins.c
  bool has_shared_lines;
  Record shared_lines;
};

// From the address to the end of its segment.
static inline Bytes binary_bytes_from(const Binary *binary, ElfAddress address) {
  Bytes bytes = {0};
  bytes.start = binary_bytes_at(binary, address, &bytes.size);
  return bytes;
}

static inline bool binary_is_from_bolt(const Binary *binary) {
  return elf_file_section(&binary->file, ".note.bolt_info");
}

// Copies a vector's items to the binary's arena.
#define BINARY_KEEP(binary, vector) \
  binary_keep(binary, (vector)->items, (vector)->count * sizeof(__typeof__(*(vector)->items)))

static inline Bytes binary_keep(Binary *binary, const void *items, size_t size) {
  return (Bytes){arena_copy(&binary->arena, items, size), size};
}

typedef VECTOR(char) StringTable;

// Appends the string with its terminator, and returns where it starts.
static inline uint32_t string_table_add(StringTable *text, const char *string) {
  size_t size = strlen(string) + 1;
  VECTOR_RESERVE(text, text->count + size);
  memcpy(text->items + text->count, string, size);
  text->count += size;
  return (uint32_t)(text->count - size);
}

// Adds a string only once for each address that it has. The offset of NULL and of "" is 0.
static inline uint32_t string_table_intern(StringTable *text, Map *offsets, const char *string) {
  if (!string || !string[0]) return 0;
  uint32_t offset = (uint32_t)map_get(offsets, (uintptr_t)string);
  if (!offset) map_put(offsets, (uintptr_t)string, offset = string_table_add(text, string));
  return offset;
}

// As binary_open. The file is the result's, or else closed.
Binary *binary_adopt(const ElfFile *file, const BinaryOptions *options, Error *err);
// Opens the separate debug files and the cache, once.
void binary_find_debug_files(Binary *binary);
// The file that holds the best .symtab, or NULL.
const ElfFile *binary_symbol_file(Binary *binary);
// The file that holds the DWARF, or NULL.
const ElfFile *binary_dwarf_file(Binary *binary);
// False for the addresses that linkers give to debug data of discarded code.
bool binary_is_live_code(const Binary *binary, ElfAddress address);
// Concatenates in the binary's arena.
const char *binary_join(Binary *binary, const char *first, const char *second, const char *third);
// Without the suffix of a clone, a cold part or a version.
size_t symbol_stem_length(const char *symbol);
bool symbol_is_rust(const char *symbol);
