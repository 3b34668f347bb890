// Lists a function's instructions, and finds those that are pinned and those that cannot move.
#include <string.h>
#include <sys/param.h>

#include "base/search.h"
#include "select/patch.h"

enum { INT3 = 0xcc, INT = 0xcd, MAX_TABLE_ENTRIES = 1 << 16 };

#define HOLDS_DATA "it holds data among its instructions"

typedef struct {
  Crossings *crossings;
  const Loans *loans;
  Binary *binary;
  const FlowGraph *graph;
  PatchLayout *layout;
  bool has_indirect_jump, has_unknown_jump, has_unreached_code;
} Reader;

// The last step that starts at or before the address, or NO_STEP.
static uint32_t step_before(const PatchLayout *layout, ElfAddress address) {
  return (uint32_t)SEARCH(i, 0, layout->steps.count, layout->steps.items[i].address <= address) - 1;
}

uint32_t patch_step_at(const PatchLayout *layout, ElfAddress address) {
  uint32_t step = step_before(layout, address);
  return step != NO_STEP && layout->steps.items[step].address == address ? step : NO_STEP;
}

static ElfAddress end_of(const PatchStep *step) { return step->address + step->instruction.length; }

static bool pin(PatchLayout *layout, ElfAddress address) {
  uint32_t step = patch_step_at(layout, address);
  if (step != NO_STEP) layout->steps.items[step].is_pinned = true;
  return step != NO_STEP;
}

// A system call stays because the unwinder must find it when a blocked thread is cancelled, and a trap because a
// handler may look at its address.
static bool must_stay(const Instruction *instruction, const uint8_t *bytes) {
  Flow flow = instruction->flow;
  uint8_t opcode = bytes[instruction->prefix_length];
  return flow == FLOW_SYSCALL || flow == FLOW_SYSCALL_32 || flow == FLOW_XBEGIN || flow == FLOW_FAR ||
         (flow == FLOW_TRAP && (opcode == INT3 || opcode == INT)) ||
         (instruction->traits & TRAIT_RIP_RELATIVE && instruction->traits & TRAIT_ADDRESS_32);
}

// An exception from a fault's handler must find the instruction in the unwind table. The stack and the binary's own
// variables do not fault.
static bool may_throw(const FlowGraph *graph, const Instruction *instruction) {
  return graph->catches_faults && instruction->flow == FLOW_NONE && instruction->traits & TRAIT_MAY_FAULT &&
         !(instruction->traits & TRAIT_RIP_RELATIVE) && !(instruction->touches & 1 << RSP);
}

static void add_block(Reader *reader, const FlowBlock *block) {
  size_t available;
  const uint8_t *bytes = binary_bytes_at(reader->binary, block->address, &available);
  for (uint32_t at = 0; at < block->size;) {
    PatchStep step = {.address = block->address + at, .block = (uint32_t)(block - reader->graph->blocks.items)};
    decode(reader->crossings->decoder, bytes + at, block->size - at, &step.instruction);
    Flow flow = step.instruction.flow;
    step.first_byte = bytes[at];
    step.is_fixed = must_stay(&step.instruction, bytes + at) || may_throw(reader->graph, &step.instruction);
    step.is_pinned = !at && block->flags & (BLOCK_LANDING_PAD | BLOCK_UNREACHED);
    step.falls_through = flow_is_call(flow) ? !(block->flags & BLOCK_NEVER_RETURNS)
                                            : step.is_fixed || (flow != FLOW_JUMP && flow != FLOW_INDIRECT_JUMP &&
                                                                flow != FLOW_RETURN && flow != FLOW_TRAP);
    reader->has_indirect_jump |= flow == FLOW_INDIRECT_JUMP;
    reader->has_unknown_jump |= flow == FLOW_INDIRECT_JUMP && !(block->flags & BLOCK_JUMP_TABLE) &&
                                !(step.instruction.traits & TRAIT_RIP_RELATIVE);
    VECTOR_PUSH(&reader->layout->steps, step);
    at += step.instruction.length;
  }
  reader->has_unreached_code |= (block->flags & BLOCK_UNREACHED) != 0;
}

