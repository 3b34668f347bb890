// Writes and removes patches, and moves threads between instructions and their copies.
#include "agent/patches.h"

#include <sys/mman.h>

#include "base/memory.h"
#include "base/search.h"

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared
#define EACH(Type, item, module, part)                                       \
  for (const Type *item = RAW_PLAN_PART((module)->plan, part, Type),         \
                  *end_ = item + RAW_PLAN_COUNT((module)->plan, part, Type); \
       item < end_; item++)
// NOLINTEND(bugprone-macro-parentheses)

// The whole segment, so that it stays one mapping.
static bool protect(const Module *module, bool is_writable) {
  TargetAddress start = ALIGN_DOWN(module->code, RAW_PAGE);
  int protection = PROT_READ | PROT_EXEC | (is_writable || module->plan->is_code_writable ? PROT_WRITE : 0);
  return KERNEL(SYS_mprotect, start, module->code + module->code_size - start, protection) == 0;
}

static uint8_t *bytes_of(const Module *module, const RawPatch *patch) {
  return (uint8_t *)(module->bias + patch->address);
}

static void encode(const Module *module, const RawPatch *patch, uint8_t *bytes) {
  raw_patch_encode(patch, (uintptr_t)module->stubs - module->bias, bytes);
}

static bool is_original(const Module *module) {
  if (!kernel_can_read(module->code) || !kernel_can_read(module->code + module->code_size - 1)) return false;
  EACH(RawPatch, patch, module, RAW_PART_PATCHES)
  if (memcmp(bytes_of(module, patch), patch->original, raw_patch_size(patch)) != 0) return false;
  return true;
}

const char *patches_apply(Module *module) {
  if (!is_original(module)) return " is probed, because its code is not what its file holds";
  if (!protect(module, true)) return " is probed, because its code may not be made writable";
  EACH(RawPatch, patch, module, RAW_PART_PATCHES) encode(module, patch, bytes_of(module, patch));
  protect(module, false);
  module->is_patched = true;
  return NULL;
}

// A library can be unloaded unseen, and something else mapped in its place.
static bool has_patches(const Module *module) {
  const RawPatch *first = RAW_PLAN_PART(module->plan, RAW_PART_PATCHES, RawPatch);
  uint8_t bytes[RAW_MAX_PATCH_BYTES];
  if (!module->is_patched || !kernel_can_read((uintptr_t)bytes_of(module, first))) return false;
  encode(module, first, bytes);
  return memcmp(bytes_of(module, first), bytes, raw_patch_size(first)) == 0;
}

void patches_remove(void) {
  for (Module *module = agent.modules; module; module = module->next) {
    module->is_patched = has_patches(module);
    if (!module->is_patched || !protect(module, true)) continue;
    EACH(RawPatch, patch, module, RAW_PART_PATCHES)
    memcpy(bytes_of(module, patch), patch->original, raw_patch_size(patch));
    protect(module, false);
    module->is_patched = false;
  }
}

void patches_leave_child(void) {
  enum { LINKS_WITH_ONE_THREAD = 3 };
  struct stat tasks = {0};
  KERNEL(SYS_stat, "/proc/self/task", &tasks);
  if (tasks.st_nlink == LINKS_WITH_ONE_THREAD) patches_remove();
}

const RawPatch *patches_find(const Module *module, TargetAddress address) {
  const RawPatch *patches = RAW_PLAN_PART(module->plan, RAW_PART_PATCHES, RawPatch);
  size_t count = module_holds(module, address) ? RAW_PLAN_COUNT(module->plan, RAW_PART_PATCHES, RawPatch) : 0;
  size_t found = SEARCH(i, 0, count, module->bias + patches[i].address < address);
  return found < count && module->bias + patches[found].address == address ? &patches[found] : NULL;
}

// A thread at a door stays: it may be in a system call, which restarts two bytes before.
TargetAddress patches_move_in(TargetAddress place) {
  for (const Module *module = agent.modules; module; module = module->next) {
    if (!module->is_patched || !module_holds(module, place)) continue;
    EACH(RawPoint, point, module, RAW_PART_POINTS)
    if (module->bias + point->address == place && !point->is_door) return (uintptr_t)module->stubs + point->probes_at;
  }
  return place;
}

static bool is_in_stubs(const Module *module, TargetAddress place) {
  return place - (uintptr_t)module->stubs < raw_link_offset(module->plan);
}

// The hop that leads to the place, or NULL.
static const RawPatch *find_hop(const Module *module, TargetAddress place) {
  if (!module->is_patched || !patches_find(module, place)) return NULL;
  EACH(RawPatch, patch, module, RAW_PART_PATCHES)
  if (patch->kind == RAW_PATCH_HOP && module->bias + patch->to == place) return patch;
  return NULL;
}

bool patches_confuse(TargetAddress place) {
  for (const Module *module = agent.modules; module; module = module->next) {
    if (!find_hop(module, place)) continue;
    EACH(RawPoint, point, module, RAW_PART_POINTS)
    if (module->bias + point->address == place && point->is_door) return true;
  }
  return false;
}

TargetAddress patches_move_out(TargetAddress place) {
  for (const Module *module = agent.modules; module; module = module->next) {
    const RawPatch *hop = find_hop(module, place);
    if (hop) return module->bias + hop->address;
    if (!is_in_stubs(module, place)) continue;
    uint64_t at = place - (uintptr_t)module->stubs;
    EACH(RawPoint, point, module, RAW_PART_POINTS)
    if (point->probes_at == at || point->copy_at == at) return module->bias + point->address;
  }
  return place;
}

bool patches_hold(TargetAddress place) {
  for (const Module *module = agent.modules; module; module = module->next) {
    const RawPatch *before = patches_find(module, place - 1);  // its signal may be on the way
    if (module->is_patched || is_in_stubs(module, place) || (before && before->kind == RAW_PATCH_TRAP)) return true;
  }
  return place - (uintptr_t)&agent_image < agent_image.code_size;
}
