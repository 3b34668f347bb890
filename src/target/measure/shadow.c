// Makes, grows and frees shadow stacks, and keeps the running node in step with the top frame.
#include "measure/shadow.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "engine/cache/cache.h"
#include "engine/callout.h"
#include "engine/process.h"
#include "engine/reuse/kept.h"
#include "measure/observers.h"
#include "measure/shadow/stack.h"

static_assert(sizeof(PathState) <= MEASURE_WORDS * sizeof(uint64_t), "PathState must fit in the thread");

enum { FIRST_FRAMES = 32, NOTABLE_DEPTH = 1 << 17 };

KEPT static CacheAddress watched_landing;
KEPT static uint32_t flushes;

void shadow_cache_flushed(CacheAddress landing) {
  assert(!watched_landing || landing == watched_landing);
  watched_landing = landing;
  flushes++;
}

void shadow_charge(Thread *thread) {
  PathState *state = path_state(thread);
  tree_node(state->tree, state->top->node)->instructions += thread->clock;
  thread->clock_taken += thread->clock;
  thread->clock = 0;
}

void shadow_descend(Thread *thread, Site site, CalleeId callee) {
  PathState *state = path_state(thread);
  state->top->node = tree_descend(thread, state->tree, state->top->node, edge_key(site, callee));
  state->tree->nodes->key = state->top->node;
}

bool frame_is_watched(const Frame *frame) { return frame->landing == watched_landing; }

static Frame *real_top(const PathState *state) { return state->real_top ? state->real_top : state->top; }

size_t shadow_depth(Thread *thread) {
  return (size_t)(real_top(path_state(thread)) - path_state(thread)->stack->frames);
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

bool stack_drop_decoy(PathState *state) {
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
  state->decoy[0].node = state->decoy[1].node = state->top->node;
  state->decoy[1].landing = cache.return_unpaired;
  state->top = &state->decoy[1];
  state->limit = NULL;
}

void stack_pop_to(Thread *thread, size_t depth) {
  PathState *state = path_state(thread);
  ShadowStack *stack = state->stack;
  shadow_charge(thread);
  for (size_t popped = depth_of(state); path_observer && popped > depth; popped--)
    if (frame_is_watched(&stack->frames[popped])) path_observer->left(thread, popped);
  while (stack->handlers.count && stack->handlers.items[stack->handlers.count - 1].depth > depth)
    stack->handlers.count--;
  set_top(state, depth);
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
  if (stack->observed) path_observer->dropped(stack->observed);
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
  stack_forget_landings(state->stack,
                        (size_t)((state->real_top ? state->real_top : state->top) - state->stack->frames));
  state->decoy[1].landing = cache.return_unpaired;
}

void stack_move_to_tree(Thread *thread, ShadowStack *stack, NodeOffset start) {
  Tree *tree = path_state(thread)->tree;
  if (stack->tree == tree && stack->frames[0].node == start) return;
  Map known = {0};
  for (Frame *frame = stack->frames; frame <= stack->frames + stack->depth; frame++)
    frame->node = tree_translate(thread, tree, start, stack->tree, frame->node, &known);
  map_free(&known);
  tree_release(stack->tree);
  stack->tree = tree;
  tree->references++;
}

void stack_grow(Thread *thread) {
  static bool warned;
  PathState *state = path_state(thread);
  ShadowStack *stack = state->stack;
  size_t depth = depth_of(state);
  callout_lock(thread);
  if (depth >= NOTABLE_DEPTH && !warned) {
    process_warn(thread->process, false, "calls nest over %d deep; recursion is folded in the paths", NOTABLE_DEPTH);
    warned = true;
  }
  stack->frames = memory_resize(stack->frames, stack->capacity *= 2, sizeof(Frame));
  set_top(state, depth);
  callout_unlock(thread);
}

void shadow_start(Thread *thread) {
  PathState *state = path_state(thread);
  state->tree = tree_new(thread);
  state->stack = stack_new(state->tree, 0);
  set_top(state, BOTTOM);
  shadow_enter(thread, SITE_START, edges_callee_at(thread->registers.rip));
  state->stack->frames[0].node = state->start = state->top->node;
}

void shadow_change_tree(Thread *thread) {
  PathState *state = path_state(thread);
  ShadowStack *stack = state->stack;
  bool stack_loaded = state->real_top;
  if (stack_loaded) state->real_top->node = state->top->node;  // not by drop_decoy: the tree may be another process's
  stack->depth = (size_t)((stack_loaded ? state->real_top : state->top) - stack->frames);
  state->real_top = NULL;
  tree_leave(state->tree);
  state->tree = tree_new(thread);
  Map known = {0};
  state->start = tree_translate(thread, state->tree, 0, stack->tree, state->start, &known);
  map_free(&known);
  stack_move_to_tree(thread, stack, state->start);
  set_top(state, stack->depth);
  if (stack_loaded) shadow_stack_loaded(thread, 0);
}

void shadow_change_region(Thread *thread, bool at_entry) {
  PathState *state = path_state(thread);
  bool stack_loaded = stack_drop_decoy(state);
  ShadowStack *stack = state->stack;
  shadow_charge(thread);
  RawNode *before = tree_node(state->tree, state->top->node);
  stack->depth = depth_of(state);
  state->start = tree_start_of_region(thread, state->tree, state->start);
  stack_move_to_tree(thread, stack, state->start);
  set_top(state, stack->depth);
  if (at_entry && before->calls) {
    before->calls--;
    tree_node(state->tree, state->top->node)->calls++;
  }
  if (stack_loaded) shadow_stack_loaded(thread, 0);
}

NodeOffset shadow_node_at(Thread *thread, size_t depth) {
  const ShadowStack *stack = path_state(thread)->stack;
  return depth <= stack->depth ? stack->frames[depth].node : 0;
}

void shadow_abandon(Thread *thread) {
  PathState *state = path_state(thread);
  if (!state->stack) return;
  stack_free(state->stack);
  tree_leave(state->tree);
  state->stack = NULL;
}

void shadow_end(Thread *thread) {
  if (path_state(thread)->stack) shadow_charge(thread);
  shadow_abandon(thread);
}

void shadow_enter(Thread *thread, Site site, CalleeId callee) {
  shadow_charge(thread);
  shadow_descend(thread, site, callee);
  void *watch = edges_callee(callee)->watch;
  if (watch) path_observer->entered(thread, watch, shadow_watch(thread));
}
