// A tree that was split by region has several parts with one id, which are tried in turn.
#include "import/paths/node_places.h"

static uint64_t scope_key(uint32_t thread, uint32_t region) { return (uint64_t)thread << 32 | region; }

NodePlaces node_places_index(const Trees *trees, const Ledger *ledger) {
  NodePlaces places = {trees, .next_trees = memory_zeroed(trees->all.count, sizeof *places.next_trees)};
  for (size_t i = 0; i < ledger->scopes.count; i++)
    map_put(&places.scopes, scope_key(ledger->scopes.items[i].thread, ledger->scopes.items[i].region), i + 1);
  for (size_t i = 0; i < trees->all.count; i++) {
    places.next_trees[i] = (uint32_t)map_get(&places.first_trees, trees->all.items[i].id);
    map_put(&places.first_trees, trees->all.items[i].id, i + 1);
  }
  return places;
}

ProfileNodeId node_places_find(const NodePlaces *places, uint32_t tree_id, uint32_t raw_node) {
  for (uint64_t number = map_get(&places->first_trees, tree_id); number; number = places->next_trees[number - 1]) {
    const Tree *tree = &places->trees->all.items[number - 1];
    uint32_t node = tree_find_node(tree, raw_node);
    if (node < tree->frames.count)
      return (ProfileNodeId){(uint32_t)map_get(&places->scopes, scope_key(tree->thread, tree->region)) - 1,
                             tree->frames.items[node]};
  }
  return (ProfileNodeId){PROFILE_NONE, 0};
}

void node_places_free(NodePlaces *places) {
  map_free(&places->scopes);
  map_free(&places->first_trees);
  free(places->next_trees);
}
