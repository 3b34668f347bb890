// The blobs of the table `code`. Three of them have an entry for each function in turn.
#include "profile/code.h"

#include "base/packed.h"

// An id is one more than an index, so PROFILE_NONE becomes 0.
static uint32_t id_of(uint32_t index) { return index + 1; }

static void pack_blocks(Packer *packer, const Profile *profile, const ProfileFunction *function) {
  pack_number(packer, function->block_count);
  uint64_t end = function->address;
  for (uint32_t i = 0; i < function->block_count; i++) {
    const ProfileBlock *block = &profile->blocks.items[function->first_block + i];
    pack_difference(packer, block->address - end);
    pack_number(packer, (uint64_t)block->instruction_count << 1 | block->is_conditional);
    pack_number(packer, block->size);
    pack_bytes(packer, block->bytes, block->size);
    end = block->address + block->size;
  }
}

static void pack_lines(Packer *packer, const Profile *profile, const ProfileFunction *function) {
  pack_number(packer, function->line_count);
  ProfileLine previous = {0};
  for (uint32_t i = 0; i < function->line_count; i++) {
    ProfileLine line = profile->lines.items[function->first_line + i];
    pack_number(packer, (uint64_t)(line.offset - previous.offset) << 1 | line.is_statement);
    pack_number(packer, id_of(line.file));
    pack_difference(packer, (uint64_t)line.line - previous.line);
    pack_number(packer, id_of(line.inlined));
    previous = line;
  }
}

static Packed packed_from(Packer packer) { return (Packed){packer.items, packer.count}; }

PackedCode code_pack(const Profile *profile) {
  Packer blocks = {0}, lines = {0}, inlines = {0}, functions = {0};
  size_t size = 0;
  VECTOR_EACH(block, &profile->blocks) size += block->size + PACKED_NUMBER_MAX_BYTES;
  VECTOR_RESERVE(&blocks, size);
  VECTOR_EACH(function, &profile->functions) {
    pack_blocks(&blocks, profile, function);
    pack_lines(&lines, profile, function);
    pack_number(&functions, function->code != NULL);
    if (function->code) pack_bytes(&functions, function->code, function->size);
  }
  VECTOR_EACH(call, &profile->inlines) {
    pack_number(&inlines, id_of(call->caller));
    pack_number(&inlines, id_of(call->callee));
    pack_number(&inlines, id_of(call->file));
    pack_number(&inlines, call->line);
  }
  return (PackedCode){packed_from(blocks), packed_from(lines), packed_from(inlines), packed_from(functions)};
}

void code_free(PackedCode *code) {
  free((void *)code->blocks.bytes);
  free((void *)code->lines.bytes);
  free((void *)code->inlines.bytes);
  free((void *)code->functions.bytes);
}

// An index below `count`, or PROFILE_NONE.
static uint32_t unpack_index(Unpacker *unpacker, size_t count) {
  uint64_t id = unpack_number(unpacker);
  if (id > count) unpacker->failed = true;
  return (uint32_t)id - 1;
}

static void unpack_blocks(Unpacker *unpacker, Profile *profile, ProfileFunction *function) {
  function->first_block = (uint32_t)profile->blocks.count;
  uint64_t end = function->address;
  for (uint64_t left = unpack_number(unpacker); left && !unpacker->failed; left--) {
    ProfileBlock block = {.function = (uint32_t)(function - profile->functions.items)};
    block.address = end + unpack_difference(unpacker);
    uint64_t head = unpack_number(unpacker), size = unpack_number(unpacker);
    block.bytes = unpack_bytes(unpacker, size);
    if (head >> 1 == 0 || head >> 1 > size) unpacker->failed = true;
    block.size = (uint32_t)size;
    block.instruction_count = (uint32_t)(head >> 1);
    block.is_conditional = head & 1;
    VECTOR_PUSH(&profile->blocks, block);
    function->block_count++;
    end = block.address + size;
  }
}

static void unpack_lines(Unpacker *unpacker, Profile *profile, ProfileFunction *function) {
  function->first_line = (uint32_t)profile->lines.count;
  ProfileLine line = {0};
  for (uint64_t left = unpack_number(unpacker); left && !unpacker->failed; left--) {
    uint64_t head = unpack_number(unpacker);
    if (line.offset + (head >> 1) > function->size) unpacker->failed = true;
    line.offset += (uint32_t)(head >> 1);
    line.is_statement = head & 1;
    line.file = unpack_index(unpacker, profile->files.count);
    line.line += (uint32_t)unpack_difference(unpacker);
    line.inlined = unpack_index(unpacker, profile->inlines.count);
    VECTOR_PUSH(&profile->lines, line);
    function->line_count++;
  }
}

static void unpack_inlines(Unpacker *unpacker, Profile *profile) {
  while (!unpack_done(unpacker)) {
    ProfileInline call;
    call.caller = unpack_index(unpacker, profile->inlines.count);
    call.callee = unpack_index(unpacker, profile->inline_names.count);
    call.file = unpack_index(unpacker, profile->files.count);
    call.line = (uint32_t)unpack_number(unpacker);
    if (call.callee == PROFILE_NONE) unpacker->failed = true;
    VECTOR_PUSH(&profile->inlines, call);
  }
}

static bool used_exactly(const Unpacker *unpacker) { return !unpacker->failed && !unpacker->left; }

bool code_unpack(const PackedCode *code, Profile *profile) {
  Unpacker blocks = unpack(code->blocks), lines = unpack(code->lines);
  Unpacker inlines = unpack(code->inlines), functions = unpack(code->functions);
  unpack_inlines(&inlines, profile);
  VECTOR_EACH(function, &profile->functions) {
    unpack_blocks(&blocks, profile, function);
    unpack_lines(&lines, profile, function);
    if (unpack_number(&functions)) function->code = unpack_bytes(&functions, function->size);
  }
  return used_exactly(&blocks) && used_exactly(&lines) && used_exactly(&inlines) && used_exactly(&functions);
}
