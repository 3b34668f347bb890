// Finds the binaries of the process, asks for their plans, and gives each its sites and stubs.
#include "agent/modules.h"

#include <sys/mman.h>

#include "agent/counters.h"
#include "agent/log.h"
#include "agent/patches.h"
#include "agent/system.h"
#include "agent/traps.h"
#include "base/memory.h"
#include "runtime/timeables.h"

enum { STUB_STEP_BYTES = 1 << 20, STUB_REACH_BYTES = 960 << 20, MAX_PLAIN_FILES = 4096 };

// Inodes of files that have no plan.
static uint64_t plain_files[MAX_PLAIN_FILES];
static size_t plain_count;

static uint32_t record_mapping(const Module *module, const char *path) {
  size_t size = sizeof(RawMapping) + strlen(path) + 1;
  RawMapping *record = log_reserve(RAW_MAPPING, size);
  if (!record) return 0;
  record->id = raw_writer_new_id(&agent.writer);
  record->start = module->code;
  record->end = module->code + module->code_size;
  record->file_offset = module->plan->code_offset;
  record->device = module->file.device;
  record->inode = module->file.inode;
  record->file_size = module->file.size;
  record->mtime_ns = module->file.mtime_ns;
  text_put(record->data, path);
  log_publish(&record->record, size);
  return record->id;
}

static void make_sites(Module *module, Site *sites, const Timeable *timeables) {
  const RawSite *raw = RAW_PLAN_PART(module->plan, RAW_PART_SITES, RawSite);
  for (size_t i = 0; i < RAW_PLAN_COUNT(module->plan, RAW_PART_SITES, RawSite); i++, raw++) {
    sites[i] = (Site){raw->kind,
                      raw->is_main,
                      raw->function_size,
                      &timeables[raw->timeable],
                      module->bias + raw->function,
                      module->bias + raw->address,
                      raw->target ? module->bias + raw->target : 0,
                      module};
    uint32_t offset = raw->address - module->plan->code_address;
    if (raw->kind == RAW_SITE_ENTER || raw->kind == RAW_SITE_LAND) module->watched[offset / 8] |= 1 << offset % 8;
    agent.holds_exit |= raw->kind == RAW_SITE_EXIT && module->is_rewritten;
    if (raw->kind == RAW_SITE_EXIT && !module->is_rewritten && agent.process) {
      agent.sees_exit = true;
      agent.process->end = RAW_END_NONE;
    }
  }
}

// `from` has the file, the plan, the bias and the stubs. A rewritten file's plan is copied, since that may be unloaded.
static Module *add_module(Module from, const char *path) {
  const RawProbePlan *plan = from.plan;
  const RawPlan *timing = RAW_PLAN_PART(plan, RAW_PART_TIMING, RawPlan);
  size_t timeable_count = plan->parts[RAW_PART_TIMING].size ? timing->timeable_count : 0;
  size_t site_count = RAW_PLAN_COUNT(plan, RAW_PART_SITES, RawSite), plan_size = from.is_rewritten ? plan->size : 0;
  from.size =
      sizeof from + site_count * sizeof(Site) + timeable_count * sizeof(Timeable) + plan_size + plan->code_size / 8 + 1;
  Module *module = system_map(from.size);
  if (!module) {
    log_give_up();
    return NULL;
  }
  *module = from;
  Site *sites = (Site *)(module + 1);
  Timeable *timeables = (Timeable *)(sites + site_count);
  if (plan_size) module->plan = memcpy(timeables + timeable_count, plan, plan_size);
  module->watched = (uint8_t *)(timeables + timeable_count) + plan_size;
  module->code = module->bias + plan->code_address;
  module->code_size = plan->code_size;
  module->is_present = true;
  module->mapping = record_mapping(module, path);
  if (timeable_count)
    timeables_make(RAW_PLAN_PART(module->plan, RAW_PART_TIMING, RawPlan), module->mapping,
                   module->code - plan->code_offset, timeables);
  make_sites(module, sites, timeables);
  counters_add(module);
  module->next = agent.modules;
  __atomic_store_n(&agent.modules, module, __ATOMIC_RELEASE);
  traps_prepare(module);
  RawLink *link = (RawLink *)(module->stubs + raw_link_offset(plan));
  link->sites = (TargetAddress)sites;
  __atomic_store_n(&link->hook, (TargetAddress)agent_hook, __ATOMIC_RELEASE);
  return module;
}

