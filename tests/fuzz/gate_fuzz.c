// Any text is refused or accepted as limits and as a baseline, and what is accepted can be checked and written again.
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "compare/gate/baseline.h"
#include "compare/gate/verdict.h"

static void use_baseline(RunCosts *costs, Limits *limits) {
  Error err;
  limits_add(limits, LEVEL_RUN, "instructions=1", &err);
  limits_add(limits, LEVEL_FUNCTION, "inclusive=1, calls=1, instructions=1", &err);
  Comparison comparison = comparison_make(costs, costs);
  Verdict verdict = verdict_new();
  verdict_reach(&verdict, &comparison, &(Filter){0}, limits, &(CostNames){0}, &err);
  Text text = {0};
  baseline_write(costs, NULL, DETAIL_LINE, "/", &text, &err);
  VECTOR_FREE(&text);
  table_free(&verdict.table);
  comparison_free(&comparison);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  int file = memfd_create("text", 0);
  if (write(file, data, size) != (ssize_t)size) abort();
  char *path = memory_format("/proc/self/fd/%d", file);
  Error err;
  Limits limits = {0};
  limits_read_file(&limits, path, &err);
  RunCosts costs;
  if (baseline_read(path, &costs, &err)) use_baseline(&costs, &limits);
  costs_free(&costs);
  limits_free(&limits);
  free(path);
  close(file);
  return 0;
}
