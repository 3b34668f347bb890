// How a run is recorded. The command line fills it in, the raw file hands it to the engine and the agent, and a profile
// keeps it as words. An option is one field here and one row in recording_plan.c.
#pragma once

#include "base/geometry.h"
#include "base/option.h"

typedef enum { COVERAGE_NONE, COVERAGE_FUNCTION, COVERAGE_BLOCK } CoverageKind;

typedef enum { LABEL_FILE = 1 << 1, LABEL_LINE = 1 << 2, LABEL_RETURN = 1 << 3, LABEL_ARGS = 1 << 4 } LabelPart;

// Name N is that of the part 1 << N, from 1. Ends in NULL.
extern const char *const label_part_names[];

enum { PLAN_DEFAULT_CPUS = 2, PLAN_MAX_CPUS = 64 };

typedef enum { VALGRIND_NO_TOOL, VALGRIND_CALLGRIND, VALGRIND_CACHEGRIND } ValgrindTool;

// The tool that `census valgrind` stands in for. Its rules then decide what is counted: see regions/stand_in.h.
typedef struct {
  uint8_t tool;  // ValgrindTool
  uint8_t instruments_at_start, collects_at_start;
  uint8_t separates_threads;  // a dump or a zero is only for the thread that asks
  uint8_t follows_exec, times_syscalls;
} StandIn;

// It has no pointers, and its flags are bytes, because the program can write to the copy in the raw file. A zeroed one
// is the default mode.
typedef struct {
  uint8_t flat;  // false if anything else needs call paths
  uint8_t no_children, keep_arguments, predicates, per_path;
  uint8_t script_frames;
  uint8_t heap, data, cycles;
  uint8_t reproducible, parallel;
  uint8_t bench;        // only benchmarks are kept, each as a region with laps
  uint8_t all_threads;  // an event of regions acts on every thread of its process
  uint8_t as_valgrind;
  uint8_t time, args, trace, time_loops, time_blocks;
  uint8_t probe;  // the agent records, not the engine

  // Set by recording_plan_settle.
  uint8_t is_timed;
  uint8_t keeps_calls;            // of timed functions. Without `trace`, one in one thread gets a tenth of the limit.
  uint8_t keeps_allocator_calls;  // each of them

  // Set by `record` from the options that are lists. A profile's plan lacks these.
  uint8_t has_tools;
  uint8_t times_libraries;  // else only main executables are timed
  StandIn stand_in;

  // The flags end here.
  unsigned coverage;         // CoverageKind
  unsigned cpu;              // the CpuLevel to present, or 0 for the host's own processor
  unsigned labels;           // LabelPart bits
  OptionalNumber max_calls;  // to keep; `record` fills in the default
  Geometry geometry;         // with `cycles`; `record` fills it in, and a profile's plan lacks it
  OptionalNumber cpus, seed;
} RecordingPlan;

// The rows, by the heading that --help gives them. They store into a RecordingPlan.
extern const Option plan_counting_options[], plan_argument_options[], plan_heap_options[], plan_access_options[],
    plan_cycle_options[], plan_steadiness_options[], plan_region_options[], plan_timing_options[], plan_probe_options[],
    plan_coverage_options[];

// Turns on what the options imply. It can be called again after a change.
void recording_plan_settle(RecordingPlan *plan);

// Appends the words of the options that a profile keeps.
void recording_plan_spell(const RecordingPlan *plan, Words *words, Arena *arena);
// The settled plan that such words stand for. Other words are passed over.
RecordingPlan recording_plan_read(const char *const *words, size_t count);

// Whether the plan measures nothing that `allowed` does not. It guards shortcuts that a new option might break.
bool recording_plan_is_within(const RecordingPlan *plan, const RecordingPlan *allowed);
