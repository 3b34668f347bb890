// The namespaces, types and functions of one C++ unit. GCC gives a function that is not external no mangled name, so
// only these tell its copies from those of its namesakes.
#pragma once

#include <stdint.h>

#include <elfutils/libdw.h>

#include "base/vector.h"

typedef struct {
  Dwarf_Die die;
  const void *last;  // of the entries inside it
  uint32_t parent;   // one more than an index; 0 for the unit
} Scope;

// A zeroed one is empty.
typedef struct {
  VECTOR(Scope) all;
  uint32_t open;  // as `parent`
} Scopes;

// Call these around an entry's children, in the order of the entries.
void scopes_enter(Scopes *scopes, Dwarf_Die *die);
void scopes_leave(Scopes *scopes, const void *last);
// The name of an inlined call's function, as in shop::Till::ring. The caller frees the result. NULL if it has no scope.
char *scopes_qualify(const Scopes *scopes, Dwarf_Die *call, const char *name);
