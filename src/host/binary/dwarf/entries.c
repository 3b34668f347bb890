// Reads attributes through libdw, and does the steps that lead out of a file itself.
#include "binary/dwarf/entries.h"

enum { MAX_LINKS = 16 };

static Reader value_of(const Dwarf_Attribute *attribute) {
  const Bytes *sections = debug_file_of(attribute->cu)->sections.of;
  Bytes info = bytes_from(sections[SECTION_INFO], (uintptr_t)attribute->valp - (uintptr_t)sections[SECTION_INFO].start);
  if (info.size) return (Reader){.rest = info};
  return (Reader){.rest = bytes_from(sections[SECTION_TYPES],
                                     (uintptr_t)attribute->valp - (uintptr_t)sections[SECTION_TYPES].start)};
}

static uint8_t offset_size_of(Dwarf_CU *unit) {
  uint8_t size = 4;
  dwarf_cu_info(unit, NULL, NULL, NULL, NULL, NULL, NULL, &size);
  return size;
}

uint64_t die_offset_in(const Dwarf_Attribute *attribute) {
  return bytes_number(value_of(attribute).rest, 0, offset_size_of(attribute->cu));
}

bool die_follow(Dwarf_Attribute *reference, Dwarf_Die *target) {
  if (!reference) return false;
  if (reference->form == DW_FORM_ref_sup4 || reference->form == DW_FORM_ref_sup8) {
    uint64_t offset = bytes_number(value_of(reference).rest, 0, reference->form == DW_FORM_ref_sup4 ? 4 : 8);
    return dwarf_offdie(dwarf_getalt(dwarf_cu_getdwarf(reference->cu)), offset, target);
  }
  const DebugFile *debug = reference->form == DW_FORM_ref_sig8 ? debug_file_of(reference->cu) : NULL;
  if (debug && debug->package)
    return debug->find_type(debug->package, bytes_number(value_of(reference).rest, 0, 8), target);
  return dwarf_formref_die(reference, target);
}

Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *found) {
  Dwarf_Die origin;
  for (size_t i = 0; i < MAX_LINKS; i++, die = &origin) {
    if (dwarf_attr(die, name, found)) return found;
    if ((!dwarf_attr(die, DW_AT_abstract_origin, found) && !dwarf_attr(die, DW_AT_specification, found)) ||
        !die_follow(found, &origin))
      break;
  }
  return NULL;
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t fallback) {
  Dwarf_Attribute found;
  Dwarf_Word number;
  return dwarf_formudata(die_attribute(die, attribute, &found), &number) == 0 ? number : fallback;
}

bool die_flag(Dwarf_Die *die, unsigned attribute) {
  Dwarf_Attribute found;
  bool flag;
  return dwarf_formflag(die_attribute(die, attribute, &found), &flag) == 0 && flag;
}

const char *die_string(Dwarf_Die *die, unsigned attribute) {
  Dwarf_Attribute found;
  return dwarf_formstring(die_attribute(die, attribute, &found));
}

static int language_of(Dwarf_Die *die) {
  Dwarf_Die unit;
  return dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

bool die_is_in_go(Dwarf_Die *die) { return language_of(die) == DW_LANG_Go; }

bool die_is_in_c(Dwarf_Die *die) {
  int language = language_of(die);
  return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 || language == DW_LANG_C11;
}

static ptrdiff_t split_list_offset(const DebugFile *debug, const Dwarf_Attribute *list) {
  if (list->form != DW_FORM_rnglistx) return (ptrdiff_t)(debug->ranges_offset + die_offset_in(list));
  Reader value = value_of(list);
  size_t size = offset_size_of(list->cu), table = size == 4 ? 12 : 20;
  return (ptrdiff_t)(table +
                     bytes_number(debug->sections.of[SECTION_RNGLISTS], table + read_uleb128(&value) * size, size));
}

// libdw takes the base from its caller, except at offset 0, where it takes 0 for a split unit's.
bool die_next_range(RangeReader *reader) {
  const DebugFile *debug = reader->offset ? NULL : debug_file_of(reader->die->cu);
  Dwarf_Attribute list;
  bool starts_list = debug && debug->sections.is_split && dwarf_attr(reader->die, DW_AT_ranges, &list);
  if (starts_list) *reader = (RangeReader){reader->die, .offset = split_list_offset(debug, &list), .base = debug->base};
  bool lacks_base = starts_list && !reader->offset;
  reader->offset = dwarf_ranges(reader->die, reader->offset, &reader->base, &reader->range.start, &reader->range.end);
  if (lacks_base && !reader->base) {
    reader->base = debug->base;
    reader->range = (Range){reader->range.start + debug->base, reader->range.end + debug->base};
  }
  return reader->offset > 0;
}
