// Joins atoms into blocks wherever their counts agree in every scope.
#include "import/blocks.h"

#include "import/atoms.h"
#include "profile/sums.h"

// Restates each scope's counts by the ranks of their pieces, so that the passes below go through memory in order.
static void rank_counts(const Atoms *atoms, Ledger *ledger, Packed *counts, Arena *arena) {
  Sums sums = sums_new(atoms->of_pieces.count);
  VECTOR_EACH(scope, &ledger->scopes) {
    for (CountReader reader = counts_written(&scope->pieces); counts_next(&reader);)
      sums_add(&sums, (Count){atoms->ranks[reader.count.index], reader.count.count, reader.count.taken});
    *counts++ = sums_take(&sums, arena);
    VECTOR_FREE(&scope->pieces.packer);
  }
  sums_free(&sums);
}

// Two joined atoms ran equally often if the pieces that start at their joint ran as often as those that end there.
// `balances` is zero before and after.
static void split_where_counts_differ(Atoms *atoms, Packed piece_counts, uint64_t *balances) {
  VECTOR(uint32_t) joints = {0};
  for (CountReader reader = counts_read(piece_counts); counts_next(&reader);) {
    PieceParts parts = atoms->of_pieces.items[reader.count.index];
    const uint32_t ends[] = {atoms->parts.items[parts.first], atoms->parts.items[parts.first + parts.count - 1] + 1};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
      if (ends[i] == atoms->all.count || !atoms->all.items[ends[i]].is_joined) continue;
      balances[ends[i]] += i ? -reader.count.count : reader.count.count;
      VECTOR_PUSH(&joints, ends[i]);
    }
  }
  VECTOR_EACH(joint, &joints) {
    if (balances[*joint]) atoms->all.items[*joint].is_joined = false;
    balances[*joint] = 0;
  }
  VECTOR_FREE(&joints);
}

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

static Packed count_blocks(const Atoms *atoms, const uint32_t *blocks_of_atoms, Packed piece_counts, Sums *sums,
                           Arena *arena) {
  for (CountReader reader = counts_read(piece_counts); counts_next(&reader);) {
    PieceParts parts = atoms->of_pieces.items[reader.count.index];
    for (uint32_t i = 0; i < parts.count; i++) {
      uint32_t atom = atoms->parts.items[parts.first + i];
      Count count = {.index = blocks_of_atoms[atom]};
      if (!atoms->all.items[atom].is_joined) count.count = reader.count.count;
      if (i + 1 == parts.count) count.taken = reader.count.taken;
      sums_add(sums, count);
    }
  }
  return sums_take(sums, arena);
}

void blocks_export(Ledger *ledger, Functions *functions, uint32_t *modules, Packed *counts) {
  Profile *profile = functions->sources.profile;
  Atoms atoms = atoms_make(ledger->pieces, functions);
  Arena ranked = {0};
  rank_counts(&atoms, ledger, counts, &ranked);
  uint64_t *balances = memory_zeroed(atoms.all.count, sizeof *balances);
  for (size_t i = 0; i < ledger->scopes.count; i++) split_where_counts_differ(&atoms, counts[i], balances);
  free(balances);

  uint32_t *blocks_of_atoms = memory_zeroed(atoms.all.count, sizeof *blocks_of_atoms);
  join_atoms(&atoms, profile, blocks_of_atoms);
  pieces_free(ledger->pieces);
  functions_export(functions, modules);
  uint32_t *indexes = sort_blocks(profile);
  for (size_t i = 0; i < atoms.all.count; i++) blocks_of_atoms[i] = indexes[blocks_of_atoms[i]];
  free(indexes);

  Sums sums = sums_new(profile->blocks.count);
  for (size_t i = 0; i < ledger->scopes.count; i++)
    counts[i] = count_blocks(&atoms, blocks_of_atoms, counts[i], &sums, &profile->arena);
  arena_free(&ranked);
  sums_free(&sums);
  free(blocks_of_atoms);
  atoms_free(&atoms);
}
