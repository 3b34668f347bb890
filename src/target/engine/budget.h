// Tells subscribers when a thread's clock comes to a count that they have set. Where that happens depends only on what
// the thread executes, never on how its code was translated.
#pragma once

#include "engine/cache/budget_tests.h"
#include "engine/cache/unit.h"

typedef struct {
  BudgetKind kind;
  // Called with the engine lock, before the instruction at rip. The subscriber's count is BUDGET_NEVER again.
  void (*reached)(Thread *thread);
  unsigned slot;  // set by budget_subscribe
} BudgetSubscriber;

static const uint64_t BUDGET_NEVER = UINT64_MAX;

// Needs the engine lock. Unless clock_keep was called already, it must come before the program starts. A later call
// empties the cache, if the code there lacks the tests.
void budget_subscribe(BudgetSubscriber *subscriber);

// `count` is a value of Thread.clock. A new thread starts with BUDGET_NEVER, and a child of fork with its parent's.
void budget_set(Thread *thread, const BudgetSubscriber *subscriber, uint64_t count);

// The rest is for the engine.

// A test has left the cache. Needs the engine lock.
void budget_run_out(Thread *thread, const CutExit *exit);

// Before an instruction that is emulated: if the first says so, call the second with the engine lock.
static inline bool budget_is_spent(const Thread *thread) { return thread->clock >= thread->budget.least[BUDGET_EXACT]; }
void budget_tell_spent(Thread *thread);
