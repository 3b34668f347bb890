// Open addressing with linear probing. A slot holds a node's number, or 0.
#include "base/trie.h"

static size_t home(const Trie *trie, TrieNode key) {
  return ((uint64_t)key.label << 32 | key.parent) * 0x9e3779b97f4a7c15u >> (64 - trie->slot_bits);
}

void trie_prefetch(const Trie *trie, uint32_t parent, uint32_t label) {
  __builtin_prefetch(&trie->slots[home(trie, (TrieNode){parent, label})], 1);
}

static bool ends_search(const Trie *trie, size_t slot, TrieNode key) {
  TrieNode node = trie->nodes.items[trie->slots[slot]];
  return !trie->slots[slot] || (node.parent == key.parent && node.label == key.label);
}

// Depth first, a few slots near the parent's number are tried before any others, since those are in the cache.
static uint32_t *find_slot(const Trie *trie, TrieNode key) {
  enum { NEAR_SLOTS = 4096, NEAR_TRIES = 4 };
  size_t mask = ((size_t)1 << trie->slot_bits) - 1;
  size_t i = home(trie, key), near = key.parent + key.parent / 2 + i % NEAR_SLOTS;
  for (size_t try = 0; trie->is_depth_first && try < NEAR_TRIES; try++)
    if (ends_search(trie, (near + try) & mask, key)) return &trie->slots[(near + try) & mask];
  while (!ends_search(trie, i, key)) i = (i + 1) & mask;
  return &trie->slots[i];
}

static void make_room(Trie *trie, size_t count) {
  while (((size_t)1 << trie->slot_bits) < 2 * count) trie->slot_bits++;
  free(trie->slots);
  trie->slots = memory_zeroed((size_t)1 << trie->slot_bits, sizeof *trie->slots);
  for (uint32_t i = 1; i < trie->nodes.count; i++) *find_slot(trie, trie->nodes.items[i]) = i;
}

Trie trie_new(size_t expected) {
  Trie trie = {.slot_bits = 4};
  VECTOR_RESERVE(&trie.nodes, expected);
  VECTOR_PUSH(&trie.nodes, (TrieNode){0});
  make_room(&trie, expected);
  return trie;
}

void trie_free(Trie *trie) {
  VECTOR_FREE(&trie->nodes);
  free(trie->slots);
  trie->slots = NULL;
}

uint32_t trie_child(Trie *trie, uint32_t parent, uint32_t label) {
  TrieNode key = {parent, label};
  uint32_t *slot = find_slot(trie, key);
  if (*slot) return *slot;
  uint32_t node = *slot = (uint32_t)trie->nodes.count;
  VECTOR_PUSH(&trie->nodes, key);
  if (3 * trie->nodes.count > (size_t)2 << trie->slot_bits) make_room(trie, trie->nodes.count);
  return node;
}
