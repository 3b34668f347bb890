// Python names a function's file but not its line, so that is looked up in the source.
#pragma once

#include "base/map.h"

// The line of the `def` or `class` with a qualified name, such as "A.f.<locals>.g". For a lambda or a generator
// expression it is that of what holds it. 0 if there is none, or several. `known` starts empty, and keeps what was
// read.
uint32_t python_line_of(Map *known, const char *path, const char *name);
