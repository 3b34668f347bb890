// A function's instructions, as text and by category.
#pragma once

#include "binary/flow/flow.h"
#include "x86/category.h"
#include "x86/format.h"

typedef struct {
  ElfAddress address;
  InstructionText instruction;
  const uint8_t *next;  // private, as the rest is
  size_t remaining;
  size_t length;
} Listing;

// for (Listing listing = listing_start(binary, block); listing_next(&listing);) ...
Listing listing_start(const Binary *binary, const FlowBlock *block);
bool listing_next(Listing *listing);

// Adds each instruction to the count of its category.
void listing_count_categories(const Binary *binary, const FlowGraph *graph, uint64_t counts[MAX_CATEGORIES]);