static int compare_steps(const void *left_item, const void *right_item) {
  const PatchStep *left = left_item, *right = right_item;
  return (left->address > right->address) - (left->address < right->address);
}

// Instructions overlap where a branch skips a prefix.
static void fix_overlapping_steps(PatchLayout *layout) {
  bool is_sorted = true;
  for (size_t i = 1; i < layout->steps.count; i++)
    is_sorted &= layout->steps.items[i - 1].address < layout->steps.items[i].address;
  if (!is_sorted) VECTOR_SORT(&layout->steps, compare_steps);
  PatchStep *end = layout->steps.items + layout->steps.count;
  VECTOR_EACH(step, &layout->steps) {
    for (PatchStep *other = step + 1; other < end && other->address < end_of(step); other++)
      step->is_fixed = other->is_fixed = true;
  }
}

static bool is_padding(const Reader *reader, ElfAddress start, ElfAddress end) {
  size_t available;
  const uint8_t *bytes = binary_bytes_at(reader->binary, start, &available);
  if (start >= end) return true;
  if (!bytes || available < end - start) return false;
  for (const uint8_t *last = bytes + (end - start); bytes < last;) {
    Instruction instruction = {.length = 1};
    if (*bytes && *bytes != INT3 &&
        (decode(reader->crossings->decoder, bytes, (size_t)(last - bytes), &instruction) != DECODE_OK ||
         !(instruction.traits & TRAIT_NOP)))
      return false;
    bytes += instruction.length;
  }
  return true;
}

// The padding after a part's last instruction is its own, up to the next function.
static void find_slack(Reader *reader, PatchStep *step, const PatchStep *following) {
  ElfAddress end = end_of(step);
  if (following && following->address <= end) return;
  const Function *part = binary_function_at(reader->binary, step->address);
  ElfAddress limit = part->address + part->size;
  if (following && following->address < limit) limit = following->address;
  if (!is_padding(reader, end, limit)) reader->layout->obstacle = HOLDS_DATA;
  const Function *next = limit == part->address + part->size ? binary_function_at(reader->binary, limit) : NULL;
  if (next && next->flags & FUNCTION_PADDING && !crossings_into(reader->crossings, next)) limit += next->size;
  uint64_t lent = map_get(&reader->loans->lent, limit);
  if (lent > limit - end) reader->layout->obstacle = HOLDS_DATA;
  limit -= MIN(lent, limit - end);
  if (!step->falls_through) step->slack = (uint32_t)(limit - end);
}

static void link_steps(Reader *reader) {
  PatchLayout *layout = reader->layout;
  VECTOR_EACH(step, &layout->steps) {
    PatchStep *following = step + 1 < layout->steps.items + layout->steps.count ? step + 1 : NULL;
    Flow flow = step->instruction.flow;
    ElfAddress target = instruction_target(&step->instruction, step->address);
    step->next = !step->falls_through                              ? NO_STEP
                 : following && following->address == end_of(step) ? (uint32_t)(following - layout->steps.items)
                                                                   : patch_step_at(layout, end_of(step));
    bool branches = flow_is_conditional(flow) || flow == FLOW_JUMP || flow == FLOW_XBEGIN;
    step->target = branches ? patch_step_at(layout, target) : NO_STEP;
    // A lone ret after a call that never returns would need a trap.
    bool ends_next = following && following->instruction.flow == FLOW_RETURN;
    if (flow_is_call(flow) && (step->falls_through || !ends_next)) pin(layout, end_of(step));
    if (flow == FLOW_CALL) pin(layout, target);
    find_slack(reader, step, following);
  }
}

static void pin_known_targets(const Reader *reader) {
  const FlowGraph *graph = reader->graph;
  Map lists = {0};
  VECTOR_EACH(block, &graph->blocks) {
    if (block->flow != FLOW_INDIRECT_JUMP || !block->successor_count || map_get(&lists, block->first_successor))
      continue;
    map_put(&lists, block->first_successor, 1);
    for (uint32_t i = 0; i < block->successor_count; i++)
      pin(reader->layout, graph->blocks.items[graph->successors.items[block->first_successor + i]].address);
  }
  map_free(&lists);
}

