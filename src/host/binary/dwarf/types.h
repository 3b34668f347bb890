// DWARF types: their spelling, and the kind of value that they hold.
#pragma once

#include <dwarf.h>

#include "binary/dwarf/debug_info.h"
#include "binary/dwarf/parameter.h"

// Both look through DW_AT_abstract_origin and DW_AT_specification.
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t fallback);
bool die_flag(Dwarf_Die *die, unsigned attribute);
bool die_is_in_c(Dwarf_Die *die);
bool die_is_in_go(Dwarf_Die *die);

#define EACH_CHILD(child, parent) \
  for (int more_ = dwarf_child(parent, child); more_ == 0; more_ = dwarf_siblingof(child, child))

// The type of an entry, without typedefs and qualifiers. False for void, and when it cannot be read.
bool type_of(Dwarf_Die *die, Dwarf_Die *type);
// Spells the type of an entry, in the binary's arena.
const char *type_spell(Binary *binary, Dwarf_Die *die);
// Sets the parameter's kind, size and enumerators from its entry.
void type_describe(Binary *binary, Dwarf_Die *die, Parameter *parameter);
