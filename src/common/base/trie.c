// Open addressing. A slot holds a node's number, or 0. A child tries a few slots near its parent's number, since nodes
// that are used together have near numbers, and only then those that a hash picks.
#include "base/trie.h"

enum { NEAR_SLOTS = 8 };

static bool ends_search(const Trie *trie, uint32_t node, TrieNode key) {
  return !node || (trie->nodes.items[node].parent == key.parent && trie->nodes.items[node].label == key.label);
}

static inline uint32_t *find_slot(const Trie *trie, TrieNode key) {
  size_t mask = ((size_t)1 << trie->slot_bits) - 1;
  uint64_t hash = ((uint64_t)key.label << 32 | key.parent) * 0x9e3779b97f4a7c15u;
  size_t i = 2 * (size_t)key.parent + (hash >> 60);
  for (size_t end = i + NEAR_SLOTS; i < end; i++)
    if (ends_search(trie, trie->slots[i & mask], key)) return &trie->slots[i & mask];
  for (i = hash >> (64 - trie->slot_bits);; i += hash >> 8 | 1)
    if (ends_search(trie, trie->slots[i & mask], key)) return &trie->slots[i & mask];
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

void trie_reserve(Trie *trie, size_t expected) {
  VECTOR_RESERVE(&trie->nodes, expected);
  if (2 * expected > (size_t)1 << trie->slot_bits) make_room(trie, expected);
}

void trie_close(Trie *trie) {
  free(trie->slots);
  trie->slots = NULL;
}

void trie_free(Trie *trie) {
  VECTOR_FREE(&trie->nodes);
  trie_close(trie);
}

uint32_t trie_find(const Trie *trie, uint32_t parent, uint32_t label) {
  return *find_slot(trie, (TrieNode){parent, label});
}

static uint32_t add(Trie *trie, TrieNode key) {
  VECTOR_PUSH(&trie->nodes, key);
  if (2 * trie->nodes.count > (size_t)1 << trie->slot_bits) make_room(trie, trie->nodes.count);
  return (uint32_t)trie->nodes.count - 1;
}

uint32_t trie_add_root(Trie *trie) { return add(trie, (TrieNode){0}); }

uint32_t trie_child(Trie *trie, uint32_t parent, uint32_t label) {
  TrieNode key = {parent, label};
  uint32_t *slot = find_slot(trie, key);
  if (*slot) return *slot;
  *slot = (uint32_t)trie->nodes.count;
  return add(trie, key);
}
