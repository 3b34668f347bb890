// A binary's DWARF, opened for libdw on first use.
#pragma once

#include <elfutils/libdw.h>

#include "base/job.h"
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
  SECTION_LOC,  // from here on, only arguments need them
  SECTION_LOCLISTS,
  SECTION_COUNT
} DebugSection;

typedef struct {
  const ElfFile *file;
  Bytes image;  // an ELF file of the inflated sections; empty if none was compressed
  Bytes sections[SECTION_COUNT];
  Elf *elf;
  Dwarf *dwarf;
} DebugFile;

typedef struct DebugInfo {
  DebugFile own;
  DebugFile shared;
  Job opening;
  bool is_open;  // until then, only `opening` may touch the two files
  bool has_locations;
  Map file_tables;  // Dwarf_CU to FileTable
} DebugInfo;

// NULL when the binary has no DWARF that can be read.
DebugInfo *debug_info_of(Binary *binary);
// Must come before any location list is read.
void debug_info_load_locations(DebugInfo *info);
void debug_info_close(DebugInfo *info);
