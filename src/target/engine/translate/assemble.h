// Turns a graph into a unit of code, and makes that the translation of its entry.
#pragma once

#include "engine/translate/graph.h"

// With a hot_threshold, the unit leaves the cache when its head has run that often.
Unit *assemble(Graph *graph, Entry *entry, UnitKind kind, uint32_t hot_threshold);

// Adds a port to an entry that has a unit.
void assemble_port(Entry *entry, Port port);
