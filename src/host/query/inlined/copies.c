// Finds the copies from the profile's lines. A block is decoded only if it crosses from one into another.
#include "query/inlined/copies.h"

#include <string.h>

static uint32_t *new_indexes(size_t count) {
  return memset(memory_resize(NULL, count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

Copies copies_find(const Profile *profile) {
  Copies copies = {profile, .firsts = memory_zeroed(profile->functions.count + 1, sizeof(uint32_t)),
                   .of_lines = new_indexes(profile->lines.count),
                   .blocks = memory_zeroed(profile->blocks.count, sizeof *copies.blocks), .decoder = decoder_new()};
  VECTOR_RESERVE(&copies.all, profile->inlines.count);
  VECTOR_RESERVE(&copies.stretches, 1);
  uint32_t *latest = new_indexes(profile->inlines.count);
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    const ProfileFunction *function = &profile->functions.items[i];
    for (uint32_t j = function->first_line; j < function->first_line + function->line_count; j++) {
      const ProfileLine *line = &profile->lines.items[j];
      if (line->inlined == PROFILE_NONE || line->file == PROFILE_NONE) continue;
      if (latest[line->inlined] == PROFILE_NONE || latest[line->inlined] < copies.firsts[i]) {
        latest[line->inlined] = (uint32_t)copies.all.count;
        VECTOR_PUSH(&copies.all, (Copy){i, line->inlined, function->address + line->offset});
      }
      copies.of_lines[j] = latest[line->inlined];
    }
    copies.firsts[i + 1] = (uint32_t)copies.all.count;
  }
  free(latest);
  return copies;
}

void copies_free(Copies *copies) {
  if (!copies->profile) return;
  VECTOR_FREE(&copies->all);
  VECTOR_FREE(&copies->stretches);
  free(copies->firsts);
  free(copies->of_lines);
  free(copies->blocks);
  decoder_free(copies->decoder);
}

static const ProfileLine *line_at(const Profile *profile, uint32_t function, uint64_t address) {
  return function == PROFILE_NONE ? NULL : profile_line_at(profile, &profile->functions.items[function], address);
}

uint32_t copies_at(const Copies *copies, uint32_t function, uint64_t address) {
  const ProfileLine *line = address ? line_at(copies->profile, function, address) : NULL;
  return line ? copies->of_lines[line - copies->profile->lines.items] : PROFILE_NONE;
}

uint32_t inlined_call_at(const Profile *profile, uint32_t function, uint64_t address) {
  const ProfileLine *line = address ? line_at(profile, function, address) : NULL;
  return line ? line->inlined : PROFILE_NONE;
}

// The copy at an address. Sets `end` to where another begins, or to `limit` at most.
static uint32_t copy_up_to(const Copies *copies, uint32_t index, uint64_t address, uint64_t limit, uint64_t *end) {
  const ProfileFunction *function = &copies->profile->functions.items[index];
  const ProfileLine *lines = copies->profile->lines.items, *line = line_at(copies->profile, index, address);
  *end = line ? limit : address + 1;
  if (!line) return PROFILE_NONE;
  uint32_t copy = copies->of_lines[line - lines];
  while (++line < lines + function->first_line + function->line_count && function->address + line->offset < *end)
    if (copies->of_lines[line - lines] != copy) *end = function->address + line->offset;
  return copy;
}

static void read_block(Copies *copies, const ProfileBlock *block) {
  uint64_t address = block->address, limit = address + block->size, end;
  for (uint32_t next = 0; next < block->instruction_count;) {
    Stretch stretch = {copy_up_to(copies, block->function, address, limit, &end), .first = next};
    if (end >= limit) next = block->instruction_count;
    for (Instruction instruction; next < block->instruction_count && address < end; next++) {
      const uint8_t *bytes = block->bytes + (address - block->address);
      address += decode(copies->decoder, bytes, limit - address, &instruction) == DECODE_OK ? instruction.length : 1;
    }
    stretch.count = next - stretch.first;
    if (stretch.copy != PROFILE_NONE) VECTOR_PUSH(&copies->stretches, stretch);
  }
}

Stretches copies_in_block(Copies *copies, uint32_t block) {
  const ProfileBlock *code = &copies->profile->blocks.items[block];
  if (!copies_are_in(copies, code->function)) return (Stretches){0};
  struct BlockStretches *known = &copies->blocks[block];
  if (!known->end) {
    size_t first = copies->stretches.count;
    read_block(copies, code);
    *known =
        (struct BlockStretches){(uint32_t)copies->stretches.count + 1, (uint32_t)(copies->stretches.count - first)};
  }
  return (Stretches){copies->stretches.items + (known->end - 1 - known->count), known->count};
}

// The place of a call is surely in its caller's source. A line may be a neighbour's, unless a statement begins there.
uint32_t *inlined_call_files(const Profile *profile) {
  uint32_t *files = new_indexes(profile->inlines.count);
  VECTOR_EACH(call, &profile->inlines) if (call->caller != PROFILE_NONE) files[call->caller] = call->file;
  for (int needs_statement = 1; needs_statement >= 0; needs_statement--) {
    VECTOR_EACH(line, &profile->lines) {
      if (line->inlined != PROFILE_NONE && files[line->inlined] == PROFILE_NONE &&
          line->is_statement >= needs_statement)
        files[line->inlined] = line->file;
    }
  }
  return files;
}
