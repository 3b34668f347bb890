// Sorts the chosen sites by node and heap, and adds up each run of them.
#include "query/heap/sums.h"

#include <sys/param.h>

typedef VECTOR(ProfileHeapSite) Sites;

static int compare_sites(const void *left_item, const void *right_item) {
  const ProfileHeapSite *left = left_item, *right = right_item;
  if (left->node != right->node) return left->node < right->node ? -1 : 1;
  return (left->heap > right->heap) - (left->heap < right->heap);
}

static void add_all_but_peak(HeapFigures *sum, const HeapFigures *part) {
  sum->allocations += part->allocations;
  sum->bytes += part->bytes;
  sum->temporary += part->temporary;
  sum->live_bytes += part->live_bytes;
  sum->live_blocks += part->live_blocks;
  sum->lost_bytes += part->lost_bytes;
  sum->lost_blocks += part->lost_blocks;
  sum->indirect_bytes += part->indirect_bytes;
  sum->reachable_bytes += part->reachable_bytes;
  sum->interior_bytes += part->interior_bytes;
}

// Frees the sites.
static HeapSums sum_sites(const Profile *profile, Sites *sites) {
  HeapSums sums = {0};
  VECTOR_SORT(sites, compare_sites);
  uint64_t peak_bytes = 0;
  VECTOR_EACH(site, sites) {
    bool is_first = site == sites->items;
    if (is_first || site[-1].node != site->node) VECTOR_PUSH(&sums, (HeapSum){.node = site->node});
    if (is_first || compare_sites(site - 1, site)) peak_bytes = 0;
    HeapSum *sum = &sums.items[sums.count - 1];
    add_all_but_peak(&sum->figures, &site->figures);
    peak_bytes += site->figures.peak_bytes;
    sum->figures.peak_bytes = MAX(sum->figures.peak_bytes, peak_bytes);
    sum->is_judged |= profile->heaps.items[site->heap].is_scanned;
  }
  VECTOR_EACH(sum, &sums) sum->is_judged |= !sum->figures.live_blocks;
  VECTOR_FREE(sites);
  return sums;
}

static Sites choose_sites(const Profile *profile, const bool *scopes, const bool *nodes) {
  Sites sites = {0};
  VECTOR_EACH(site, &profile->heap_sites) {
    if ((!scopes || scopes[site->scope]) && (!nodes || nodes[site->node])) VECTOR_PUSH(&sites, *site);
  }
  return sites;
}

HeapSums heap_sum_by_node(const Profile *profile, const bool *scopes) {
  Sites sites = choose_sites(profile, scopes, NULL);
  return sum_sites(profile, &sites);
}

HeapSums heap_sum_by_group(const Profile *profile, const bool *scopes, const bool *nodes, const uint32_t *groups) {
  Sites sites = choose_sites(profile, scopes, nodes);
  VECTOR_EACH(site, &sites) site->node = groups[site->node];
  return sum_sites(profile, &sites);
}

HeapSum heap_sum_all(const Profile *profile, const bool *scopes, const bool *nodes) {
  Sites sites = choose_sites(profile, scopes, nodes);
  VECTOR_EACH(site, &sites) site->node = 0;
  HeapSums sums = sum_sites(profile, &sites);
  HeapSum all = sums.count ? sums.items[0] : (HeapSum){.is_judged = true};
  VECTOR_FREE(&sums);
  return all;
}
