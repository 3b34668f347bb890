// What the formats share.
#pragma once

#include "base/text.h"
#include "export/export.h"
#include "query/paths/metrics.h"

// What became of a node of the profile's tree, in the tree that is exported.
typedef struct {
  uint32_t kept;  // the node itself, or else the nearest one outside it; 0 for none
  uint32_t exit;  // for a hidden node, the edge by which the path left `kept`; else 0
} NodeFate;

struct Export {
  const Profile *profile;
  const ExportOptions *options;
  Table *notes;
  FILE *stream;
  Selection selection;  // unless the format takes coverage
  Text text;            // not yet written; add to it freely
  // From export_open_paths on:
  PathMetric metric;  // what the selection's paths count
  Contexts contexts;  // their nodes are the profile's, as are the indexes of `fates` and of Selection.nodes
  NodeFate *fates;
  size_t fate_count;
};

// Writes the text once there is enough of it. Returns false if nothing more can be written.
bool export_drain(Export *export);

// Adds a name as text_add_escaped does, with a stand-in for a character that the format has no way to quote.
void export_add_name(Text *text, const char *name, char syntax, char stand_in);

// The recorded command, as a shell would need it, escaped. It lasts as long as the notes.
const char *export_command_line(Export *export);

// Leaves in the selection the tree that the options ask for. Its `instructions` and `inclusive` count the metric. A
// frame that is left out gives its own cost to the nearest one outside it, and its call site to those inside it.
bool export_open_paths(Export *export, Error *err);
// The same for a metric other than that of the options; NULL stands for instructions.
bool export_open_paths_by(Export *export, const char *metric, Error *err);
// Where the cost of a node of the profile's tree is in the exported one; 0 if the filters leave it out.
static inline uint32_t export_node(const Export *export, uint64_t node) {
  return node < export->fate_count && export->selection.nodes[node] ? export->fates[node].kept : 0;
}

bool export_callgrind(Export *export, Error *err);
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
bool export_hpcrun(Export *export, Error *err);
char *hpcrun_file_name(const Profile *profile, uint32_t thread);