static void pin_offsets(const Reader *reader, ElfAddress table, ElfAddress base) {
  size_t available = 0;
  const uint8_t *bytes = binary_bytes_at(reader->binary, table, &available);
  for (size_t i = 0; bytes && i < MAX_TABLE_ENTRIES && (i + 1) * sizeof(int32_t) <= available; i++) {
    int32_t offset;
    memcpy(&offset, bytes + i * sizeof offset, sizeof offset);
    if (!pin(reader->layout, base + offset)) break;
  }
}

// For a jump whose table was not found, all that could be a table or a label's address counts as one.
static void pin_possible_targets(const Reader *reader, ElfAddress label) {
  VECTOR_EACH(step, &reader->layout->steps) {
    const Instruction *instruction = &step->instruction;
    step->is_pinned |= crossings_is_pointed_to(reader->crossings, step->address);
    if (instruction->traits & TRAIT_RIP_RELATIVE && instruction->traits & TRAIT_LEA) {
      ElfAddress table = instruction_target(instruction, step->address);
      pin_offsets(reader, table, table);
      if (label) pin_offsets(reader, table, label);
    } else if (instruction->length > sizeof(uint32_t) && instruction->flow == FLOW_NONE) {
      size_t available;
      uint32_t immediate;
      memcpy(&immediate, binary_bytes_at(reader->binary, end_of(step) - sizeof immediate, &available),
             sizeof immediate);
      pin(reader->layout, immediate);
    }
  }
}

// Returns the address of a label that the function takes, or 0.
static ElfAddress pin_labels(const Reader *reader) {
  PatchLayout *layout = reader->layout;
  ElfAddress label = 0;
  VECTOR_EACH(step, &layout->steps) {
    if (!(step->instruction.traits & TRAIT_RIP_RELATIVE)) continue;
    ElfAddress target = instruction_target(&step->instruction, step->address);
    bool is_lea = step->instruction.traits & TRAIT_LEA;
    if (!flow_block_at(reader->graph, target) || (is_lea && target == layout->steps.items[layout->entry].address))
      continue;
    if (!is_lea || !pin(layout, target) || (reader->has_unreached_code && !reader->has_indirect_jump))
      layout->obstacle = HOLDS_DATA;
    label = target;
  }
  return label;
}

static void admit_intruder(PatchLayout *layout, const Crossing *crossing) {
  VECTOR_PUSH(&layout->intruders, crossing->source);
  uint32_t before = step_before(layout, crossing->target);
  if (pin(layout, crossing->target) || before == NO_STEP) return;
  PatchStep *step = &layout->steps.items[before];
  step->is_fixed = true;
  step->slack = 0;
  if (before + 1 < layout->steps.count) step[1].is_pinned = true;
}

static void pin_crossings(const Reader *reader) {
  const Function *part = NULL;
  VECTOR_EACH(block, &reader->graph->blocks) {
    if (part && block->address - part->address < part->size) continue;
    part = binary_function_at(reader->binary, block->address);
    pin(reader->layout, part->address);
    for (const Crossing *crossing = crossings_into(reader->crossings, part); crossing;
         crossing = crossings_previous(reader->crossings, crossing))
      if (!flow_block_at(reader->graph, crossing->source)) admit_intruder(reader->layout, crossing);
  }
}

// Then rbp equals rsp after each call, as it never does on entry.
static bool has_empty_frame(const Reader *reader) {
  enum { POP_RBP = 0x5d, LEAVE = 0xc9, PROLOGUE_STEPS = 2 };
  static const char prologue[] = "\x55\x48\x89\xe5";  // push rbp; mov rbp, rsp
  const PatchLayout *layout = reader->layout;
  const PatchStep *end = layout->steps.items + layout->steps.count;
  size_t available;
  const uint8_t *bytes = binary_bytes_at(reader->binary, layout->steps.items->address, &available);
  if (layout->entry || available < sizeof prologue || memcmp(bytes, prologue, sizeof prologue - 1) != 0) return false;
  for (const PatchStep *step = layout->steps.items + PROLOGUE_STEPS; step < end; step++) {
    Flow flow = step->instruction.flow;
    bool is_epilogue = (step->first_byte == POP_RBP || step->first_byte == LEAVE) && step + 1 < end &&
                       step[1].instruction.flow == FLOW_RETURN;
    if (step->instruction.touches & (1 << RSP | 1 << RBP) && !is_epilogue && !flow_is_call(flow) && flow != FLOW_RETURN)
      return false;
  }
  return true;
}

