// The part of `record` that follows the heap: the allocators that it finds while the program runs.
#pragma once

#include "cli/options.h"
#include "import/import.h"
#include "launch/allocators.h"

// --allocator, which stores into a Words.
extern const Option allocator_options[];

// Checks the values of --allocator, and takes a topic of the mailbox. Borrows the arguments. Free the result either
// way.
bool heap_recording_open(Allocators *allocators, const RecordingPlan *plan, const Words *named, const Words *debug_dirs,
                         Mailbox *mailbox, Error *err);
// Warns of allocators that were never found.
void heap_recording_conclude(const Allocators *allocators, Importer *importer);
