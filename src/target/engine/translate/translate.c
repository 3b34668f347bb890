// Forms traces, and drives both kinds of translation.
#include "engine/translate/translate.h"

#include "engine/cpu.h"
#include "engine/process.h"
#include "engine/translate/assemble.h"
#include "engine/translate/counting.h"
#include "engine/translate/hot.h"
#include "engine/translate/parking.h"

enum { MAX_TRACE_BLOCKS = 3, MAX_TRACE_INSTRUCTIONS = 300, DEFAULT_HOT_THRESHOLD = 8000 };

// A unit's blocks lie within this distance of its head, so that their offsets fit.
static const uint64_t UNIT_REACH = 1 << 30;

// A fault there is a general protection fault.
static const TargetAddress NOT_CANONICAL = (uint64_t)1 << 63;

static Graph graph;

static bool is_translated(TargetAddress address) {
  const Entry *entry = entry_find(address);
  return entry && entry->unit;
}

static bool form_trace(TargetAddress address) {
  Block *block = graph_read_block(&graph, address, NULL);
  if (!block) return false;
  block->arcs[RAW_ARC_ENTRY].exists = true;
  while (block_continues(block) && block->flow != FLOW_TRAP && graph.block_count < MAX_TRACE_BLOCKS &&
         graph.instruction_count < MAX_TRACE_INSTRUCTIONS && !is_translated(block->next.address)) {
    Block *next = graph_read_block(&graph, block->next.address, NULL);
    if (!next) break;
    block->next.block = graph_index(&graph, next);
    next->arcs[RAW_ARC_ENTRY].exists = flow_is_call(block->flow);
    block = next;
  }
  return true;
}

static uint32_t hot_threshold(void) {
  if (cache.precision == PRECISION_STEPS) return 0;
  return run.hot_threshold ? run.hot_threshold & INT32_MAX : DEFAULT_HOT_THRESHOLD;
}

static void translate_single(Entry *entry, FetchFault *fault) {
  struct Emulated emulated = {0};
  DecodeResult result = graph_decode(&graph.span, entry->address, &emulated);
  if (result == DECODE_OK && instruction_is_emulated(&emulated.instruction, emulated.note)) {
    Unit *unit = graph_record_emulated(&graph, entry, &emulated);
    unit_register(unit);
    __atomic_store_n(&entry->unit, heap_reference(unit), __ATOMIC_RELEASE);
  } else if (result == DECODE_INVALID) {
    bool too_long = decode_is_too_long(graph_decoder(), emulated.bytes);
    *fault = too_long ? (FetchFault){SIGSEGV, NOT_CANONICAL} : (FetchFault){SIGILL, entry->address};
  } else if (result == DECODE_TRUNCATED) {
    CodeSpan beyond;
    int signal = code_map_span(graph.span.limit, &beyond);
    *fault = (FetchFault){signal ? signal : SIGSEGV, graph.span.limit};
  }  // or another thread has just changed it
}

// Starts a graph, and lifts any protection key that keeps its code from being read. Returns the signal if there is
// none.
static int open_graph(TargetAddress address, uint32_t *key_rights) {
  CodeSpan span;
  int signal = code_map_span(address, &span);
  if (signal) return signal;
  if (address - span.start > UNIT_REACH) span.start = address - UNIT_REACH;
  if (span.end - address > UNIT_REACH) span.end = address + UNIT_REACH;
  graph_reset(&graph, &span);
  if (span.keyed) *key_rights = cpu_swap_key_rights(0);
  return 0;
}

static void close_graph(uint32_t key_rights) {
  if (graph.span.keyed) cpu_swap_key_rights(key_rights);
}

static bool translate_first(Entry *entry, FetchFault *fault) {
  uint32_t key_rights = 0;
  *fault = (FetchFault){open_graph(entry->address, &key_rights), entry->address};
  if (fault->signal) return false;
  while (!entry->unit && !fault->signal) {
    if (form_trace(entry->address)) {
      counting_choose_for_trace(&graph);
      entry->trace = heap_reference(assemble(&graph, entry, UNIT_TRACE, hot_threshold()));
    } else {
      translate_single(entry, fault);
    }
  }
  close_graph(key_rights);
  return entry->unit;
}

bool translate(Entry *entry, Port port, FetchFault *fault) {
  // A needless store would cost a copy of the page, in an image or after a fork.
  if (!(entry->wanted >> port & 1)) entry->wanted |= (uint8_t)(1 << port);
  if (port != PORT_JUMP && entry->first_port != port) entry->first_port = port;
  if (!entry->unit && !translate_first(entry, fault)) return false;
  if (port != PORT_JUMP && !entry->ports[port]) assemble_port(entry, port);
  return true;
}

void translate_hot(Thread *thread, Entry *entry) {
  uint32_t key_rights = 0;
  if (open_graph(entry->address, &key_rights)) return;
  if (hot_form(&graph, thread, entry)) {
    if (!graph.span.changeable) parking_plan(&graph);  // checks need the registers in every block
    counting_choose_by_weight(&graph);
    assemble(&graph, entry, UNIT_HOT, 0);
  }
  close_graph(key_rights);
}
