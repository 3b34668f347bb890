// A line owns every block that has any of its code. Its count is what those blocks ran, less what flowed from one of
// them to another, plus the cycles in that flow. So a statement that spans lines counts once for each. A loop
// inside a function that was inlined at the line is not the line's.
#include "query/line_counts.h"

#include <sys/param.h>

#include "query/flow_laps.h"

typedef struct {
  uint32_t successors[2];  // by a jump, and by falling through; or PROFILE_NONE
  uint64_t flows[2];
  uint64_t unexplained;  // arrivals by no known edge: calls, indirect jumps and exceptions
  uint32_t place;        // among the blocks of the line at hand, if it is one
} Node;

// Each inlined copy of a line is counted apart.
typedef struct {
  uint32_t file, line, inlined, block;
  bool is_own;  // the block has code of the line itself, and not only of what was inlined there
} Member;

typedef VECTOR(Member) Members;

static void connect(Node *nodes, uint32_t from, size_t edge, uint32_t to, uint64_t flow) {
  if (to == PROFILE_NONE) return;
  nodes[from].successors[edge] = to;
  nodes[from].flows[edge] = MIN(flow, nodes[to].unexplained);
  nodes[to].unexplained -= nodes[from].flows[edge];
}

// A call may not return, so the flow past one is what the branches leave unexplained.
static Node *make_nodes(const Listing *listing) {
  uint32_t count = (uint32_t)listing->blocks.count;
  Node *nodes = memory_resize(NULL, count, sizeof *nodes);
  for (uint32_t i = 0; i < count; i++)
    nodes[i] = (Node){{PROFILE_NONE, PROFILE_NONE}, .unexplained = listing_first(listing, i)->executions};
  for (uint32_t i = 0; i < count; i++) {
    const ListedInstruction *last = listing_last(listing, i);
    uint64_t jumps = last->flow == FLOW_JUMP ? last->executions : last->taken;
    if (jumps) connect(nodes, i, 0, listing_block_at(listing, last->target), jumps);
  }
  for (uint32_t i = 0; i < count; i++) {
    const ListedInstruction *last = listing_last(listing, i);
    if (!last->executions || last->flow == FLOW_JUMP || last->flow == FLOW_INDIRECT_JUMP || last->flow == FLOW_RETURN)
      continue;
    connect(nodes, i, 1, listing_block_at(listing, last->address + last->length), last->executions - last->taken);
  }
  return nodes;
}

static Members find_members(const Listing *listing) {
  Members members = {0};
  VECTOR_EACH(instruction, &listing->instructions) {
    const ProfileLine *line = instruction->line;
    if (!line || (!instruction->starts_block && line == instruction[-1].line)) continue;
    VECTOR_PUSH(&members, (Member){line->file, line->line, line->inlined, instruction->block, true});
    for (uint32_t inlined = line->inlined; inlined != PROFILE_NONE;) {
      const ProfileInline *call = &listing->profile->inlines.items[inlined];
      inlined = call->caller;
      if (call->file != PROFILE_NONE && call->line)
        VECTOR_PUSH(&members, (Member){call->file, call->line, inlined, instruction->block, false});
    }
  }
  return members;
}

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))

static int compare_copies(const Member *left, const Member *right) {
  if (left->file != right->file) return ORDER(left->file, right->file);
  return left->line != right->line ? ORDER(left->line, right->line) : ORDER(left->inlined, right->inlined);
}

static int compare_members(const void *left_item, const void *right_item) {
  const Member *left = left_item, *right = right_item;
  int order = compare_copies(left, right);
  return order ? order : ORDER(left->block, right->block);
}

static void sort_distinct(Members *members) {
  VECTOR_SORT(members, compare_members);
  size_t kept = 0;
  VECTOR_EACH(member, members) {
    if (!kept || compare_members(member, &members->items[kept - 1]) != 0) members->items[kept++] = *member;
    members->items[kept - 1].is_own |= member->is_own;
  }
  members->count = kept;
}

