// A split that outlives its code does no harm.
#include "engine/cache/budget_tests.h"

#include "base/map.h"
#include "engine/reuse/kept.h"

KEPT static unsigned tested;  // bit N: BudgetKind N
KEPT static Map splits;       // by address

void budget_add_tests(BudgetKind kind) { tested |= 1U << kind; }
void budget_add_split(TargetAddress address) { map_put(&splits, address, true); }

bool budget_is_tested(BudgetKind kind) { return tested >> kind & 1; }
bool budget_splits_at(TargetAddress address) { return map_get(&splits, address); }
