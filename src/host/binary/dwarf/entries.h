// The attributes of DWARF entries. Unlike libdw's own functions, these follow references into a DWARF 5 supplementary
// file and into a package's type units, and know the base address of a split unit.
#pragma once

#include <dwarf.h>

#include "binary/dwarf/sections.h"

#define EACH_CHILD(child, parent) \
  for (int more_ = dwarf_child(parent, child); more_ == 0; more_ = dwarf_siblingof(child, child))

// The entry that an attribute refers to. Accepts NULL.
bool die_follow(Dwarf_Attribute *reference, Dwarf_Die *target);
// The offset that an attribute of the form DW_FORM_sec_offset holds, as it is stored.
uint64_t die_offset_in(const Dwarf_Attribute *attribute);

// These look through DW_AT_abstract_origin and DW_AT_specification. Without the attribute, they give NULL or false.
Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *found);
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t fallback);
bool die_flag(Dwarf_Die *die, unsigned attribute);
const char *die_string(Dwarf_Die *die, unsigned attribute);
static inline const char *die_name(Dwarf_Die *die) { return die_string(die, DW_AT_name); }

bool die_is_in_c(Dwarf_Die *die);
bool die_is_in_go(Dwarf_Die *die);

// for (RangeReader reader = {die}; die_next_range(&reader);) use(reader.range);
typedef struct {
  Dwarf_Die *die;
  Range range;
  ptrdiff_t offset;
  Dwarf_Addr base;
} RangeReader;

bool die_next_range(RangeReader *reader);
