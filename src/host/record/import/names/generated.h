// Gives each space of generated code its names: those that the engine logged, or else those of its perf map.
#pragma once

#include "import/names/scripts.h"
#include "import/names/spaces.h"

// Returns the pid that a log's process has in the name of its perf map, or 0.
typedef uint32_t PidFinder(void *context, uint32_t log);

// Call it once, when every log has been read.
void generated_read_names(Spaces *spaces, Scripts *scripts, PidFinder *find_pid, void *context, Warnings *warnings);