// Unwinders know the return from a signal handler by these bytes.
static bool returns_from_signal(const Reader *reader) {
  static const char code[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05";  // mov rax, 15; syscall
  const FlowBlock *entry = &reader->graph->blocks.items[reader->graph->entry];
  size_t available;
  return memmem(binary_bytes_at(reader->binary, entry->address, &available), entry->size, code, sizeof code - 1);
}

// The kernel knows a restartable sequence by its addresses, and its way out by this signature.
static bool has_restartable_sequence(const Reader *reader) {
  const Function *function =
      binary_function_at(reader->binary, reader->layout->steps.items[reader->layout->entry].address);
  size_t available;
  const uint8_t *bytes = binary_bytes_at(reader->binary, function->address, &available);
  return memmem(bytes, MIN(available, function->size), "\x53\x30\x05\x53", sizeof(uint32_t));
}

const Segment *patch_segment(const Binary *binary) {
  size_t count;
  const Segment *all = binary_segments(binary, &count), *largest = NULL;
  for (const Segment *segment = all; segment < all + count; segment++)
    if (segment->executable && (!largest || segment->file_size > largest->file_size)) largest = segment;
  return largest;
}

static const char *first_obstacle(const Binary *binary, const FlowGraph *graph) {
  if (!graph->blocks.count) return "it does not start with an instruction";
  const Segment *segment = patch_segment(binary);
  VECTOR_EACH(block, &graph->blocks) {
    if (!segment || block->address - segment->address >= segment->file_size)
      return "it is outside the binary's main segment of code";
  }
  return NULL;
}

void patch_read(Crossings *crossings, const Loans *loans, const FlowGraph *graph, PatchLayout *layout) {
  layout->steps.count = layout->intruders.count = 0;
  layout->obstacle = first_obstacle(crossings->binary, graph);
  if (layout->obstacle) return;
  Reader reader = {crossings, loans, crossings->binary, graph, .layout = layout};
  VECTOR_EACH(block, &graph->blocks) add_block(&reader, block);
  fix_overlapping_steps(layout);
  layout->entry = patch_step_at(layout, graph->blocks.items[graph->entry].address);
  layout->loan = map_get(&loans->borrowed, layout->steps.items[layout->entry].address);
  link_steps(&reader);
  pin_known_targets(&reader);
  ElfAddress label = pin_labels(&reader);
  if (reader.has_unknown_jump) pin_possible_targets(&reader, label);
  pin_crossings(&reader);
  layout->has_empty_frame = has_empty_frame(&reader);
  if (has_restartable_sequence(&reader)) layout->obstacle = "it has a restartable sequence";
  if (returns_from_signal(&reader)) layout->obstacle = "signal handlers return through it";
}

void patch_layout_free(PatchLayout *layout) {
  VECTOR_FREE(&layout->steps);
  VECTOR_FREE(&layout->intruders);
}

static bool may_leave(const PatchStep *step, const FlowBlock *block) {
  Flow flow = step->instruction.flow;
  if (flow == FLOW_INDIRECT_JUMP) return !(block->flags & BLOCK_JUMP_TABLE);
  return flow == FLOW_RETURN || ((flow == FLOW_JUMP || flow_is_conditional(flow)) && step->target == NO_STEP);
}

void patch_probe_calls(PatchLayout *layout, const FlowGraph *graph) {
  layout->steps.items[layout->entry].probes |= PROBE_ENTER;
  VECTOR_EACH(step, &layout->steps) {
    if (may_leave(step, &graph->blocks.items[step->block])) step->probes |= PROBE_EXIT;
    if (step->target == layout->entry) step->probes |= PROBE_NOTHING;
  }
}
