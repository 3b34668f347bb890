// Charges events to an instruction and to the running node, in the raw file.
#pragma once

#include "engine/calls/room.h"
#include "measure/cycles/core.h"

// Adds the amount to each of the events.
void accounts_charge(Thread *thread, const Site *site, Events events, uint64_t amount);

// The thread's nodes are about to get other numbers.
void accounts_forget_nodes(Accounts *accounts);
// In a child of fork, whose items are the parent's.
void accounts_forget_guesses(Accounts *accounts);
// Needs the engine lock. What was charged stays in the raw file.
void accounts_close(Accounts *accounts);

static inline RawEventItem **accounts_guess(Thread *thread, const Site *site) {
  return &core_of(thread)->accounts.guesses[(uintptr_t)site / sizeof(RawEventAmounts) % GUESSES];
}

// Starts to load what a charge to the site will need.
static inline void accounts_expect(Thread *thread, const Site *site) {
  __builtin_prefetch(*accounts_guess(thread, site));
}

// The same as a charge of one, but quick where the guess is right.
static inline void accounts_count(Thread *thread, const Site *site, Events events) {
  const Accounts *accounts = &core_of(thread)->accounts;
  size_t cell = room_cells(thread)->root.running / sizeof(RawCell);
  RawEventAmounts *page = accounts->node_pages[cell / RAW_EVENT_NODES];
  RawEventItem *item = page && cell ? *accounts_guess(thread, site) : NULL;
  if (item && item->address == site->address && item->mapping == site->mapping && item->region == thread->region) {
    uint16_t *of_node = page[cell % RAW_EVENT_NODES];
    for (; events; events &= events - 1) {
      Event event = __builtin_ctz(events);
      if (item->amounts[event] == UINT16_MAX || of_node[event] == UINT16_MAX) break;
      item->amounts[event]++;
      of_node[event]++;
    }
  }
  if (events) accounts_charge(thread, site, events, 1);
}
