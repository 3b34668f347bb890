// Gives each split unit a reader of its own, over its parts of the split file and of the binary.
#include "binary/dwarf/split.h"

#include <dwarf.h>

#include "binary/dwarf/entries.h"

enum { MAX_COLUMNS = 16 };
enum { TYPE_OFFSET_PLACE = 19 };  // in the header of a unit of .debug_types

struct SplitFile {
  SplitUnits *owner;
  ElfFile elf;
  DebugSections sections;
  Map types;  // a signature to its type unit's DebugFile
};

// Frees the path.
static SplitFile *open_file(SplitUnits *units, char *path) {
  ElfFile elf;
  Error ignored;
  bool opened = elf_file_open(&elf, path, &ignored);
  free(path);
  if (!opened) return NULL;
  SplitFile *file = arena_copy(&units->binary->arena, &(SplitFile){units, .elf = elf}, sizeof *file);
  file->sections = sections_read(&file->elf, true);
  sections_load_locations(&file->sections);
  VECTOR_PUSH(&units->files, file);
  return file;
}

// The row of an id in a package's hash table, counted from 1; or 0.
static uint64_t find_row(Bytes ids, Bytes rows, uint64_t id) {
  uint64_t mask = ids.size / 8 - 1, step = (id >> 32 & mask) | 1;
  for (uint64_t slot = id & mask, left = ids.size / 8; left; left--, slot = (slot + step) & mask) {
    uint64_t row = bytes_number(rows, slot * 4, 4);
    if (!row || bytes_number(ids, slot * 8, 8) == id) return row;
  }
  return 0;
}

static DebugSection section_of_column(uint64_t version, uint64_t column) {
  switch (column) {
    case DW_SECT_INFO:
      return SECTION_INFO;
    case 2:  // only in version 2
      return SECTION_TYPES;
    case DW_SECT_ABBREV:
      return SECTION_ABBREV;
    case DW_SECT_LOCLISTS:
      return version == 5 ? SECTION_LOCLISTS : SECTION_LOC;
    case DW_SECT_STR_OFFSETS:
      return SECTION_STR_OFFSETS;
    case DW_SECT_RNGLISTS:
      return version == 5 ? SECTION_RNGLISTS : SECTION_COUNT;
    default:
      return SECTION_COUNT;
  }
}

// One unit's parts of a package. None if the index does not list it.
static DebugSections cut_from_package(const DebugSections *package, DebugSection index, uint64_t id) {
  Reader reader = {.rest = package->of[index]};
  uint64_t version = read_unsigned(&reader, 4), column_count = read_unsigned(&reader, 4);
  uint64_t row_count = read_unsigned(&reader, 4), slot_count = read_unsigned(&reader, 4);
  if ((version != 2 && version != 5) || column_count > MAX_COLUMNS) return (DebugSections){0};
  Bytes ids = read_bytes(&reader, slot_count * 8), rows = read_bytes(&reader, slot_count * 4);
  Bytes columns = read_bytes(&reader, column_count * 4);
  Bytes offsets = read_bytes(&reader, row_count * columns.size), sizes = read_bytes(&reader, offsets.size);
  uint64_t row = find_row(ids, rows, id);
  if (reader.failed || !row || row > row_count) return (DebugSections){0};
  DebugSections parts = {.file = package->file, .is_split = true, .of[SECTION_STR] = package->of[SECTION_STR]};
  for (size_t at = 0; at < columns.size; at += 4) {
    DebugSection which = section_of_column(version, bytes_number(columns, at, 4));
    uint64_t cell = (row - 1) * columns.size + at;
    if (which != SECTION_COUNT)
      parts.of[which] = bytes_slice(package->of[which], bytes_number(offsets, cell, 4), bytes_number(sizes, cell, 4));
  }
  return parts;
}

static bool find_type(SplitFile *package, uint64_t signature, Dwarf_Die *type);

static DebugFile *open_unit(SplitUnits *units, SplitFile *package, const DebugSections *sections) {
  DebugFile *debug = arena_allocate(&units->binary->arena, sizeof *debug);
  debug->sections = *sections;
  debug->package = package;
  debug->find_type = find_type;
  debug_file_open(debug);
  VECTOR_PUSH(&units->units, debug);
  return debug;
}

static bool find_unit(const DebugFile *debug, uint8_t type, uint64_t id, Dwarf_Die *root, Dwarf_Die *inner) {
  uint8_t found_type;
  uint64_t found_id;
  for (Dwarf_CU *unit = NULL;
       debug->dwarf && dwarf_get_units(debug->dwarf, unit, &unit, NULL, &found_type, root, NULL) == 0;) {
    if (found_type == DW_UT_split_type) found_type = DW_UT_type;
    if (found_type == type && dwarf_cu_info(unit, NULL, NULL, NULL, inner, &found_id, NULL, NULL) == 0 &&
        found_id == id)
      return true;
  }
  return false;
}

static bool find_type(SplitFile *package, uint64_t signature, Dwarf_Die *type) {
  DebugFile *debug = map_get_pointer(&package->types, signature);
  if (!debug) {
    DebugSections parts = cut_from_package(&package->sections, SECTION_TU_INDEX, signature);
    map_put(&package->types, signature, (uintptr_t)(debug = open_unit(package->owner, package, &parts)));
  }
  Bytes types = debug->sections.of[SECTION_TYPES];
  if (types.size) return dwarf_offdie_types(debug->dwarf, bytes_number(types, TYPE_OFFSET_PLACE, 4), type);
  return find_unit(debug, DW_UT_type, signature, &(Dwarf_Die){0}, type);
}

