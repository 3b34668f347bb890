// Puts a weighted graph's blocks in order, so that the likely way is the straight one.
#pragma once

#include "engine/translate/graph.h"

// Also unrolls tight loops, where one counter would make each lap wait for the last, and weighs the head's entry arc.
void arrange(Graph *graph);
