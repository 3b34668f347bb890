// The options of `record` that say which parts of a run to count.
#pragma once

#include "cli/options.h"
#include "import/import.h"
#include "launch/trigger_functions.h"

// For plan.stand_in. These are Valgrind's globs, and the last two are lists with commas between them.
typedef struct {
  Words functions[RAW_ACTIONS];  // N is for the RawAction 1 << N
  const char *skipped_paths, *skipped_arguments;
} StandInTriggers;

typedef struct {
  Words start_at, stop_at, only_in;
  const StandInTriggers *stand_in;  // in their place; or NULL
  HarnessKind harness;              // the same, with the value of its trigger
  uint64_t harness_value;
} TriggerOptions;

// They store into a TriggerOptions.
extern const Option trigger_options[];

// A zeroed one has no triggers.
typedef struct {
  RawTriggers raw;
  Words words;  // the options, which must be the first of the run's
  TriggerFunctions functions;
} Triggers;

// Borrows debug_dirs, and may take a topic of the mailbox. Close the result either way.
bool triggers_open(Triggers *triggers, const TriggerOptions *options, const Words *debug_dirs, Mailbox *mailbox,
                   Error *err);
// Tells the importer of the patterns that matched nothing.
void triggers_conclude(const Triggers *triggers, Importer *importer);
void triggers_close(Triggers *triggers);
