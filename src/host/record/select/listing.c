// Steps through the instructions of recovered blocks.
#include "select/listing.h"

Listing listing_start(const Binary *binary, const FlowBlock *block) {
  size_t available;
  return (Listing){block->address, .next = binary_bytes_at(binary, block->address, &available), block->size, 0};
}

bool listing_next(Listing *listing) {
  if (!listing->remaining) return false;
  listing->address += listing->length;
  listing->length = format_instruction(listing->next, listing->remaining, listing->address, &listing->instruction);
  listing->next += listing->length;
  listing->remaining -= listing->length;
  return true;
}

void listing_count_categories(const Binary *binary, const FlowGraph *graph, uint64_t counts[MAX_CATEGORIES]) {
  size_t available;
  VECTOR_EACH(block, &graph->blocks)
  count_categories(binary_bytes_at(binary, block->address, &available), block->size, counts);
}
