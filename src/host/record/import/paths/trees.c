// Collects edges as they are published, and copies the nodes at the end.
#include "import/paths/trees.h"

#include <sys/param.h>

enum { NODES_AT_ONCE = 512 };

static Location locate(Trees *trees, uint32_t log, uint32_t mapping, TargetAddress address) {
  Location location = {.space = PROFILE_NONE};
  if (mapping && !spaces_locate(trees->spaces, log, mapping, address, &location))
    raw_reader_note_damage(trees->reader, "a mapping's record is lost");
  return location;
}

static bool same_location(Location left, Location right) {
  return left.position == right.position && left.space == right.space;
}

void trees_add_edge(Trees *trees, uint32_t log, const RawEdge *raw) {
  TreeEdge edge = {locate(trees, log, raw->site_mapping, raw->site),
                   locate(trees, log, raw->callee_mapping, raw->callee), raw->kind};
  const uint64_t words[] = {edge.site.position, edge.site.space, edge.callee.position, edge.callee.space, edge.kind};
  uint64_t key = hash_bytes(words, sizeof words), number;
  for (; (number = map_get(&trees->edges_by_hash, key)); key++) {
    const TreeEdge *known = &trees->edges.items[number - 1];
    if (known->kind == edge.kind && same_location(known->site, edge.site) && same_location(known->callee, edge.callee))
      break;
  }
  if (!number) {
    VECTOR_PUSH(&trees->edges, edge);
    map_put(&trees->edges_by_hash, key, number = trees->edges.count);
  }
  map_put(&trees->edges_by_id, raw->id, number);
}

void trees_add_nodes(Trees *trees, const RawNodes *raw) {
  if (!map_get(&trees->trees_by_id, raw->tree)) {
    VECTOR_PUSH(&trees->all, (Tree){.id = raw->tree, .thread = raw->thread, .region = raw->region});
    map_put(&trees->trees_by_id, raw->tree, trees->all.count);
  }
  Tree *tree = &trees->all.items[map_get(&trees->trees_by_id, raw->tree) - 1];
  VECTOR_PUSH(&tree->parts, (TreePart){raw->offset, raw->first_node, raw->count});
}

void trees_add_root(Trees *trees, const RawRegionRoot *raw) {
  uint64_t number = map_get(&trees->trees_by_id, raw->tree);
  if (number) VECTOR_PUSH(&trees->all.items[number - 1].roots, *raw);
}

// False at the first node that is not in use.
static bool take_nodes(Trees *trees, Tree *tree, const RawNode *nodes, size_t count) {
  for (const RawNode *node = nodes; node < nodes + count; node++) {
    TreeNode copy = {node->instructions, node->calls, node->parent, node->edge};
    if (!tree->nodes.count) {
      tree->running = (uint32_t)node->key / sizeof *node;
      copy.parent = 0;
    } else if (!node->edge) {
      return false;
    } else if (node->parent >= tree->nodes.count) {
      raw_reader_note_damage(trees->reader, "a call path is overwritten");
      copy.parent = 0;
    }
    VECTOR_PUSH(&tree->nodes, copy);
  }
  return true;
}

// False if the tree ends within the part.
static bool read_part(Trees *trees, Tree *tree, const TreePart *part, size_t limit) {
  if (part->first_node != tree->nodes.count || part->offset < RAW_HEADER_BYTES || tree->nodes.count > limit) {
    raw_reader_note_damage(trees->reader, "a part of a call tree is misplaced");
    return false;
  }
  RawNode nodes[NODES_AT_ONCE];
  for (size_t done = 0; done < part->count; done += NODES_AT_ONCE) {
    size_t count = MIN(part->count - done, NODES_AT_ONCE);
    raw_reader_copy(trees->reader, part->offset + done * sizeof *nodes, nodes, count * sizeof *nodes);
    if (!take_nodes(trees, tree, nodes, count)) return false;
  }
  return true;
}

static void split_by_region(Trees *trees, size_t index) {
  Tree whole = trees->all.items[index];
  struct SplitNode {
    size_t tree;  // plus one
    uint32_t node;
  } *places = memory_zeroed(whole.nodes.count, sizeof *places);
  VECTOR_EACH(root, &whole.roots) {
    if (!root->node || root->node >= whole.nodes.count || whole.nodes.items[root->node].parent) continue;
    Tree part = {.id = whole.id, .thread = whole.thread, .region = root->region};
    VECTOR_PUSH(&part.nodes, (TreeNode){0});
    VECTOR_PUSH(&part.origins, 0);
    VECTOR_PUSH(&trees->all, part);
    places[root->node].tree = trees->all.count;
  }
  places[0].tree = index + 1;
  VECTOR_PUSH(&trees->all.items[index].origins, 0);
  trees->all.items[index].nodes.count = 1;  // its own nodes move up in place
  trees->all.items[index].running = 0;
  for (uint32_t i = 1; i < whole.nodes.count; i++) {
    TreeNode node = whole.nodes.items[i];
    if (!places[i].tree) places[i].tree = places[node.parent].tree;
    Tree *part = &trees->all.items[places[i].tree - 1];
    node.parent = places[node.parent].node;
    places[i].node = (uint32_t)part->nodes.count;
    if (i == whole.running) part->running = places[i].node;
    VECTOR_PUSH(&part->nodes, node);
    VECTOR_PUSH(&part->origins, i);
  }
  free(places);
}

void trees_read(Trees *trees) {
  size_t left = 2 * (size_t)RAW_MAX_NODES;  // parts that overlap could claim any number
  VECTOR_EACH(tree, &trees->all) {
    size_t room = 0;
    VECTOR_EACH(part, &tree->parts) room += part->count;
    VECTOR_RESERVE(&tree->nodes, MIN(room, RAW_DEFAULT_MAX_NODES));
    VECTOR_EACH(part, &tree->parts) {
      if (!left || !read_part(trees, tree, part, left)) break;
    }
    left -= MIN(left, tree->nodes.count);
    // A thread that still runs may have gone on to a newer node.
    if (tree->running >= tree->nodes.count) tree->running = 0;
  }
  for (size_t i = 0; i < trees->all.count; i++)
    if (trees->all.items[i].roots.count && trees->all.items[i].nodes.count) split_by_region(trees, i);
}

static int compare_indexes(const void *left, const void *right) {
  return (*(const uint32_t *)left > *(const uint32_t *)right) - (*(const uint32_t *)left < *(const uint32_t *)right);
}

uint32_t tree_find_node(const Tree *tree, uint32_t raw_index) {
  if (!tree->origins.count) return raw_index;
  const uint32_t *found = bsearch(&raw_index, tree->origins.items, tree->origins.count, sizeof *found, compare_indexes);
  return found ? (uint32_t)(found - tree->origins.items) : PROFILE_NONE;
}

void trees_free(Trees *trees) {
  VECTOR_EACH(tree, &trees->all) {
    VECTOR_FREE(&tree->parts);
    VECTOR_FREE(&tree->roots);
    VECTOR_FREE(&tree->origins);
    VECTOR_FREE(&tree->nodes);
    VECTOR_FREE(&tree->frames);
    VECTOR_FREE(&tree->is_folded);
  }
  VECTOR_FREE(&trees->all);
  VECTOR_FREE(&trees->edges);
  map_free(&trees->edges_by_id);
  map_free(&trees->edges_by_hash);
  map_free(&trees->trees_by_id);
}
