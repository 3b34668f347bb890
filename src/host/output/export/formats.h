// What the formats share.
#pragma once

#include <stdio.h>
#include "base/text.h"
#include "export/options.h"
#include "query/inlined/parts.h"

// What became of a node of the profile's tree, in the tree that is exported.
typedef struct {
  uint32_t kept;  // the node itself, or else the nearest one outside it; 0 for none
  uint32_t exit;  // for a hidden node, the edge by which the path left `kept`; else 0
  bool is_chosen;
} NodeFate;

typedef struct Export {
  const Profile *profile;
  const ExportOptions *options;
  Table *notes;
  FILE *stream;
  Query query;  // unless the format takes coverage
  Text text;    // not yet written; add to it freely
  // From export_open_paths on:
  NodeFate *fates;  // by node of the profile's tree, as the query's contexts are
  size_t fate_count;
  InlinedParts *parts;  // for each metric, by node of the exported tree; only from export_open_stacks
} Export;

// Writes the text once there is enough of it. Returns false if nothing more can be written.
bool export_drain(Export *export);

// Adds a name as text_add_escaped does, with a stand-in for a character that the format has no way to quote.
void export_add_name(Text *text, const char *name, char syntax, char stand_in);

// The recorded command, as a shell would need it, escaped. It lasts as long as the notes.
const char *export_command_line(Export *export);

// Leaves in the query the tree that the options ask for, weighed. The query can be asked for nothing more. A
// frame that is left out gives its own cost to the nearest one outside it, and its call site to those inside it.
bool export_open_paths(Export *export, Error *err);

// The same for a format that has frames for inlined code. Where that is the root, the tree keeps the frames outside it.
bool export_open_stacks(Export *export, Error *err);

// After that: for each FrameId, the sum of its nodes' figures. With `is_inclusive`, recursion counts once. The caller
// frees the result.
uint64_t *export_sum_frames(const Export *export, const uint64_t *by_node, bool is_inclusive);

// Where the cost of a node of the profile's tree is in the exported one; 0 if the filters leave it out.
static inline uint32_t export_node(const Export *export, uint64_t node) {
  return node < export->fate_count && export->fates[node].is_chosen ? export->fates[node].kept : 0;
}

// For the formats of callgrind and cachegrind: a frame's name, the line of events, and the rest of a line of their
// values.
const char *export_valgrind_name(const Export *export, uint32_t frame);
void export_add_events(Export *export);
void export_add_values(Export *export, const uint64_t *values);
void export_add_totals(Export *export, const char *key, const uint64_t *totals);

bool export_callgrind(Export *export, Error *err);
bool export_cachegrind(Export *export, Error *err);
bool export_pprof(Export *export, Error *err);
bool export_folded(Export *export, Error *err);
bool export_speedscope(Export *export, Error *err);
bool export_chrome(Export *export, Error *err);
bool export_lcov(Export *export, Error *err);
bool export_cobertura(Export *export, Error *err);
bool export_drcov(Export *export, Error *err);
bool export_dot(Export *export, Error *err);
bool export_pin_mix(Export *export, Error *err);
bool export_perun(Export *export, Error *err);
const char *perun_usual_metric(const Profile *profile);
bool export_hpcrun(Export *export, Error *err);
char *hpcrun_file_name(const Profile *profile, uint32_t thread);