// The targets of indirect jumps are not recorded. Unexplained arrivals are taken to come from the line's last such
// jump before them, which is right for a switch within one line.
static void find_inner_edges(const Listing *listing, const Node *nodes, const Member *members, uint32_t count,
                             FlowEdges *edges) {
  uint32_t jumper = 0;
  uint64_t jumps_left = 0;
  for (uint32_t i = 0; i < count; i++) {
    const Node *node = &nodes[members[i].block];
    for (size_t edge = 0; edge < COUNT_OF(node->flows); edge++) {
      if (!node->flows[edge]) continue;
      uint32_t to = nodes[node->successors[edge]].place;
      if (to < count && members[to].block == node->successors[edge])
        VECTOR_PUSH(edges, (FlowEdge){i, to, node->flows[edge]});
    }
    uint64_t jumps = MIN(jumps_left, node->unexplained);
    if (jumps) VECTOR_PUSH(edges, (FlowEdge){jumper, i, jumps});
    jumps_left -= jumps;
    const ListedInstruction *last = listing_last(listing, members[i].block);
    if (last->flow != FLOW_INDIRECT_JUMP) continue;
    jumper = i;
    jumps_left = last->executions;
  }
}

static void drop_inlined_laps(const Member *members, uint32_t count, FlowEdges *edges) {
  FlowEdges inlined = {.items = edges->items};  // those that are moved to the front
  VECTOR_EACH(edge, edges) {
    if (members[edge->from].is_own || members[edge->to].is_own) continue;
    FlowEdge displaced = inlined.items[inlined.count];
    inlined.items[inlined.count++] = *edge;
    *edge = displaced;
  }
  flow_take_laps(&inlined, count);
}

static uint64_t count_copy(const Listing *listing, Node *nodes, const Member *members, uint32_t count,
                           FlowEdges *edges) {
  uint64_t executions = 0;
  for (uint32_t i = 0; i < count; i++) {
    nodes[members[i].block].place = i;
    executions += listing_first(listing, members[i].block)->executions;
  }
  if (count == 1 || !executions) return executions;
  edges->count = 0;
  find_inner_edges(listing, nodes, members, count, edges);
  VECTOR_EACH(edge, edges) executions -= edge->flow;
  drop_inlined_laps(members, count, edges);
  // Counts that a stopped thread left uneven must not hide that the line ran.
  executions += flow_take_laps(edges, count);
  return executions ? executions : 1;
}

void line_counts_make(const Listing *listing, LineCounts *counts) {
  Node *nodes = make_nodes(listing);
  uint32_t entry = listing_block_at(listing, listing->profile->functions.items[listing->function].address);
  counts->entries = entry == PROFILE_NONE ? 0 : nodes[entry].unexplained;
  counts->lines.count = 0;
  Members members = find_members(listing);
  sort_distinct(&members);
  FlowEdges edges = {0};
  for (size_t first = 0, end = 0; first < members.count; first = end) {
    const Member *member = &members.items[first];
    while (end < members.count && compare_copies(member, &members.items[end]) == 0) end++;
    if (!first || member[-1].file != member->file || member[-1].line != member->line)
      VECTOR_PUSH(&counts->lines, (LineCount){member->file, member->line, 0});
    counts->lines.items[counts->lines.count - 1].executions +=
        count_copy(listing, nodes, member, (uint32_t)(end - first), &edges);
  }
  VECTOR_FREE(&edges);
  VECTOR_FREE(&members);
  free(nodes);
}

void line_counts_free(LineCounts *counts) { VECTOR_FREE(&counts->lines); }

static int compare_lines(const void *left_item, const void *right_item) {
  const LineCount *left = left_item, *right = right_item;
  return left->file != right->file ? ORDER(left->file, right->file) : ORDER(left->line, right->line);
}

const LineCount *line_counts_find(const LineCounts *counts, uint32_t file, uint32_t line) {
  LineCount key = {file, line, 0};
  return counts->lines.count ? bsearch(&key, counts->lines.items, counts->lines.count, sizeof key, compare_lines)
                             : NULL;
}
