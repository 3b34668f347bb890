// Lists a function: the blocks that ran come from the profile, and the gaps between them are decoded in order.
#include "query/listing.h"

#include <string.h>

#include "base/search.h"
#include "profile/runtimes.h"
#include "profile/twins.h"

enum { INT3 = 0xcc };

bool listing_is_part(const Profile *profile, uint32_t function) {
  uint32_t parent = profile->functions.items[function].parent;
  return parent != PROFILE_NONE && profile->functions.items[parent].parent == PROFILE_NONE;
}

Listing listing_new(const Profile *profile, Selection *selection) {
  size_t count = profile->functions.count;
  uint32_t *next_part = memset(memory_resize(NULL, count, sizeof *next_part), 0xff, count * sizeof *next_part);
  for (uint32_t part = (uint32_t)count; part--;) {
    if (!listing_is_part(profile, part)) continue;
    uint32_t parent = profile->functions.items[part].parent;
    selection->functions[part] = selection->functions[parent];
    next_part[part] = next_part[parent];
    next_part[parent] = part;
  }
  Selection counted = *selection;
  counted.functions = memcpy(memory_zeroed(count, sizeof(bool)), selection->functions, count);
  for (uint32_t i = 0; i < count; i++) counted.functions[twins_holder(profile, i)] |= selection->functions[i];
  BlockCount *counts = selection_block_counts(profile, &counted);
  free(counted.functions);
  return (Listing){profile, counts, next_part, .decoder = decoder_new()};
}

void listing_free(Listing *listing) {
  free(listing->counts);
  free(listing->next_part);
  decoder_free(listing->decoder);
  VECTOR_FREE(&listing->instructions);
  VECTOR_FREE(&listing->blocks);
}

// Bytes that are no instruction are passed over.
static void add_code(Listing *listing, uint32_t function, uint64_t address, const uint8_t *bytes, size_t size,
                     BlockCount count) {
  const ProfileFunction *owner = &listing->profile->functions.items[function];
  bool starts_block = true;
  for (size_t at = 0; at < size;) {
    Instruction decoded;
    if (decode(listing->decoder, bytes + at, size - at, &decoded) != DECODE_OK) {
      starts_block = true;
      at++;
      continue;
    }
    const ProfileLine *line = owner->line_count ? profile_line_at(listing->profile, owner, address + at) : NULL;
    VECTOR_RESERVE(&listing->instructions, listing->instructions.count + 1);
    listing->instructions.items[listing->instructions.count++] =
        (ListedInstruction){.address = address + at,
                            .target = flow_is_direct(decoded.flow) ? instruction_target(&decoded, address + at) : 0,
                            .executions = count.executions,
                            .taken = flow_is_conditional(decoded.flow) ? count.taken : 0,
                            .bytes = bytes + at,
                            .line = line && line->line ? line : NULL,
                            .function = function,
                            .length = decoded.length,
                            .flow = decoded.flow,
                            .is_filler = decoded.traits & TRAIT_NOP || bytes[at] == INT3,
                            .starts_block = starts_block};
    starts_block = decoded.flow != FLOW_NONE;
    at += decoded.length;
  }
}

static void add_unrun(Listing *listing, uint32_t index, uint64_t from, uint64_t to) {
  const ProfileFunction *function = &listing->profile->functions.items[index];
  if (to > function->size) to = function->size;
  if (function->code && from < to)
    add_code(listing, index, function->address + from, function->code + from, to - from, (BlockCount){0});
}

static void add_part(Listing *listing, uint32_t index) {
  const ProfileFunction *function = &listing->profile->functions.items[twins_holder(listing->profile, index)];
  uint64_t done = 0;
  for (uint32_t i = function->first_block; i < function->first_block + function->block_count; i++) {
    const ProfileBlock *block = &listing->profile->blocks.items[i];
    uint64_t offset = block->address - function->address;
    add_unrun(listing, index, done, offset);
    add_code(listing, index, block->address, block->bytes, block->size, listing->counts[i]);
    if (offset + block->size > done) done = offset + block->size;
  }
  add_unrun(listing, index, done, function->size);
}

