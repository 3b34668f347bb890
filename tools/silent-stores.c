// Silent stores: those that wrote the value that was already there.
#include <census/tool.h>
#include <string.h>

// A store is judged whole, but a string instruction's range in parts of the widest register's size.
enum { PART_BYTES = 64 };

static CensusMetric silent_bytes;
static CensusShadow *writers;

static void start(void) {
  silent_bytes =
      census_metric_define(&(CensusMetricInfo){sizeof(CensusMetricInfo), CENSUS_METRIC_FINDING, "silent_bytes", "bytes",
                                               .role = "silent store", .other_role = "last written by"});
  census_choice_is_pure();
  writers = census_shadow_new(sizeof(CensusContext));
}

// A call cannot help pushing the same return address again.
static uint32_t choose(const CensusInstruction *instruction) {
  return instruction->traits & CENSUS_IS_CALL ? 0 : CENSUS_WRITE;
}

// The cells lie side by side.
static void replace_writers(CensusContext *cells, size_t count, CensusContext context, bool is_silent) {
  for (size_t first = 0, end = 0; is_silent && first < count; first = end) {
    while (end < count && cells[end] == cells[first]) end++;
    census_add_pair(silent_bytes, context, cells[first], end - first);
  }
  for (size_t i = 0; i < count; i++) cells[i] = context;
}

static void judge(const CensusAccess *access, size_t offset, size_t size) {
  bool is_silent = access->value && memcmp(access->value + offset, access->old_value + offset, size) == 0;
  for (uint64_t address = access->address + offset, span; size; address += span, size -= span) {
    span = census_shadow_span(address, size);
    replace_writers(census_shadow_at(writers, address), span, access->context, is_silent);
  }
}

static void take(const CensusBatch *batch) {
  if (batch->after_gap) census_shadow_reset(writers);
  uint64_t written = 0;
  for (const CensusAccess *access = batch->accesses; access < batch->accesses + batch->count; access++) {
    if (access->kind != CENSUS_WRITE) continue;
    for (size_t at = 0; at < access->size; at += PART_BYTES)
      judge(access, at, access->size - at < PART_BYTES ? access->size - at : PART_BYTES);
    if (!access->by_kernel) written += access->size;
  }
  census_add_whole(silent_bytes, written);
}

static void unmapped(uint64_t address, uint64_t size) { census_shadow_clear(writers, address, size); }

const CensusTool census_tool = {CENSUS_TOOL("silent-stores"),
                                .wants = CENSUS_WRITE | CENSUS_VALUES | CENSUS_KERNEL,
                                .start = start,
                                .choose = choose,
                                .accesses = take,
                                .unmapped = unmapped};
