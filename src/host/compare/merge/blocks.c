// Cuts the distinct blocks of all parts into pieces, and makes one block of the pieces that are alike.
#include "compare/merge/blocks.h"

#include "x86/decode.h"

void merge_blocks_learn(Merger *merger, Part *part) {
  uint32_t *number = part->numbers[SLOT(blocks)] = part_new_numbers(part, part->profile->blocks.count);
  Interner *keys = &merger->keys[SLOT(blocks)];
  VECTOR_EACH(original, &part->profile->blocks) {
    ProfileBlock block = *original;
    block.function = part_number(part, SLOT(functions), block.function);
    interner_add_number(keys, block.function);
    interner_add_number(keys, block.address);
    interner_add_number(keys, (uint64_t)block.instruction_count << 1 | block.is_conditional);
    interner_add_bytes(keys, block.bytes, block.size);
    if ((*number++ = interner_end(keys)) < merger->blocks.all.count) continue;
    block.bytes = arena_copy(&merger->result->arena, block.bytes, block.size);
    VECTOR_PUSH(&merger->blocks.all, block);
  }
}

typedef struct {
  ProfileBlock block;
  uint32_t position;  // in BlockDrafts.pieces
} Piece;

typedef struct {
  const Profile *result;
  Decoder *decoder;
  Map *edges;  // for each module, the addresses where a block starts or ends, or to which one branches
  VECTOR(Piece) pieces;
} Cutter;

static Map *edges_around(const Cutter *cutter, const ProfileBlock *block) {
  return &cutter->edges[cutter->result->functions.items[block->function].module];
}

// False unless the bytes are as many instructions as the block says.
static bool decode_last(const Cutter *cutter, const ProfileBlock *block, Instruction *last) {
  uint32_t at = 0, count = 0;
  for (; at < block->size && decode(cutter->decoder, block->bytes + at, block->size - at, last) == DECODE_OK; count++)
    at += last->length;
  return at == block->size && count == block->instruction_count;
}

// Returns whether the block can be cut.
static bool mark_edges(const Cutter *cutter, const ProfileBlock *block) {
  Map *edges = edges_around(cutter, block);
  uint64_t end = block->address + block->size;
  map_put(edges, block->address, 1);
  map_put(edges, end, 1);
  Instruction last = {0};
  if (!decode_last(cutter, block, &last)) return false;
  if (flow_is_direct(last.flow)) map_put(edges, instruction_target(&last, end - last.length), 1);
  return true;
}

static void add_piece(Cutter *cutter, ProfileBlock block) {
  VECTOR_PUSH(&cutter->pieces, (Piece){block, (uint32_t)cutter->pieces.count});
}

// Adds every piece but the last, which it returns.
static ProfileBlock cut(Cutter *cutter, ProfileBlock rest) {
  const Map *edges = edges_around(cutter, &rest);
  Instruction instruction;
  for (uint32_t size = 0, count = 1; count < rest.instruction_count; count++) {
    decode(cutter->decoder, rest.bytes + size, rest.size - size, &instruction);
    size += instruction.length;
    if (!map_get(edges, rest.address + size)) continue;
    add_piece(cutter, (ProfileBlock){rest.address, rest.bytes, size, count, rest.function, false});
    rest.address += size;
    rest.bytes += size;
    rest.size -= size;
    rest.instruction_count -= count;
    size = count = 0;
  }
  return rest;
}

static int compare_pieces(const void *left_item, const void *right_item) {
  const ProfileBlock *left = &((const Piece *)left_item)->block, *right = &((const Piece *)right_item)->block;
  if (left->function != right->function) return left->function < right->function ? -1 : 1;
  if (left->address != right->address) return left->address < right->address ? -1 : 1;
  if (left->size != right->size) return left->size < right->size ? -1 : 1;
  if (left->instruction_count != right->instruction_count)
    return left->instruction_count < right->instruction_count ? -1 : 1;
  return memcmp(left->bytes, right->bytes, left->size);
}

static void join_pieces(Cutter *cutter, Profile *result, BlockDrafts *drafts) {
  VECTOR_SORT(&cutter->pieces, compare_pieces);
  drafts->pieces = memory_zeroed(cutter->pieces.count, sizeof *drafts->pieces);
  VECTOR_EACH(piece, &cutter->pieces) {
    if (piece == cutter->pieces.items || compare_pieces(piece - 1, piece) != 0) {
      VECTOR_PUSH(&result->blocks, piece->block);
      result->functions.items[piece->block.function].block_count++;
    }
    drafts->pieces[piece->position] = (uint32_t)result->blocks.count - 1;
  }
  uint32_t next = 0;
  VECTOR_EACH(function, &result->functions) {
    function->first_block = next;
    next += function->block_count;
  }
}

void merge_blocks_settle(Merger *merger) {
  BlockDrafts *drafts = &merger->blocks;
  Profile *result = merger->result;
  Cutter cutter = {.result = result, decoder_new(), memory_zeroed(result->modules.count, sizeof(Map))};
  bool *can_cut = memory_zeroed(drafts->all.count, sizeof *can_cut);
  VECTOR_EACH(block, &drafts->all) block->function = merger->function_places[block->function];
  for (size_t i = 0; i < drafts->all.count; i++) can_cut[i] = mark_edges(&cutter, &drafts->all.items[i]);
  drafts->cuts = memory_zeroed(drafts->all.count, sizeof *drafts->cuts);
  for (size_t i = 0; i < drafts->all.count; i++) {
    size_t first = cutter.pieces.count;
    add_piece(&cutter, can_cut[i] ? cut(&cutter, drafts->all.items[i]) : drafts->all.items[i]);
    drafts->cuts[i] = (Cut){(uint32_t)first, (uint32_t)(cutter.pieces.count - first)};
  }
  join_pieces(&cutter, result, drafts);
  for (size_t i = 0; i < result->modules.count; i++) map_free(&cutter.edges[i]);
  free(cutter.edges);
  free(can_cut);
  VECTOR_FREE(&cutter.pieces);
  decoder_free(cutter.decoder);
}

const uint32_t *merge_blocks_pieces(const Merger *merger, const Part *part, uint32_t block, size_t *count) {
  Cut cut = merger->blocks.cuts[part->numbers[SLOT(blocks)][block]];
  *count = cut.count;
  return merger->blocks.pieces + cut.first;
}

Packed merge_blocks_restate(Merger *merger, Part *part, Packed counts) {
  for (CountReader reader = counts_read(counts); counts_next(&reader);) {
    size_t count;
    const uint32_t *pieces = merge_blocks_pieces(merger, part, reader.count.index, &count);
    for (size_t i = 0; i < count; i++)
      sums_add(&merger->sums, (Count){pieces[i], reader.count.count, i + 1 == count ? reader.count.taken : 0});
  }
  return sums_take(&merger->sums, &part->profile->arena);
}

void merge_blocks_free(BlockDrafts *drafts) {
  VECTOR_FREE(&drafts->all);
  free(drafts->cuts);
  free(drafts->pieces);
}