typedef struct {
  SplitUnits *units;
  Dwarf_Die *skeleton;
  uint64_t id;
  Dwarf_Die *found;  // its address is NULL until it is
} Search;

static void try_sections(const Search *search, SplitFile *package, DebugSections sections) {
  if (!sections.of[SECTION_INFO].size) return;
  const Bytes *own = search->units->skeletons->sections.of;
  Dwarf_Die *skeleton = search->skeleton;
  sections.of[SECTION_ADDR] = bytes_from(
      own[SECTION_ADDR], die_number(skeleton, DW_AT_addr_base, die_number(skeleton, DW_AT_GNU_addr_base, 0)));
  sections.of[SECTION_RANGES] = own[SECTION_RANGES];
  sections.of[SECTION_CU_INDEX] = sections.of[SECTION_TU_INDEX] = (Bytes){0};
  DebugFile *debug = open_unit(search->units, package, &sections);
  debug->ranges_offset = die_number(skeleton, DW_AT_GNU_ranges_base, 0);
  if (dwarf_lowpc(skeleton, &debug->base) != 0) debug->base = 0;
  if (!find_unit(debug, DW_UT_split_compile, search->id, search->found, NULL)) search->found->addr = NULL;
}

// Frees the path.
static void try_path(const Search *search, char *path) {
  SplitFile *file = search->found->addr ? NULL : open_file(search->units, memory_format("%s", path));
  if (file) try_sections(search, NULL, file->sections);
  free(path);
}

// Cargo and rustc name a library's package libx.so.dwp, as others do.
static void find_packages(SplitUnits *units) {
  const Binary *binary = units->binary;
  const char *id = binary->file.build_id;
  units->has_looked_for_packages = true;
  open_file(units, memory_format("%s.dwp", binary->file.path));
  char *real = realpath(binary->file.path, NULL);
  if (real && strcmp(real, binary->file.path) != 0) open_file(units, memory_format("%s.dwp", real));
  const char *debug = binary->debug_file.path;
  if (debug) open_file(units, memory_format("%s.dwp", debug));
  if (debug)
    open_file(units, memory_format("%.*s%s.dwp", (int)(basename(debug) - debug), debug, basename(binary->file.path)));
  VECTOR_EACH(dir, &binary->debug_dirs) {
    open_file(units, memory_format("%s/%s.dwp", *dir, basename(binary->file.path)));
    if (real) open_file(units, memory_format("%s%s.dwp", *dir, real));
    if (id[0]) open_file(units, memory_format("%s/.build-id/%.2s/%s.dwp", *dir, id, id + 2));
  }
  free(real);
  units->package_count = units->files.count;
}

// A build tree may have been moved, or have its folder left out of the debug data, so the folders above the binary's
// are tried too.
static void try_files(const Search *search, const char *name) {
  const Binary *binary = search->units->binary;
  const char *folder = die_string(search->skeleton, DW_AT_comp_dir);
  try_path(search, name[0] == '/' || !folder ? memory_format("%s", name) : memory_format("%s/%s", folder, name));
  char *above = search->found->addr ? NULL : realpath(binary->file.path, NULL);
  for (char *slash; above && (slash = strrchr(above, '/'));) {
    *slash = '\0';
    try_path(search, memory_format("%s/%s", above, name));
    if (strchr(name, '/')) try_path(search, memory_format("%s/%s", above, basename(name)));
  }
  free(above);
  VECTOR_EACH(dir, &binary->debug_dirs) {
    try_path(search, memory_format("%s/%s", *dir, name));
    try_path(search, memory_format("%s/%s", *dir, basename(name)));
  }
}

static void search_for(Search *search, const char *name) {
  SplitUnits *units = search->units;
  dwarf_cu_info(search->skeleton->cu, NULL, NULL, NULL, NULL, &search->id, NULL, NULL);
  if (!units->has_looked_for_packages && units->binary->file.identity) find_packages(units);
  for (size_t i = 0; i < units->package_count && !search->found->addr; i++) {
    SplitFile *package = units->files.items[i];
    try_sections(search, package, cut_from_package(&package->sections, SECTION_CU_INDEX, search->id));
  }
  if (units->binary->file.identity) try_files(search, name);
  if (!search->found->addr) units->binary->missing_debug_file = name;
}

bool split_find_unit(SplitUnits *units, Dwarf_Die *unit, Dwarf_Die *contents) {
  const char *name = die_string(unit, DW_AT_dwo_name);
  if (!name) name = die_string(unit, DW_AT_GNU_dwo_name);
  *contents = *unit;
  if (!name) return true;
  Search search = {units, unit, .found = map_get_pointer(&units->entries, (uintptr_t)unit->cu)};
  if (!search.found) {
    search.found = arena_allocate(&units->binary->arena, sizeof *search.found);
    map_put(&units->entries, (uintptr_t)unit->cu, (uintptr_t)search.found);
    search_for(&search, name);
  }
  if (search.found->addr) *contents = *search.found;
  return search.found->addr;
}

void split_units_free(SplitUnits *units) {
  VECTOR_EACH(unit, &units->units) debug_file_close(*unit);
  VECTOR_EACH(file, &units->files) {
    map_free(&(*file)->types);
    sections_free(&(*file)->sections);
    elf_file_close(&(*file)->elf);
  }
  VECTOR_FREE(&units->units);
  VECTOR_FREE(&units->files);
  map_free(&units->entries);
}
