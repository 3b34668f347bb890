// The longest chain of work that had to wait for other work. A thread's chain grows with its instructions. It starts as
// its parent's, and becomes that of a thread that it waited for, if that is longer.
#pragma once

#include <sys/param.h>

#include "engine/steady/schedule/runners.h"

// Brings the thread's chain and the run's figures up to date, and returns the chain.
static inline uint64_t chain_update(const Thread *thread) {
  Runner *runner = thread->steady.runner;
  RawSteady *shared = &raw.header->steady;
  uint64_t work = thread->clock - runner->chain_clock;
  runner->chain_clock = thread->clock;
  runner->chain += work;
  shared->work += work;
  shared->longest_chain = MAX(shared->longest_chain, runner->chain);
  return runner->chain;
}

static inline void chain_follow(const Thread *thread, uint64_t other) {
  if (chain_update(thread) < other) thread->steady.runner->chain = other;
}

// Tells those who listen for it, at the end of the turn.
static inline void chain_announce(Change change, uint64_t chain) {
  schedule->changes |= change;
  schedule->changes_chain = MAX(schedule->changes_chain, chain);
}
