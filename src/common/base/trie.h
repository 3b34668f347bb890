// A tree whose nodes are found by parent and label. They are numbered as they are added, so parents come first.
//
// Unlike a Map, its index holds four bytes a slot, which keeps a tree of a million nodes within the processor's cache.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

typedef struct {
  uint32_t parent, label;
} TrieNode;

typedef struct {
  VECTOR(TrieNode) nodes;  // node 0 is the root
  uint32_t *slots;
  unsigned slot_bits;
} Trie;

// It has room for `expected` nodes, and grows beyond that.
Trie trie_new(size_t expected);
void trie_reserve(Trie *trie, size_t expected);
// Frees all but the nodes, after which none can be found or added.
void trie_close(Trie *trie);
void trie_free(Trie *trie);

// The parent's child with this label, which is added if it is new.
uint32_t trie_child(Trie *trie, uint32_t parent, uint32_t label);
// The same, or 0 if it has none.
uint32_t trie_find(const Trie *trie, uint32_t parent, uint32_t label);
// Adds another child of the root with the label 0, to keep what is below it apart.
uint32_t trie_add_root(Trie *trie);
