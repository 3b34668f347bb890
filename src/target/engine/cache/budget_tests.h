// Which of the budget's tests the cache's code has: see engine/budget.h. All of this needs the engine lock.
#pragma once

#include <stdbool.h>

#include "base/address.h"

typedef enum {
  // Exactly at the count. Every block has a test, and the one in which the count falls is split there.
  BUDGET_EXACT,
  // At the first branch from the count on that could close a loop. That costs far less, and changes no translation.
  BUDGET_AT_LOOP,
} BudgetKind;

// Both hold for what is translated from now on.
void budget_add_tests(BudgetKind kind);
void budget_add_split(TargetAddress address);

bool budget_is_tested(BudgetKind kind);
// Whether a block must start at the address.
bool budget_splits_at(TargetAddress address);
