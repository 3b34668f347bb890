// The part of `record` that follows the heap: its options, and the allocators that it finds while the program runs.
#pragma once

#include "cli/options.h"
#include "import/import.h"
#include "launch/allocators.h"

typedef struct {
  bool heap;
  Words allocators;
  bool on_demand;  // no option: a plug-in may turn out to want the heap
} HeapOptions;

// They store into a HeapOptions.
extern const Option heap_options[];

// A zeroed one does nothing.
typedef struct {
  uint32_t raw_options;  // RawOption bits
  Words words;           // the options that decide what is measured
  Allocators allocators;
} HeapRecording;

// Checks the options, and takes a topic of the mailbox. Borrows the arguments. Close the result either way.
bool heap_recording_open(HeapRecording *recording, const HeapOptions *options, bool keeps_calls,
                         const Words *debug_dirs, Mailbox *mailbox, Error *err);
// Warns of allocators that were never found.
void heap_recording_conclude(const HeapRecording *recording, Importer *importer);
void heap_recording_close(HeapRecording *recording);
