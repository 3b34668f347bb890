// The call graph for Graphviz: the costliest functions and calls, with one node for all the rest.
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/shorten.h"
#include "export/formats.h"
#include "query/paths/calls.h"
#include "query/ranking.h"

// Graphviz takes minutes to lay out much more, and refuses very long strings.
enum { DEFAULT_NODES = 400, ARCS_FOR_EACH_NODE = 2, NAME_WIDTH = 80, TITLE_WIDTH = 200 };

typedef struct {
  Export *export;
  uint64_t *own, *inclusive, *calls;  // by FrameId
  bool *is_shown;                     // the same
  uint64_t whole;
} Graph;

// Inside a label, Graphviz acts on backslashes and on HTML's entities.
static void add_label_text(Text *text, const char *name, size_t width) {
  Text shown = {0};
  text_add_escaped(&shown, name);
  shorten_name(&shown, width);
  text_cut(&shown, width, CUT_MIDDLE);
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
  text_add_format(text, "  n%" PRIu32 " [label=\"", frame);
  add_label_text(text, frame_names(profile, frame)->name, NAME_WIDTH);
  if (function) {
    text_add(text, "\\n");
    add_label_text(text, profile->modules.items[function->module].name, NAME_WIDTH);
  }
  add_figure(graph, graph->inclusive[frame], "inclusive");
  add_figure(graph, graph->own[frame], "own");
  text_add(text, "\\n");
  add_calls(text, graph->calls[frame]);
  text_add_format(text, "\", fillcolor=\"0.08 %.3f 1\"];\n", 0.03 + 0.8 * sqrt(share(graph, graph->own[frame])));
}

static void add_nodes(Graph *graph, size_t limit) {
  Export *export = graph->export;
  size_t count;
  FrameId *frames = rank_costs(graph->inclusive, frame_id_limit(export->profile), &count);
  uint64_t rest = graph->whole;
  for (size_t i = 0; i < MIN(count, limit) && export_drain(export); i++) {
    graph->is_shown[frames[i]] = true;
    rest -= graph->own[frames[i]];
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
  const CallSum *left = left_item, *right = right_item;
  if (*left->inclusive != *right->inclusive) return *left->inclusive > *right->inclusive ? -1 : 1;
  if (left->calls != right->calls) return left->calls > right->calls ? -1 : 1;
  if (left->caller != right->caller) return left->caller < right->caller ? -1 : 1;
  return (left->callee > right->callee) - (left->callee < right->callee);
}

static void add_arcs(const Graph *graph, size_t node_limit) {
  Export *export = graph->export;
  CallSums arcs = call_sums_make(&export->query, (CallChoice){.merges_sites = true});
  VECTOR_SORT(&arcs.all, compare_arcs);
  size_t count = 0, shown = 0;
  VECTOR_EACH(arc, &arcs.all) {
    if (!graph->is_shown[arc->caller] || !graph->is_shown[arc->callee]) continue;
    if (count++ / ARCS_FOR_EACH_NODE >= node_limit || !export_drain(export)) continue;
    shown++;
    text_add_format(&export->text, "  n%" PRIu32 " -> n%" PRIu32 " [label=\"", arc->caller, arc->callee);
    add_calls(&export->text, arc->calls);
    if (*arc->inclusive) add_figure(graph, *arc->inclusive, "inclusive");
    text_add_format(&export->text, "\", penwidth=%.2f];\n", 0.5 + 5 * share(graph, *arc->inclusive));
  }
  if (shown < count)
    table_note(export->notes, "the graph has the %zu costliest of %zu arrows; --top 0 keeps all", shown, count);
  call_sums_free(&arcs);
}

bool export_dot(Export *export, Error *err) {
  if (!export_open_paths(export, err)) return false;
  const Costs *costs = export->query.on_paths;
  Graph graph = {export,
                 export_sum_frames(export, costs->own, false),
                 export_sum_frames(export, costs->inclusive, true),
                 export_sum_frames(export, export->query.selection.paths.calls, false),
                 memory_zeroed(frame_id_limit(export->profile), sizeof(bool)),
                 costs->inclusive[0]};
  Text *text = &export->text;
  text_add(text, "digraph census {\n  graph [fontname=Helvetica, labelloc=t, label=\"");
  add_label_text(text, export_command_line(export), TITLE_WIDTH);
  text_add(text, "\\n");
  add_label_text(text, export->query.metrics.items->name, NAME_WIDTH);
  text_add(text, export->query.metrics.items->unit == UNIT_NANOSECONDS ? " in ns: " : ": ");
  text_add_number(text, graph.whole, true);
  text_add(text, "\"];\n  node [fontname=Helvetica, shape=box, style=filled];\n");
  text_add(text, "  edge [fontname=Helvetica, fontsize=10];\n");
  size_t limit = export->options->top ? export->options->top : DEFAULT_NODES;
  add_nodes(&graph, limit);
  add_arcs(&graph, limit);
  text_add(text, "}\n");
  free(graph.is_shown);
  free(graph.own);
  free(graph.inclusive);
  free(graph.calls);
  return true;
}
