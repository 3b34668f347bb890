// Classifies each instruction through a cache keyed by its leading bytes, since a full decoding is slow.
#include "query/classified_code.h"

#include <string.h>
#include <sys/param.h>

#include "base/map.h"
#include "x86/decode.h"

enum { MAX_KEY_BYTES = 7 };

typedef struct {
  ClassifiedCode *classified;
  Decoder *decoder;
  Map by_start;           // an instruction's leading bytes and length to its class, plus one
  Map by_content;         // a hash of a class to its index, plus one
  bool *has_frame;        // for each function
  VECTOR(uint8_t) marks;  // for each byte of a function's code: an instruction that ran starts here
} Clerk;

static uint32_t intern(Clerk *clerk, const InstructionClass *class) {
  ClassifiedCode *classified = clerk->classified;
  uint64_t key = hash_bytes(class, sizeof *class);
  for (uint64_t number; (number = map_get(&clerk->by_content, key)); key++)
    if (memcmp(&classified->classes.items[number - 1], class, sizeof *class) == 0) return (uint32_t)number - 1;
  VECTOR_PUSH(&classified->classes, *class);
  map_put(&clerk->by_content, key, classified->classes.count);
  return (uint32_t)classified->classes.count - 1;
}

// The bytes that decide the class, with the length; 0 if they are too many.
static uint64_t cache_key(const uint8_t *bytes, const Instruction *instruction) {
  const uint8_t *opcode = bytes + instruction->prefix_length;
  size_t count = instruction->length;
  if (flow_is_direct(instruction->flow)) {
    count = instruction->prefix_length + 1U + (opcode[0] == 0x0f);
  } else if (instruction->modrm_offset && !(opcode[0] == 0x0f && opcode[1] == 0x0f)) {
    uint8_t modrm = bytes[instruction->modrm_offset];
    count = instruction->modrm_offset + 1U + (modrm < 0xc0 && (modrm & 7) == RSP);
  }
  if (count > MAX_KEY_BYTES) return 0;
  uint64_t key = instruction->length;
  for (size_t i = 0; i < count; i++) key |= (uint64_t)bytes[i] << (8 * i + 8);
  return key;
}

// Returns false, with the class "invalid", for bytes that are no instruction.
static bool find_class(Clerk *clerk, const uint8_t *bytes, size_t size, uint32_t *index) {
  Instruction instruction;
  bool is_valid = decode(clerk->decoder, bytes, size, &instruction) == DECODE_OK;
  uint64_t key = is_valid ? cache_key(bytes, &instruction) : 0;
  uint64_t number = key ? map_get(&clerk->by_start, key) : 0;
  if (!number) {
    InstructionClass class;
    classify(bytes, size, &class);
    number = intern(clerk, &class) + 1;
    if (key) map_put(&clerk->by_start, key, number);
  }
  *index = (uint32_t)number - 1;
  return is_valid;
}

// Returns the instruction's length.
static size_t add_instruction(Clerk *clerk, uint32_t index, size_t function) {
  VECTOR_PUSH(&clerk->classified->instructions, index);
  const InstructionClass *class = &clerk->classified->classes.items[index];
  clerk->has_frame[function] |= (class->traits & CLASS_SETS_FRAME) != 0;
  return class->length;
}

// A block always gets as many instructions as the profile says it has, so that mixes add up.
static void add_block(Clerk *clerk, const ProfileBlock *block) {
  size_t at = 0;
  for (uint32_t i = 0, class; i < block->instruction_count; i++) {
    find_class(clerk, block->bytes + at, block->size - at, &class);
    at += add_instruction(clerk, class, block->function);
    at = MIN(at, block->size);
  }
}

static void mark_what_ran(Clerk *clerk, const ProfileFunction *function) {
  const ClassifiedCode *classified = clerk->classified;
  VECTOR_RESERVE(&clerk->marks, function->size);
  memset(clerk->marks.items, false, function->size);
  for (size_t i = function->first_block; i < function->first_block + function->block_count; i++) {
    const ProfileBlock *block = &classified->profile->blocks.items[i];
    ClassList list = classified_block(classified, i);
    uint64_t offset = block->address - function->address;
    for (size_t j = 0; j < list.count && offset < function->size; j++) {
      clerk->marks.items[offset] = true;
      offset += classified->classes.items[list.items[j]].length;
    }
  }
}

