// Reuse: how many accesses a thread made between two uses of an address, by object and by the two contexts.
#include <census/tool.h>

enum { MAX_GRAIN = 1 << 30 };

typedef struct __attribute__((packed)) {
  uint64_t time;  // on the thread's clock
  CensusContext context;
} Use;

typedef struct {
  CensusShadow *uses;
  uint64_t clock;      // its accesses so far
  uint64_t forgotten;  // uses up to this time came before a gap
  uint64_t gap_count;
  CensusAccess last;
} Thread;

static uint64_t grain = 1, min_distance, gap_count;
static CensusMetric reuses;

static void start(void) {
  if (!grain || grain & (grain - 1) || grain > MAX_GRAIN) census_refuse("grain is a power of two, such as 64 or 4096");
  reuses = census_metric_define(&(CensusMetricInfo){sizeof(CensusMetricInfo), CENSUS_METRIC_FINDING, "reuses",
                                                    "accesses", "reuse", "last used by", .detail = "distance"});
}

// Addresses that are 8 apart have neighbouring cells, so aligned data takes an eighth of the room.
static Use *use_of(const Thread *thread, uint64_t address) {
  uint64_t unit = address >> __builtin_ctzll(grain);
  return census_shadow_at(thread->uses, unit % 8 << 44 | unit / 8);
}

// An instruction that changes memory in place uses it once.
static bool completes(const CensusAccess *access, const CensusAccess *last) {
  return access->kind == CENSUS_WRITE && last->kind == CENSUS_READ && access->context == last->context &&
         access->address == last->address;
}

static void note(Thread *thread, const CensusAccess *access) {
  Use *use = use_of(thread, access->address);
  uint64_t distance = thread->clock - use->time;
  if (use->time > thread->forgotten && distance >= min_distance) {
    uint64_t bin = distance ? (uint64_t)1 << (63 - __builtin_clzll(distance)) : 0;
    census_add_finding(&(CensusFinding){sizeof(CensusFinding), reuses, access->context, use->context,
                                        census_object_at(access->address), bin},
                       1);
  }
  *use = (Use){++thread->clock, access->context};
}

static void take(const CensusBatch *batch) {
  Thread *thread = batch->thread->state;
  if (!thread->uses) thread->uses = census_shadow_new(sizeof(Use));
  gap_count += batch->after_gap;
  if (thread->gap_count != gap_count) *thread = (Thread){thread->uses, thread->clock, thread->clock, gap_count, {0}};
  uint64_t began = thread->clock;
  for (size_t i = 0; i < batch->count; i++) {
    if (!completes(&batch->accesses[i], &thread->last)) note(thread, &batch->accesses[i]);
    thread->last = batch->accesses[i];
  }
  census_add_whole(reuses, thread->clock - began);
}

static void thread_ended(CensusThread *ended) {
  const Thread *thread = ended->state;
  if (thread->uses) census_shadow_free(thread->uses);
}

static const CensusOption options[] = {
    {"grain", "addresses in one aligned block of so many bytes are one, as 64 for cache lines (default: 1)",
     .number = &grain},
    {"min-distance", "leave out reuses with fewer accesses between (default: 0)", .number = &min_distance},
    {0},
};

const CensusTool census_tool = {
    CENSUS_TOOL("reuse"),           .options = options, .wants = CENSUS_MEMORY | CENSUS_OBJECTS,
    .thread_bytes = sizeof(Thread), .start = start,     .accesses = take,
    .thread_ended = thread_ended};