// Below the binary if there is room, and else as far above it as can be, out of the way of its heap.
static uint8_t *map_near(TargetAddress lowest, size_t size) {
  TargetAddress below = ALIGN_DOWN(lowest, RAW_PAGE) - size,
                above = ALIGN_DOWN(lowest, RAW_PAGE) + STUB_REACH_BYTES * 3UL / 2;
  for (uint64_t distance = 0; distance < STUB_REACH_BYTES * 5UL / 2; distance += STUB_STEP_BYTES) {
    TargetAddress wanted = distance < STUB_REACH_BYTES ? below - distance : above - (distance - STUB_REACH_BYTES);
    if ((int64_t)wanted < STUB_STEP_BYTES) continue;
    long result = KERNEL(SYS_mmap, wanted, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (!kernel_failed(result)) return (uint8_t *)result;
  }
  return NULL;
}

static uint8_t *make_stubs(const RawProbePlan *plan, uint64_t bias) {
  uint8_t *stubs = map_near(bias + plan->lowest_address, raw_stub_area_size(plan));
  if (!stubs) return NULL;
  raw_stubs_place(plan, (uintptr_t)stubs - bias, stubs);
  if (KERNEL(SYS_mprotect, stubs, raw_link_offset(plan), PROT_READ | PROT_EXEC) == 0) return stubs;
  system_unmap(stubs, raw_stub_area_size(plan));
  return NULL;
}

static void patch(Module *module, const char *path) {
  const char *obstacle = patches_apply(module);
  if (obstacle) log_warn("nothing in ", path, obstacle);
}

static bool identify(const Mapping *mapping, FileIdentity *file) {
  struct stat status = {0};
  if (KERNEL(SYS_stat, mapping->path, &status) != 0) return false;
  *file = file_identity(&status);
  return true;
}

static uint64_t bias_of(const RawProbePlan *plan, const Mapping *mapping) {
  return mapping->start - mapping->offset + plan->code_offset - plan->code_address;
}

// A library that is loaded again usually lands where it was, and keeps its stubs and its figures.
static void load(const Mapping *mapping, bool is_program) {
  Module from = {0};
  if (!identify(mapping, &from.file)) {
    if (is_program) log_warn("nothing in ", mapping->path, " is probed, because its file is gone");
    return;
  }
  for (Module *known = agent.modules; known; known = known->next) {
    if (known->is_rewritten || memcmp(&known->file, &from.file, sizeof from.file) != 0) continue;
    from.plan = known->plan;
    if (known->bias != bias_of(known->plan, mapping)) continue;
    known->code_size = known->plan->code_size;
    known->is_present = true;
    patch(known, mapping->path);
    return;
  }
  size_t size = 1;
  if (!from.plan) from.plan = log_ask(RAW_TOPIC_TIMES, mapping->path, &from.file, is_program, &size);
  if (!from.plan && !agent.writer.header->mailbox.closed)
    log_warn("nothing in ", mapping->path, " is probed, because `census record` did not answer");
  if (!from.plan || !size) {
    if (plain_count < MAX_PLAIN_FILES) plain_files[plain_count++] = mapping->inode;
    return;
  }
  from.bias = bias_of(from.plan, mapping);
  if (from.bias + from.plan->code_address - mapping->start >= mapping->end - mapping->start) return;
  from.stubs = make_stubs(from.plan, from.bias);
  Module *module = from.stubs ? add_module(from, mapping->path) : NULL;
  if (module) patch(module, mapping->path);
  if (!from.stubs) log_warn("nothing in ", mapping->path, " is probed, because no memory near it can hold code");
}

// A server's file is often replaced while it runs, but /proc still leads to the old one.
static void load_file(Mapping mapping, bool is_program) {
  char link[32];
  FileIdentity file;
  text_put(text_put_number(text_put(link, "/proc/"), agent.pid, 10), "/exe");
  if (is_program && agent.is_guest && !identify(&mapping, &file)) mapping.path = link;
  load(&mapping, is_program);
}

static bool is_known(const Mapping *mapping) {
  for (Module *module = agent.modules; module; module = module->next) {
    bool overlaps = mapping->start < module->code + module->code_size && mapping->end > module->code;
    if (module->code_size && overlaps) return module->is_present = true;
  }
  for (size_t i = 0; i < plain_count; i++)
    if (plain_files[i] == mapping->inode) return true;
  return false;
}

void modules_update(void) {
  static char program[RAW_PATH_MAX];
  KERNEL(SYS_readlink, "/proc/thread-self/exe", program, sizeof program - 1);
  Contents maps = system_read("/proc/thread-self/maps");
  if (!maps.size) log_warn("", "/proc/self/maps", " cannot be read, so some code may not be probed");
  for (Module *module = agent.modules; module && maps.size; module = module->next) module->is_present = false;
  for (Mapping mapping = {.rest = maps.text}; mapping_next(&mapping);)
    if (mapping.is_executable && mapping.path[0] == '/' && !is_known(&mapping))
      load_file(mapping, text_equal(mapping.path, program));
  contents_free(&maps);
  for (Module *module = agent.modules; module; module = module->next) {
    if (module->is_present) continue;
    module->code_size = 0;
    module->is_patched = false;
  }
}

// Another file of the run may have been rewritten with fewer. The run has the lesser coverage of those that have any.
static void add_options(const RawPayload *payload) {
  RecordingPlan *plan = &agent.writer.header->plan;
  const RecordingPlan *more = &payload->recording;
  for (size_t i = 0; i < offsetof(RecordingPlan, coverage); i++)
    __atomic_fetch_or((uint8_t *)plan + i, ((const uint8_t *)more)[i], __ATOMIC_RELAXED);
  __atomic_fetch_or(&plan->labels, more->labels, __ATOMIC_RELAXED);
  if (more->coverage && plan->coverage != COVERAGE_FUNCTION) plan->coverage = more->coverage;
}

void modules_adopt(RawLink *link) {
  if (agent.is_stopped) return;
  const RawPayload *payload = (const RawPayload *)((uint8_t *)link - link->payload_distance);
  Module from = {.plan = (const RawProbePlan *)((const uint8_t *)payload + payload->plan),
                 .bias = (uintptr_t)payload - payload->address,
                 .is_rewritten = true};
  from.stubs = (uint8_t *)link - raw_link_offset(from.plan);
  TargetAddress code = from.bias + from.plan->code_address;
  for (Module *unloaded = agent.modules; unloaded; unloaded = unloaded->next)
    if (unloaded->code < code + from.plan->code_size && code < unloaded->code + unloaded->code_size)
      unloaded->code_size = 0;
  add_options(payload);
  Contents maps = system_read("/proc/thread-self/maps");
  Mapping mapping = {.rest = maps.text};
  bool is_found = false;
  while (!is_found && mapping_next(&mapping)) is_found = code < mapping.end;
  if (is_found) identify(&mapping, &from.file);
  add_module(from, is_found ? mapping.path : "/[unknown]");
  contents_free(&maps);
}

void modules_free(void) {
  for (Module *module = agent.modules, *next; module; module = next) {
    next = module->next;
    system_unmap(module->stubs, raw_stub_area_size(module->plan));
    system_unmap(module, module->size);
  }
  agent.modules = NULL;
}
