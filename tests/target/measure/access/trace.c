// A plug-in that prints the accesses to the variable `area`, as in "r 8 4": the kind, the offset and the size. With
// -DVALUES, the value and the old value follow.
#include <census/tool.h>
#include <stdio.h>
#include <string.h>

#ifdef VALUES
enum { WANTED = CENSUS_MEMORY | CENSUS_OBJECTS | CENSUS_KERNEL | CENSUS_VALUES };
#else
enum { WANTED = CENSUS_MEMORY | CENSUS_OBJECTS | CENSUS_KERNEL };
#endif

static void print_value(const uint8_t *value, size_t size) {
  for (size_t i = 0; value && i < size; i++) printf("%s%02x", i ? "" : " ", value[i]);
}

static void take(const CensusBatch *batch) {
  for (const CensusAccess *access = batch->accesses; access < batch->accesses + batch->count; access++) {
    CensusBounds bounds = {.size = sizeof bounds};
    if (!census_bounds_at(access->address, &bounds) || !bounds.name || strcmp(bounds.name, "area") != 0) continue;
    printf("%s%c %d %d", access->by_kernel ? "k" : "", access->kind == CENSUS_READ ? 'r' : 'w',
           (int)(access->address - bounds.start), access->size);
    print_value(access->value, access->size);
    print_value(access->old_value, access->size);
    putchar('\n');
  }
}

const CensusTool census_tool = {CENSUS_TOOL("trace"), .wants = WANTED, .accesses = take};
