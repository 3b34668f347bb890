// Describes each counted block as a unit of its own, in one bank for the whole process.
#include "agent/counters.h"

#include "agent/log.h"
#include "agent/threads.h"

static uint32_t bank, counter_count;

void counters_forked(void) { bank = counter_count = 0; }

static void start_bank(void) {
  uint32_t thread = threads_current_id();
  RawTenancy *tenancy = log_reserve(RAW_TENANCY, sizeof *tenancy);
  if (!tenancy) return;
  tenancy->id = raw_writer_new_id(&agent.writer);
  tenancy->bank = bank = raw_writer_new_id(&agent.writer);
  tenancy->thread = thread;
  log_publish(&tenancy->record, sizeof *tenancy);
}

static void add_unit(const Module *module, const RawCountedBlock *block, const uint8_t *bytes) {
  size_t size = offsetof(RawUnit, blocks) + sizeof(RawBlock) + block->size;
  RawUnit *unit = log_reserve(RAW_UNIT, size);
  if (!unit) return;
  uint8_t counted = 1 << RAW_ARC_BODY | (block->counter_count > 1) << RAW_ARC_TAKEN;
  unit->base = module->bias + block->address;
  unit->mapping = module->mapping;
  unit->first_counter = counter_count;
  unit->block_count = 1;
  unit->blocks[0] =
      (RawBlock){0, block->size, RAW_OUTSIDE, RAW_OUTSIDE, counted | 1 << RAW_ARC_ENTRY | 1 << RAW_ARC_NEXT, counted};
  memcpy(unit->blocks + 1, bytes, block->size);
  log_publish(&unit->record, size);
  counter_count += block->counter_count;
}

void counters_add(const Module *module) {
  const RawProbePlan *plan = module->plan;
  if (!plan->counter_count) return;
  if (plan->counter_count > RAW_MAX_COUNTERS - counter_count) {
    log_warn("a process has too many blocks, so ", "some binaries", " have no coverage");
    return;
  }
  if (!bank) start_bank();
  uint64_t offset = raw_writer_map_extent(&agent.writer, module->stubs + raw_link_offset(plan) + RAW_PAGE,
                                          raw_whole_pages(plan->counter_count * sizeof(uint64_t)));
  uint32_t first = counter_count;
  const RawCountedBlock *blocks = RAW_PLAN_PART(plan, RAW_PART_BLOCKS, RawCountedBlock);
  const uint8_t *bytes = RAW_PLAN_PART(plan, RAW_PART_BYTES, uint8_t);
  for (size_t i = 0; i < RAW_PLAN_COUNT(plan, RAW_PART_BLOCKS, RawCountedBlock); bytes += blocks[i++].size)
    add_unit(module, &blocks[i], bytes);
  RawSegment *segment = offset ? log_reserve(RAW_SEGMENT, sizeof *segment) : NULL;
  if (!segment) return;
  segment->bank = bank;
  segment->first_counter = first;
  segment->count = plan->counter_count;
  segment->offset = offset;
  log_publish(&segment->record, sizeof *segment);
}
