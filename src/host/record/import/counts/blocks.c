// Joins atoms into blocks wherever their counts agree in every scope.
#include "import/counts/blocks.h"

#include "import/counts/recount.h"

// Sets each atom's block. A block's `function` is a draft for now.
static void join_atoms(const Atoms *atoms, Profile *profile, uint32_t *blocks_of_atoms) {
  size_t size = 0;
  VECTOR_EACH(atom, &atoms->all) size += atom->size;
  uint8_t *bytes = arena_allocate(&profile->arena, size);
  VECTOR_RESERVE(&profile->blocks, atoms->all.count);
  VECTOR_EACH(atom, &atoms->all) {
    if (!atom->is_joined)
      VECTOR_PUSH(&profile->blocks, (ProfileBlock){.address = atom->address, .bytes = bytes, .function = atom->draft});
    ProfileBlock *block = &profile->blocks.items[profile->blocks.count - 1];
    bytes = mempcpy(bytes, atom->bytes, atom->size);
    block->size += atom->size;
    block->instruction_count += atom->instruction_count;
    block->is_conditional = atom->is_conditional;
    *blocks_of_atoms++ = (uint32_t)profile->blocks.count - 1;
  }
}

static int compare_blocks(const void *left_index, const void *right_index, void *blocks) {
  const ProfileBlock *left = (ProfileBlock *)blocks + *(const uint32_t *)left_index;
  const ProfileBlock *right = (ProfileBlock *)blocks + *(const uint32_t *)right_index;
  if (left->address != right->address) return left->address < right->address ? -1 : 1;
  return left->size != right->size ? (left->size < right->size ? -1 : 1)
                                   : memcmp(left->bytes, right->bytes, left->size);
}

static void sort_by_address(uint32_t *indexes, size_t count, ProfileBlock *blocks) {
  for (size_t i = 1; i < count; i++) {
    if (blocks[indexes[i - 1]].address < blocks[indexes[i]].address) continue;
    qsort_r(indexes, count, sizeof *indexes, compare_blocks, blocks);
    return;
  }
}

// Puts the blocks in the profile's order, and returns each one's new index. The caller frees the result.
static uint32_t *sort_blocks(Profile *profile) {
  ProfileBlock *blocks = profile->blocks.items;
  uint32_t count = (uint32_t)profile->blocks.count, next = 0;
  VECTOR_EACH(block, &profile->blocks) profile->functions.items[block->function].block_count++;
  VECTOR_EACH(function, &profile->functions) function->first_block = next += function->block_count;
  uint32_t *order = memory_zeroed(count, sizeof *order), *indexes = memory_zeroed(count, sizeof *indexes);
  for (uint32_t i = count; i--;) order[--profile->functions.items[blocks[i].function].first_block] = i;
  VECTOR_EACH(function, &profile->functions)
  sort_by_address(order + function->first_block, function->block_count, blocks);
  for (uint32_t i = 0; i < count; i++) indexes[order[i]] = i;

  // In place, one cycle of the permutation at a time. Most blocks are where they belong.
  for (uint32_t start = 0; start < count; start++) {
    ProfileBlock displaced = blocks[start];
    uint32_t to = start;
    for (uint32_t from; (from = order[to]) != start && from != to; to = from) {
      blocks[to] = blocks[from];
      order[to] = to;
    }
    blocks[to] = displaced;
    order[to] = to;
  }
  free(order);
  return indexes;
}

void blocks_export(Ledger *ledger, Functions *functions, uint32_t *modules, Packed *counts) {
  Profile *profile = functions->sources.profile;
  Atoms atoms = atoms_make(ledger->pieces, functions);
  recount_split_atoms(ledger, &atoms);

  uint32_t *blocks_of_atoms = memory_zeroed(atoms.all.count, sizeof *blocks_of_atoms);
  join_atoms(&atoms, profile, blocks_of_atoms);
  pieces_free(ledger->pieces);
  functions_export(functions, modules);
  uint32_t *indexes = sort_blocks(profile);
  for (size_t i = 0; i < atoms.all.count; i++) blocks_of_atoms[i] = indexes[blocks_of_atoms[i]];
  free(indexes);

  recount_blocks(ledger, &atoms, blocks_of_atoms, profile, counts);
  free(blocks_of_atoms);
  atoms_free(&atoms);
}
