// Keeps the subscribers' counts, and the least of each kind for translate/exit_tests.c to compare with the clock.
#include "engine/budget.h"

#include <assert.h>

#include "engine/cache/flush.h"
#include "engine/cache/invalidate.h"
#include "engine/cpu.h"
#include "engine/linux/user_memory.h"
#include "engine/translate/clock.h"

static const BudgetSubscriber *subscribers[MAX_BUDGETS];
static unsigned subscriber_count;

void budget_subscribe(BudgetSubscriber *subscriber) {
  assert(subscriber_count < MAX_BUDGETS);
  subscriber->slot = subscriber_count;
  subscribers[subscriber_count++] = subscriber;
  clock_keep();
  if (!budget_is_tested(subscriber->kind) && units_count(AREA_TRACES)) cache_request_flush();
  budget_add_tests(subscriber->kind);
}

void budget_set(Thread *thread, const BudgetSubscriber *subscriber, uint64_t count) {
  Budget *budget = &thread->budget;
  budget->counts[subscriber->slot] = count;
  for (unsigned i = 0; i < subscriber_count; i++)
    if (subscribers[i]->kind == subscriber->kind && budget->counts[i] < count) count = budget->counts[i];
  budget->least[subscriber->kind] = count;
}

static void tell(Thread *thread, BudgetKind kind, uint64_t clock) {
  for (unsigned i = 0; i < subscriber_count; i++) {
    if (subscribers[i]->kind != kind || thread->budget.counts[i] > clock) continue;
    budget_set(thread, subscribers[i], BUDGET_NEVER);
    subscribers[i]->reached(thread);
  }
}

void budget_tell_spent(Thread *thread) { tell(thread, BUDGET_EXACT, thread->clock); }

// The bytes may have changed since they were translated. If so, the new translation's test comes here again.
static void split_block(const Thread *thread, const CutExit *exit) {
  uint8_t bytes[(MAX_BLOCK_INSTRUCTIONS + 1) * MAX_INSTRUCTION_BYTES] = {0};
  size_t size = exit->unit->blocks[exit->point.block].size, offset = 0;
  uint32_t key_rights = cpu_swap_key_rights(0);
  bool is_read = user_read(bytes, thread->registers.rip, size);
  cpu_swap_key_rights(key_rights);
  Instruction instruction;
  for (uint64_t left = thread->budget.least[BUDGET_EXACT] - thread->clock; is_read && left && offset < size; left--) {
    if (decode(graph_decoder(), bytes + offset, MAX_INSTRUCTION_BYTES, &instruction) != DECODE_OK) break;
    offset += instruction.length;
  }
  budget_add_split(thread->registers.rip + offset);
  invalidate_unit(exit->unit);
}

void budget_run_out(Thread *thread, const CutExit *exit) {
  if (exit->point.detail == BUDGET_AT_LOOP)
    tell(thread, BUDGET_AT_LOOP, thread->clock + 1);  // the test may come one instruction before its branch
  else if (budget_is_spent(thread))
    budget_tell_spent(thread);
  else
    split_block(thread, exit);
}
