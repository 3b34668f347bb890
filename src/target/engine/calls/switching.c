// Keeps the table of suspended stacks.
#include "engine/calls/switching.h"

#include "base/memory.h"
#include "engine/cache/cache.h"

enum { MAX_SUSPENDED = 1 << 20, KEY_CLASSES = 1021 };

static Map suspended;
static uint32_t keys_in_class[KEY_CLASSES];  // read without the lock, which most loads of rsp then need not take

static uint32_t *class_of(TargetAddress key) { return &keys_in_class[key / WORD % KEY_CLASSES]; }

bool frame_is_in_function(Thread *thread, const ShadowStack *stack, size_t depth, TargetAddress code) {
  struct KnownFunction *known = &path_state(thread)->functions[(code ^ code >> 8) % KNOWN_FUNCTIONS];
  if (known->code != code) {
    callout_lock(thread);
    *known = (struct KnownFunction){code, spot_of(spots_callee(code))->function};
    callout_unlock(thread);
  }
  return tree_find_in_frame(stack->tree, stack->frames[depth].node, known->function);
}

bool frame_could_return_to(Thread *thread, const ShadowStack *stack, size_t depth, TargetAddress address) {
  return spots_is_in_module(address) && !spots_is_entry(address) &&
         frame_is_in_function(thread, stack, depth - 1, address);
}

static void wait_under(ShadowStack *stack, size_t which, TargetAddress key) {
  ShadowStack *abandoned = map_get_pointer(&suspended, key);
  if (abandoned == stack || (!abandoned && suspended.count >= MAX_SUSPENDED)) return;
  if (abandoned) abandoned->keys[abandoned->keys[0] != key] = 0;
  if (abandoned && !abandoned->keys[0] && !abandoned->keys[1]) stack_free(abandoned);
  *class_of(key) += !abandoned;
  map_put(&suspended, stack->keys[which] = key, (uint64_t)stack);
}

static void suspend(ShadowStack *stack, TargetAddress resumption) {
  wait_under(stack, 0, resumption ? resumption : stack->frames[stack->depth].rsp + WORD);
  if (host_of(stack, stack->depth) > BOTTOM && !stack->host.is_taken) wait_under(stack, 1, stack->host.rsp + WORD);
  if (!stack->keys[0] && !stack->keys[1]) stack_free(stack);
}

static void switch_to(Thread *thread, ShadowStack *next, TargetAddress resumption) {
  PathState *state = path_state(thread);
  ShadowStack *left = state->stack;
  left->depth = depth_of(state);
  for (size_t i = 0; i < watcher_count; i++)
    if (watchers[i]->switched) watchers[i]->switched(thread, &left->kept[i], &next->kept[i]);
  suspend(left, resumption);
  stack_bring(thread, next);
  stack_forget_landings(next, next->depth);
  state->stack = next;
  set_top(state, next->depth);
}

bool switching_resume(Thread *thread, TargetAddress rsp, TargetAddress code, TargetAddress resumption) {
  if (!__atomic_load_n(class_of(rsp), __ATOMIC_RELAXED)) return false;
  callout_lock(thread);
  ShadowStack *next = map_get_pointer(&suspended, rsp);
  // A host is often left for good, and then its memory and that of its callees is used again.
  if (next && next->keys[1] && !code) next = NULL;
  if (next && next->keys[1] == rsp && !frame_could_return_to(thread, next, next->host.depth, code)) next = NULL;
  for (size_t i = 0; next && i < COUNT_OF(next->keys); i++) {
    if (!next->keys[i]) continue;
    map_remove(&suspended, next->keys[i]);
    --*class_of(next->keys[i]);
    next->keys[i] = 0;
  }
  if (next) switch_to(thread, next, resumption);
  callout_unlock(thread);
  return next;
}

// A host may return in this thread while its callees still run in another. Returns a copy of its callers, or NULL.
static ShadowStack *take_from_host(Thread *thread, TargetAddress rsp, TargetAddress code) {
  EACH_THREAD(other) {
    ShadowStack *from = path_state(other)->stack;
    if (!from || other == thread || from->host.is_taken || from->host.rsp + WORD != rsp) continue;
    size_t host = host_of(from, from->capacity - 1);
    if (host <= BOTTOM || !frame_could_return_to(thread, from, host, code)) continue;
    ShadowStack *stack = stack_new(from->tree, from->frames[0].node);
    stack->frames = memory_resize(stack->frames, stack->capacity = from->capacity, sizeof(Frame));
    for (size_t depth = BOTTOM; depth < host; depth++)
      stack->frames[depth] = (Frame){cache.return_unpaired, from->frames[depth].rsp, .node = from->frames[depth].node};
    stack->depth = host - 1;
    stack->lacks_callers = from->lacks_callers;
    from->host.is_taken = true;
    return stack;
  }
  return NULL;
}

bool switching_take_over(Thread *thread, TargetAddress rsp, TargetAddress code) {
  callout_lock(thread);
  ShadowStack *taken = take_from_host(thread, rsp, code);
  if (taken) switch_to(thread, taken, 0);
  callout_unlock(thread);
  return taken;
}

void switching_begin_stack(Thread *thread, TargetAddress code) {
  PathState *state = path_state(thread);
  callout_lock(thread);
  switch_to(thread, stack_new(state->tree, state->start), 0);
  shadow_enter(thread, RAW_SITE_STACK, spots_callee(code));
  state->stack->lacks_callers = spots_is_in_module(code) && !spots_is_entry(code);
  state->site = RAW_SITE_NONE;
  callout_unlock(thread);
}

void switching_move_suspended(Thread *thread, const Tree *from, Tree *to, Map *known) {
  for (size_t i = 0; i < suspended.capacity; i++) {
    ShadowStack *stack = (ShadowStack *)(uintptr_t)suspended.slots[i].value;
    if (stack && stack->tree == from) stack_move(thread, stack, to, 0, known);
  }
}
