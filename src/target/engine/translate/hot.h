// Forms the graph of a hot unit: the code that has been running around an entry, with the weight of every arc, in the
// order in which it should lie.
#pragma once

#include "engine/translate/graph.h"

// Returns false if there is nothing to translate.
bool hot_form(Graph *graph, Thread *thread, const Entry *entry);
