// The debug sections of one file, inflated, and a libdw reader for any set of them.
#pragma once

#include <elfutils/libdw.h>

#include "binary/private.h"

typedef enum {
  SECTION_INFO,
  SECTION_ABBREV,
  SECTION_ARANGES,
  SECTION_LINE,
  SECTION_LINE_STR,
  SECTION_STR,
  SECTION_STR_OFFSETS,
  SECTION_ADDR,
  SECTION_RANGES,
  SECTION_RNGLISTS,
  SECTION_TYPES,
  SECTION_CU_INDEX,
  SECTION_TU_INDEX,
  SECTION_LOC,  // from here on, only arguments need them
  SECTION_LOCLISTS,
  SECTION_COUNT
} DebugSection;

enum { SECTION_NAME_BYTES = 24 };

typedef struct {
  const ElfFile *file;
  bool is_split;  // then the names end in .dwo
  Bytes room;     // for those that are inflated, or joined from several
  Bytes of[SECTION_COUNT];
} DebugSections;

// Whether the file has much to inflate.
bool sections_are_packed(const ElfFile *file);
// Location lists are zeros until sections_load_locations.
DebugSections sections_read(const ElfFile *file, bool is_split);
void sections_load_locations(DebugSections *sections);
void sections_free(DebugSections *sections);

// It must stay where it is while it is open.
typedef struct {
  struct {
    Elf64_Ehdr header;
    Elf64_Shdr sections[2 + SECTION_COUNT];  // after the null section and the names
    char names[1 + SECTION_COUNT][SECTION_NAME_BYTES];
  } image;  // what libelf takes for a file
  DebugSections sections;
  Elf *elf;
  Dwarf *dwarf;  // NULL if it could not be opened

  // For a split unit.
  ElfAddress base;            // of its range and location lists
  uint64_t ranges_offset;     // before DWARF 5: where its range lists start
  struct SplitFile *package;  // that it came from, or NULL
  bool (*find_type)(struct SplitFile *package, uint64_t signature, Dwarf_Die *type);  // in its type units
} DebugFile;

// Opens `sections`, and leaves them the caller's.
void debug_file_open(DebugFile *debug);
void debug_file_close(DebugFile *debug);
DebugFile *debug_file_of(Dwarf_CU *unit);
