// Each thread finds its instructions' items by a hash table, and its nodes' amounts by their offsets.
#include "measure/cycles/accounts.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "base/kernel.h"
#include "engine/callout.h"
#include "engine/calls/shadow.h"
#include "engine/heap.h"

enum { FIRST_ITEMS = 64, MAX_ITEMS_AT_ONCE = 4096, FIRST_TABLE_SLOTS = 1024 };

_Static_assert(NODE_PAGES *RAW_EVENT_NODES >= RAW_MAX_CELLS, "every node must have a page");

static NodeOffset running(Thread *thread) {
  NodeOffset node = room_cells(thread)->root.running;
  return node ? node : path_state(thread)->start;
}

static void make_room(Thread *thread, Accounts *accounts) {
  size_t count = MIN(accounts->taken + FIRST_ITEMS, MAX_ITEMS_AT_ONCE);
  size_t size = sizeof(RawEventItems) + count * sizeof(RawEventItem);
  callout_lock(thread);
  RawEventItems *record = raw_writer_reserve(&raw, RAW_EVENT_ITEMS, size);
  record->tree = path_state(thread)->tree->generation.tree;
  raw_writer_publish(&raw, &record->record, size);
  callout_unlock(thread);
  accounts->next = record->items;
  accounts->end = record->items + count;
  accounts->taken += count;
}

static RawEventItem *new_item(Thread *thread, Accounts *accounts, const Site *site) {
  if (accounts->next == accounts->end) make_room(thread, accounts);
  RawEventItem *item = accounts->next++;
  item->address = site->address;
  item->mapping = site->mapping;
  item->region = thread->region;
  __atomic_store_n(&item->node, tree_number(path_state(thread)->tree, running(thread)), __ATOMIC_RELEASE);
  return item;
}

static inline RawEventItem **probe(const Accounts *accounts, TargetAddress address, uint32_t mapping, uint32_t region) {
  for (size_t i = (address + region) * 0x9e3779b97f4a7c15 >> 36;; i++) {
    RawEventItem **slot = &accounts->items[i & accounts->mask], *item = *slot;
    if (!item || (item->address == address && item->mapping == mapping && item->region == region)) return slot;
  }
}

static void grow(Thread *thread, Accounts *accounts) {
  RawEventItem **old = accounts->items;
  size_t old_size = old ? accounts->mask + 1 : 0;
  callout_lock(thread);
  accounts->mask = MAX(2 * old_size, FIRST_TABLE_SLOTS) - 1;
  accounts->items = heap_private(accounts->mask + 1, sizeof(RawEventItem *));
  for (size_t i = 0; i < old_size; i++)
    if (old[i]) *probe(accounts, old[i]->address, old[i]->mapping, old[i]->region) = old[i];
  free(old);
  callout_unlock(thread);
}

static uint16_t *amounts_of_instruction(Thread *thread, Accounts *accounts, const Site *site) {
  if (accounts->count >= accounts->mask / 2) grow(thread, accounts);
  RawEventItem **slot = probe(accounts, site->address, site->mapping, thread->region);
  if (!*slot) {
    *slot = new_item(thread, accounts, site);
    accounts->count++;
  }
  *accounts_guess(thread, site) = *slot;
  return (*slot)->amounts;
}

__attribute__((noinline)) static void add_node_page(Thread *thread, Accounts *accounts, size_t page) {
  const RawGeneration *generation = &path_state(thread)->tree->generation;
  callout_lock(thread);
  RawNodeEvents *record = raw_writer_reserve(&raw, RAW_NODE_EVENTS, sizeof *record);
  record->tree = generation->tree;
  record->first_node = generation->first_number + (uint32_t)page * RAW_EVENT_NODES;
  raw_writer_publish(&raw, &record->record, sizeof *record);
  callout_unlock(thread);
  accounts->node_pages[page] = record->nodes;
  accounts->node_page_count = MAX(accounts->node_page_count, page + 1);
}

static uint16_t *amounts_of_node(Thread *thread, Accounts *accounts) {
  size_t cell = running(thread) / sizeof(RawCell), page = cell / RAW_EVENT_NODES;
  if (!accounts->node_pages[page]) add_node_page(thread, accounts, page);
  return accounts->node_pages[page][cell % RAW_EVENT_NODES];
}

__attribute__((noinline)) static void carry(Thread *thread, const Site *site, Event event, uint64_t amount) {
  RawEventItem *item = new_item(thread, &core_of(thread)->accounts, site);
  item->carried_event = event;
  item->carried = amount;
}

static inline void add(Thread *thread, const Site *site, uint16_t *amounts, Event event, uint64_t amount) {
  amount += amounts[event];
  amounts[event] = amount > UINT16_MAX ? 0 : (uint16_t)amount;
  if (amount > UINT16_MAX) carry(thread, site, event, amount);
}

void accounts_charge(Thread *thread, const Site *site, Events events, uint64_t amount) {
  static const Site no_instruction;
  Accounts *accounts = &core_of(thread)->accounts;
  uint16_t *of_node = amounts_of_node(thread, accounts), *own = amounts_of_instruction(thread, accounts, site);
  for (; events; events &= events - 1) {
    add(thread, site, own, __builtin_ctz(events), amount);
    add(thread, &no_instruction, of_node, __builtin_ctz(events), amount);
  }
}

void accounts_forget_nodes(Accounts *accounts) {
  while (accounts->node_page_count) accounts->node_pages[--accounts->node_page_count] = NULL;
}

void accounts_forget_guesses(Accounts *accounts) {
  KERNEL(SYS_madvise, accounts->guesses, sizeof accounts->guesses, MADV_DONTNEED);
}

void accounts_close(Accounts *accounts) {
  accounts_forget_nodes(accounts);
  free(accounts->items);
  accounts->items = NULL;
  accounts->next = accounts->end = NULL;
  accounts->mask = accounts->count = accounts->taken = 0;
}
