// The functions of scripts, for --script-frames.
//
// A function's code lies in many places: one for each tier, and for each process. Other code may lie there at other
// times. So in the profile each function has addresses of its own, and each of its parts a place among them. Both
// follow from names and lines, and so are the same in another run.
#pragma once

#include "import/names/perf_map.h"
#include "import/names/script_names.h"
#include "import/names/sources.h"

typedef struct {
  uint32_t offset, size;  // in the function
  uint64_t key;           // the same for parts that are alike
  Packed lines;           // see jit_lines.h
  uint64_t start;         // where the runtime had it
} ScriptPart;

typedef struct ScriptFunction {
  ScriptName name;
  uint64_t address;
  VECTOR(ScriptPart) parts;
} ScriptFunction;

// A zeroed one is empty.
typedef struct {
  Map lines;      // a raw_code_key to its RawCodeLines
  Map functions;  // a place among the addresses to its ScriptFunction
  Map parts;      // an address to the key of the part that starts or goes on there
  Map locations;  // a hash of a file's length and end, as the runtime spells it, to a ScriptName with it
  Map sources;    // see python_lines.h
  Arena arena;
} Scripts;

// How far an address in the profile is from the start of its part, if that is small.
uint32_t scripts_offset_in_part(uint64_t address);

void scripts_add_lines(Scripts *scripts, const RawCodeLines *lines);
// If the entry names a script's function, sets its `script` and `bias`. Add all lines first.
void scripts_place(Scripts *scripts, PerfEntry *entry);
// Sets all but the module, once every entry is placed.
void scripts_describe(Scripts *scripts, ScriptFunction *script, Sources *sources, ProfileFunction *result);
void scripts_free(Scripts *scripts);
