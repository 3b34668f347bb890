// The call graph for Graphviz: the costliest functions and calls, with one node for all the rest.
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/shorten.h"
#include "export/arcs.h"
#include "export/formats.h"

// Graphviz takes minutes to lay out much more, and refuses very long strings.
enum { DEFAULT_NODES = 400, ARCS_FOR_EACH_NODE = 2, NAME_WIDTH = 80, TITLE_WIDTH = 200 };

typedef struct {
  Export *export;
  PathCost *costs;  // by FrameId
  bool *is_shown;   // the same
  uint64_t whole;
} Graph;

// Inside a label, Graphviz acts on backslashes and on HTML's entities.
static void add_label_text(Text *text, const char *name, size_t width) {
  Text shown = {0};
  text_add_escaped(&shown, name);
  shorten_name(&shown, width);
  VECTOR_EACH(c, &shown) {
    if (*c == '"' || *c == '\\') text_add(text, "\\");
    text_add_bytes(text, c, 1);
    if (*c == '&') text_add(text, "amp;");
  }
  VECTOR_FREE(&shown);
}

static double share(const Graph *graph, uint64_t cost) {
  return graph->whole ? (double)cost / (double)graph->whole : 0;
}

static void add_figure(const Graph *graph, uint64_t cost, const char *meaning) {
  Text *text = &graph->export->text;
  text_add(text, "\\n");
  text_add_number(text, cost, true);
  text_add_format(text, " %s (%.1f%%)", meaning, 100 * share(graph, cost));
}

static void add_calls(Text *text, uint64_t calls) {
  text_add_number(text, calls, true);
  text_add(text, calls == 1 ? " call" : " calls");
}

static void add_node(const Graph *graph, FrameId frame) {
  const Profile *profile = graph->export->profile;
  const ProfileFunction *function = frame_function(profile, frame);
  Text *text = &graph->export->text;
  PathCost cost = graph->costs[frame];
  text_add_format(text, "  n%" PRIu32 " [label=\"", frame);
  add_label_text(text, frame_names(profile, frame)->name, NAME_WIDTH);
  if (function) {
    text_add(text, "\\n");
    add_label_text(text, profile->modules.items[function->module].name, NAME_WIDTH);
  }
  add_figure(graph, cost.inclusive, "inclusive");
  add_figure(graph, cost.instructions, "own");
  text_add(text, "\\n");
  add_calls(text, cost.calls);
  text_add_format(text, "\", fillcolor=\"0.08 %.3f 1\"];\n", 0.03 + 0.8 * sqrt(share(graph, cost.instructions)));
}

static int compare_frames(const void *left_item, const void *right_item, void *costs) {
  FrameId left = *(const FrameId *)left_item, right = *(const FrameId *)right_item;
  uint64_t a = ((const PathCost *)costs)[left].inclusive, b = ((const PathCost *)costs)[right].inclusive;
  return a != b ? (a < b) - (a > b) : (left > right) - (left < right);
}

static void add_nodes(Graph *graph, size_t limit) {
  Export *export = graph->export;
  FrameId *frames = memory_zeroed(frame_id_limit(export->profile), sizeof *frames);
  size_t count = 0;
  for (FrameId frame = 0; frame < frame_id_limit(export->profile); frame++)
    if (graph->costs[frame].inclusive) frames[count++] = frame;
  qsort_r(frames, count, sizeof *frames, compare_frames, graph->costs);
  uint64_t rest = graph->whole;
  for (size_t i = 0; i < MIN(count, limit) && export_drain(export); i++) {
    graph->is_shown[frames[i]] = true;
    rest -= graph->costs[frames[i]].instructions;
    add_node(graph, frames[i]);
  }
  free(frames);
  if (count <= limit) return;
  text_add_format(&export->text, "  other [style=dashed, label=\"%zu other functions", count - limit);
  add_figure(graph, rest, "own");
  text_add(&export->text, "\"];\n");
  table_note(export->notes, "the graph has the %zu costliest of %zu functions; --top 0 keeps all", limit, count);
}

static int compare_arcs(const void *left_item, const void *right_item) {
  const Arc *left = left_item, *right = right_item;
  if (left->inclusive != right->inclusive) return left->inclusive > right->inclusive ? -1 : 1;
  return (left->calls < right->calls) - (left->calls > right->calls);
}

static void add_arcs(const Graph *graph, size_t node_limit) {
  Export *export = graph->export;
  Arcs arcs = arcs_make(export->profile, &export->selection.paths, false);
  VECTOR_SORT(&arcs, compare_arcs);
  size_t count = 0, shown = 0;
  VECTOR_EACH(arc, &arcs) {
    if (!graph->is_shown[arc->caller] || !graph->is_shown[arc->callee]) continue;
    if (count++ / ARCS_FOR_EACH_NODE >= node_limit || !export_drain(export)) continue;
    shown++;
    text_add_format(&export->text, "  n%" PRIu32 " -> n%" PRIu32 " [label=\"", arc->caller, arc->callee);
    add_calls(&export->text, arc->calls);
    if (arc->inclusive) add_figure(graph, arc->inclusive, "inclusive");
    text_add_format(&export->text, "\", penwidth=%.2f];\n", 0.5 + 5 * share(graph, arc->inclusive));
  }
  if (shown < count)
    table_note(export->notes, "the graph has the %zu costliest of %zu arrows; --top 0 keeps all", shown, count);
  VECTOR_FREE(&arcs);
}

bool export_dot(Export *export, Error *err) {
  if (!export_open_paths(export, err)) return false;
  const Paths *paths = &export->selection.paths;
  Graph graph = {export, arcs_frame_costs(export->profile, paths),
                 memory_zeroed(frame_id_limit(export->profile), sizeof(bool)), paths->costs[0].inclusive};
  Text *text = &export->text;
  text_add(text, "digraph census {\n  graph [fontname=Helvetica, labelloc=t, label=\"");
  add_label_text(text, export_command_line(export), TITLE_WIDTH);
  text_add(text, "\\n");
  add_label_text(text, export->metric.name, NAME_WIDTH);
  text_add(text, export->metric.unit == UNIT_NANOSECONDS ? " in ns: " : ": ");
  text_add_number(text, graph.whole, true);
  text_add(text, "\"];\n  node [fontname=Helvetica, shape=box, style=filled];\n");
  text_add(text, "  edge [fontname=Helvetica, fontsize=10];\n");
  size_t limit = export->options->top ? export->options->top : DEFAULT_NODES;
  add_nodes(&graph, limit);
  add_arcs(&graph, limit);
  text_add(text, "}\n");
  free(graph.is_shown);
  free(graph.costs);
  return true;
}