static int compare_addresses(const void *left_item, const void *right_item) {
  const ListedInstruction *left = left_item, *right = right_item;
  if (left->address != right->address) return left->address < right->address ? -1 : 1;
  return (left->executions < right->executions) - (left->executions > right->executions);
}

// Cold parts may lie before their function, and rewritten code overlaps.
static void sort_instructions(Listing *listing) {
  for (size_t i = 1; i < listing->instructions.count; i++) {
    if (listing->instructions.items[i - 1].address < listing->instructions.items[i].address) continue;
    VECTOR_SORT(&listing->instructions, compare_addresses);
    return;
  }
}

static ListedInstruction *instruction_at(const Listing *listing, uint64_t address) {
  size_t low = SEARCH(i, 0, listing->instructions.count, listing->instructions.items[i].address < address);
  bool found = low < listing->instructions.count && listing->instructions.items[low].address == address;
  return found ? &listing->instructions.items[low] : NULL;
}

static bool follows(const ListedInstruction *before, const ListedInstruction *instruction) {
  return before->address + before->length == instruction->address;
}

static bool falls_through(Flow flow) {
  return flow != FLOW_JUMP && flow != FLOW_INDIRECT_JUMP && flow != FLOW_RETURN && flow != FLOW_TRAP;
}

// A NOP that begins a line of its own is a statement: unoptimised code has one for `break` or `return`.
static void make_blocks(Listing *listing) {
  bool is_stranded = false;  // in padding that nothing falls into, so the code after it is entered from elsewhere
  for (uint32_t i = 0; i < listing->instructions.count; i++) {
    ListedInstruction *instruction = &listing->instructions.items[i];
    bool joins = i && follows(instruction - 1, instruction);
    bool pads = joins && instruction->is_filler && instruction->line == instruction[-1].line;
    instruction->starts_block |=
        !joins || (is_stranded && !pads) || instruction[-1].executions != instruction->executions;
    if (instruction->starts_block) {
      VECTOR_PUSH(&listing->blocks, (ListedBlock){.first = i, .is_padding = true});
      is_stranded = pads && !falls_through(instruction[-1].flow);
    }
    instruction->block = (uint32_t)listing->blocks.count - 1;
    listing->blocks.items[instruction->block].count++;
    listing->blocks.items[instruction->block].is_padding &= pads;
  }
}

void listing_load(Listing *listing, uint32_t function) {
  listing->function = function;
  listing->instructions.count = listing->blocks.count = 0;
  for (uint32_t part = function; part != PROFILE_NONE; part = listing->next_part[part]) add_part(listing, part);
  sort_instructions(listing);
  VECTOR_EACH(instruction, &listing->instructions) {
    bool jumps = instruction->flow == FLOW_JUMP || flow_is_conditional(instruction->flow);
    ListedInstruction *target = jumps ? instruction_at(listing, instruction->target) : NULL;
    if (target) target->starts_block = true;
  }
  make_blocks(listing);
}

uint32_t listing_block_at(const Listing *listing, uint64_t address) {
  const ListedInstruction *instruction = instruction_at(listing, address);
  return instruction && instruction->starts_block ? instruction->block : PROFILE_NONE;
}

const ProfileFunction *listing_target(const Profile *profile, const ListedInstruction *instruction) {
  // Each part of a script's function has addresses of its own, so one that leads out of it means nothing.
  if (!flow_is_direct(instruction->flow) || runtime_of_function(&profile->functions.items[instruction->function]))
    return NULL;
  uint32_t to =
      profile_function_at(profile, profile->functions.items[instruction->function].module, instruction->target);
  if (to == PROFILE_NONE || (to == twins_holder(profile, instruction->function) && instruction->flow != FLOW_CALL))
    return NULL;
  return &profile->functions.items[to];
}
