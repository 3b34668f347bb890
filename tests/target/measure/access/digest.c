// A plug-in that counts executions and prints a hash of all accesses. With -DVALUES, it asks for values too.
#include <census/tool.h>
#include <stdio.h>

#ifdef VALUES
enum { WANTED = CENSUS_ALL | CENSUS_VALUES };
#else
enum { WANTED = CENSUS_ALL };
#endif

static CensusMetric executions;
static unsigned long long hash;

static void start(void) { executions = census_metric("executions", "instructions"); }

static void take(const CensusBatch *batch) {
  for (const CensusAccess *access = batch->accesses; access < batch->accesses + batch->count; access++) {
    if (access->kind == CENSUS_EXECUTE) census_add(executions, access->context, 1);
    hash = (hash * 0x100000001b3 ^ access->address) * 31 + access->size * 8ULL + access->kind;
    hash = hash * 31 + census_address(access->context) + census_address(census_parent(access->context));
  }
}

static void finish(void) { fprintf(stderr, "%llx\n", hash); }

const CensusTool census_tool = {CENSUS_TOOL("digest"), .wants = WANTED, .start = start, .accesses = take,
                                .finish = finish};
