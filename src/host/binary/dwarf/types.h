// DWARF types: their spelling, and the kind of value that they hold.
#pragma once

#include "binary/dwarf/debug_info.h"
#include "binary/dwarf/entries.h"
#include "binary/dwarf/parameter.h"

// The type of an entry, without typedefs and qualifiers. False for void, and when it cannot be read.
bool type_of(Dwarf_Die *die, Dwarf_Die *type);
// Spells the type of an entry, in the binary's arena.
const char *type_spell(Binary *binary, Dwarf_Die *die);
// Sets the parameter's kind, size and enumerators from its entry.
void type_describe(Binary *binary, Dwarf_Die *die, Parameter *parameter);
