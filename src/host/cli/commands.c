// The table of commands.
#include "cli/command.h"

#define COMMANDS(ROW) \
  ROW(record)         \
  ROW(bench)          \
  ROW(report)         \
  ROW(tree)           \
  ROW(callers)        \
  ROW(callees)        \
  ROW(mix)            \
  ROW(annotate)       \
  ROW(coverage)       \
  ROW(html)           \
  ROW(valgrind)       \
  ROW(export)         \
  ROW(diff)           \
  ROW(check)          \
  ROW(baseline)       \
  ROW(growth)         \
  ROW(store)          \
  ROW(merge)          \
  ROW(heap)           \
  ROW(symbolize)      \
  ROW(recover)        \
  ROW(instrument)     \
  ROW(functions)      \
  ROW(snapshot)

#define DECLARE(name) extern const Command name##_command;
COMMANDS(DECLARE)

#define POINT_TO(name) &name##_command,
const Command *const commands[] = {COMMANDS(POINT_TO) NULL};
