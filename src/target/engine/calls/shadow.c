// Makes, grows and frees shadow stacks, and keeps the running node in step with the top frame.
#include "engine/calls/shadow.h"

#include <assert.h>
#include <stdlib.h>

#include "base/memory.h"
#include "engine/cache/cache.h"
#include "engine/process.h"
#include "engine/reuse/kept.h"

static_assert(sizeof(PathState) <= CALL_WORDS * sizeof(uint64_t), "PathState must fit in the thread");

enum { FIRST_FRAMES = 32, NOTABLE_DEPTH = 1 << 17 };

KEPT static CacheAddress watched_landing;
KEPT static uint32_t flushes;

void shadow_cache_flushed(CacheAddress landing) {
  assert(!watched_landing || landing == watched_landing);
  watched_landing = landing;
  flushes++;
}

void shadow_descend(Thread *thread, SpotId site, SpotId callee) {
  PathState *state = path_state(thread);
  set_running(state, tree_descend(thread, state->tree, state->top->node, site, callee));
}

void shadow_enter(Thread *thread, SpotId site, SpotId callee) {
  shadow_descend(thread, site, callee);
  watchers_tell_entry(thread, spot_of(callee)->watches);
}

bool frame_is_watched(const Frame *frame) { return frame->landing == watched_landing; }

static Frame *real_top(const PathState *state) { return state->real_top ? state->real_top : state->top; }

size_t shadow_depth(Thread *thread) {
  return (size_t)(real_top(path_state(thread)) - path_state(thread)->stack->frames);
}

uint32_t shadow_node_at(Thread *thread, size_t depth) {
  const ShadowStack *stack = path_state(thread)->stack;
  return depth <= stack->depth ? tree_number(stack->tree, stack->frames[depth].node) : 0;
}

size_t shadow_watch(Thread *thread) {
  real_top(path_state(thread))->landing = watched_landing;
  return shadow_depth(thread);
}

size_t shadow_mark(Thread *thread, bool tells_return) {
  Frame *top = real_top(path_state(thread));
  top->tells_return |= tells_return;
  top->is_marked = true;
  return shadow_depth(thread);
}

bool shadow_is_marked(Thread *thread, size_t depth, TargetAddress rsp) {
  const Frame *frames = path_state(thread)->stack->frames;
  return depth <= shadow_depth(thread) && frames[depth].is_marked && frames[depth].rsp == rsp;
}

size_t shadow_handler_depth(Thread *thread) {
  const ShadowStack *stack = path_state(thread)->stack;
  return stack->handlers.count ? stack->handlers.items[stack->handlers.count - 1].depth : 0;
}

bool shadow_drop_decoy(PathState *state) {
  if (!state->real_top) return false;
  state->real_top->node = state->top->node;
  set_top(state, (size_t)(state->real_top - state->stack->frames));
  state->real_top = NULL;
  return true;
}

void shadow_stack_loaded(Thread *thread, uint32_t unused) {
  (void)unused;
  PathState *state = path_state(thread);
  if (state->real_top) return;
  state->real_top = state->top;
  state->decoy[0] = state->decoy[1] = (Frame){.node = state->top->node, .slots = state->top->slots};
  state->decoy[1].landing = cache.return_unpaired;
  state->top = &state->decoy[1];
  state->limit = NULL;
}

void shadow_pop_to(Thread *thread, size_t depth) {
  PathState *state = path_state(thread);
  ShadowStack *stack = state->stack;
  for (size_t popped = depth_of(state); watchers_await_leaving && popped > depth; popped--)
    if (frame_is_watched(&stack->frames[popped])) WATCHERS_TELL(left, thread, popped);
  while (stack->handlers.count && stack->handlers.items[stack->handlers.count - 1].depth > depth)
    stack->handlers.count--;
  set_top(state, depth);
}

void shadow_grow(Thread *thread) {
  static bool warned;
  PathState *state = path_state(thread);
  ShadowStack *stack = state->stack;
  size_t depth = depth_of(state);
  callout_lock(thread);
  if (depth >= NOTABLE_DEPTH && !warned) {
    process_warn(thread->process, RAW_GAP_NONE, "calls nest over %d deep; recursion is folded in the paths",
                 NOTABLE_DEPTH);
    warned = true;
  }
  stack->frames = memory_resize(stack->frames, stack->capacity *= 2, sizeof(Frame));
  set_top(state, depth);
  callout_unlock(thread);
}

ShadowStack *stack_new(Tree *tree, NodeOffset node) {
  ShadowStack *stack = memory_zeroed(1, sizeof *stack);
  stack->frames = memory_zeroed(stack->capacity = FIRST_FRAMES, sizeof(Frame));
  stack->frames[0].node = stack->frames[BOTTOM].node = node;
  stack->frames[BOTTOM].landing = cache.return_unpaired;
  stack->frames[BOTTOM].rsp = UINT64_MAX;
  stack->depth = BOTTOM;
  stack->tree = tree;
  stack->landings_from = flushes;
  tree->references++;
  return stack;
}

void stack_free(ShadowStack *stack) {
  for (size_t i = 0; i < watcher_count; i++)
    if (stack->kept[i]) watchers[i]->dropped(stack->kept[i]);
  tree_release(stack->tree);
  VECTOR_FREE(&stack->handlers);
  free(stack->frames);
  free(stack);
}

void stack_forget_landings(ShadowStack *stack, size_t depth) {
  if (stack->landings_from == flushes) return;
  for (Frame *frame = stack->frames + BOTTOM; frame <= stack->frames + depth; frame++)
    if (!frame_is_watched(frame)) frame->landing = cache.return_unpaired;
  stack->landings_from = flushes;
}

void shadow_forget_landings(Thread *thread) {
  PathState *state = path_state(thread);
  if (!state->stack) return;
  stack_forget_landings(state->stack, shadow_depth(thread));
  state->decoy[1].landing = cache.return_unpaired;
}

void stack_move(Thread *thread, ShadowStack *stack, Tree *tree, NodeOffset start, Map *known) {
  for (Frame *frame = stack->frames; frame <= stack->frames + stack->depth; frame++)
    frame_set_node(frame, tree, tree_translate(thread, tree, start, stack->tree, frame->node, known));
  tree->references++;
  tree_release(stack->tree);
  stack->tree = tree;
}

void stack_bring(Thread *thread, ShadowStack *stack) {
  const PathState *state = path_state(thread);
  if (stack->tree == state->tree && stack->frames[0].node == state->start) return;
  Map known = {0};
  stack_move(thread, stack, state->tree, state->start, &known);
  map_free(&known);
}