static void add_unrun_code(Clerk *clerk, size_t index) {
  const ProfileFunction *function = &clerk->classified->profile->functions.items[index];
  mark_what_ran(clerk, function);
  uint32_t class;
  for (size_t at = 0; at < function->size; at += clerk->classified->classes.items[class].length)
    if (find_class(clerk, function->code + at, function->size - at, &class) && !clerk->marks.items[at])
      add_instruction(clerk, class, index);
}

// `framed` remembers, for each class, its counterpart plus one.
static void move_frame_to_stack(Clerk *clerk, size_t start, size_t end, uint32_t *framed) {
  for (size_t i = start; i < end; i++) {
    uint32_t *index = &clerk->classified->instructions.items[i];
    if (!framed[*index]) {
      InstructionClass class = clerk->classified->classes.items[*index];
      if (class.traits & CLASS_FRAME_READ) class.traits |= CLASS_STACK_READ;
      if (class.traits & CLASS_FRAME_WRITE) class.traits |= CLASS_STACK_WRITE;
      framed[*index] = intern(clerk, &class) + 1;
    }
    *index = framed[*index] - 1;
  }
}

static void apply_frames(Clerk *clerk) {
  const ClassifiedCode *classified = clerk->classified;
  uint32_t *framed = memory_zeroed(classified->classes.count, sizeof *framed);
  for (size_t i = 0; i < classified->profile->functions.count; i++) {
    const ProfileFunction *function = &classified->profile->functions.items[i];
    if (!clerk->has_frame[i] && (function->parent == PROFILE_NONE || !clerk->has_frame[function->parent])) continue;
    const size_t *starts = classified->block_starts + function->first_block;
    move_frame_to_stack(clerk, starts[0], starts[function->block_count], framed);
    move_frame_to_stack(clerk, classified->unrun_starts[i], classified->unrun_starts[i + 1], framed);
  }
  free(framed);
}

ClassifiedCode classified_make(const Profile *profile, bool with_unrun_code) {
  ClassifiedCode classified = {.profile = profile,
                               .block_starts = memory_zeroed(profile->blocks.count + 1, sizeof(size_t)),
                               .unrun_starts = memory_zeroed(profile->functions.count + 1, sizeof(size_t))};
  Clerk clerk = {&classified, decoder_new(), .has_frame = memory_zeroed(profile->functions.count, sizeof(bool))};
  VECTOR_RESERVE(&classified.instructions, profile->blocks.count);
  for (size_t i = 0; i < profile->blocks.count; i++) {
    add_block(&clerk, &profile->blocks.items[i]);
    classified.block_starts[i + 1] = classified.instructions.count;
  }
  classified.unrun_starts[0] = classified.instructions.count;
  for (size_t i = 0; i < profile->functions.count; i++) {
    if (with_unrun_code && profile->functions.items[i].code) add_unrun_code(&clerk, i);
    classified.unrun_starts[i + 1] = classified.instructions.count;
  }
  apply_frames(&clerk);
  decoder_free(clerk.decoder);
  map_free(&clerk.by_start);
  map_free(&clerk.by_content);
  free(clerk.has_frame);
  VECTOR_FREE(&clerk.marks);
  return classified;
}

void classified_free(ClassifiedCode *classified) {
  VECTOR_FREE(&classified->classes);
  VECTOR_FREE(&classified->instructions);
  free(classified->block_starts);
  free(classified->unrun_starts);
}

static ClassList list_at(const ClassifiedCode *classified, const size_t *start) {
  return (ClassList){classified->instructions.items + start[0], start[1] - start[0]};
}

ClassList classified_block(const ClassifiedCode *classified, size_t block) {
  return list_at(classified, &classified->block_starts[block]);
}

ClassList classified_unrun(const ClassifiedCode *classified, size_t function) {
  return list_at(classified, &classified->unrun_starts[function]);
}

uint32_t classified_tally_class(const ClassifiedCode *classified, const ProfileTally *tally) {
  if (tally->block == PROFILE_NONE) return PROFILE_NONE;
  ClassList list = classified_block(classified, tally->block);
  uint64_t address = classified->profile->blocks.items[tally->block].address;
  for (size_t i = 0; i < list.count; address += classified->classes.items[list.items[i++]].length)
    if (address == tally->subject) return list.items[i];
  return PROFILE_NONE;
}

bool profile_has_predicates(const Profile *profile) {
  if (profile->plan.predicates) return true;
  VECTOR_EACH(tally, &profile->tallies) {
    if (tally->kind == TALLY_PREDICATE_TRUE) return true;
  }
  return false;
}
