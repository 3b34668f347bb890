// Chooses which arcs of a graph are counted, and writes the counting code.
#pragma once

#include "engine/translate/assembler.h"

// Counts every block of a trace, so that the Nth counter is the Nth block's.
void counting_choose_for_trace(Graph *graph);
// Counts the arcs outside a spanning tree of the most costly ones. The importer derives the rest.
void counting_choose_by_weight(Graph *graph);

// The instruction before which the block's own counter is cheapest.
size_t counting_position(const Block *block);

// Counts the arc, if it is a counted one. Returns what it used of `dead`; all else stays as it was.
RegisterSet emit_count(Emitter *e, const Arc *arc, RegisterSet dead);

// Counts the head of a trace, and leaves the cache when that reaches the threshold.
void emit_count_until_hot(Assembler *a, uint32_t threshold);

// Adds rcx to a counter, and changes nothing else.
void emit_count_rcx(Emitter *e, uint32_t counter);

// Go around a REP instruction, and add up its repetitions.
void emit_rep_start(Emitter *e);
void emit_rep_end(Emitter *e, uint32_t counter, const Instruction *instruction);
