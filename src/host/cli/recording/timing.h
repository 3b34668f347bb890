// The part of `record` that times functions: its options, and the plans that it serves while the program runs.
#pragma once

#include "base/map.h"
#include "cli/recording/probing.h"
#include "cli/selector.h"
#include "import/import.h"
#include "launch/timing_plan.h"

typedef struct {
  SelectorOptions selector;
  AttachOptions attach;
} TimingOptions;

// A zeroed one does nothing.
typedef struct {
  const RecordingPlan *plan;
  bool is_on;
  bool simulates;  // list the selection, and run nothing

  Selector selector;
  Probing probing;
  TimingParts parts;
  BinaryOptions where;
  Map plans;  // by a hash of a file's identity, and by one of its build id
  Words warnings;
  Arena arena;
} Timing;

// Checks the options and the patterns, and adds to the plan what they imply. Borrows the arguments. Close the result
// either way.
bool timing_open(Timing *timing, RecordingPlan *plan, const TimingOptions *options, const Words *debug_dirs,
                 Error *err);
// Plans for the program, which is about to start or be attached to, and takes a topic of the mailbox.
void timing_prepare(Timing *timing, const char *program, Mailbox *mailbox);
// Plans for a binary, outside any run. The result is kept until timing_close.
PlanBytes timing_plan(Timing *timing, Binary *binary, bool is_program);
// Call it once the program has started, before the mailbox does.
void timing_resume(Timing *timing);
// Completes the selector's warnings. False if --werror makes one an error.
bool timing_gather_warnings(Timing *timing, Error *err);
// Does that, and hands them to the importer.
bool timing_conclude(Timing *timing, Importer *importer, Error *err);
void timing_close(Timing *timing);
