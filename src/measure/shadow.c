// Matches frames to the stack pointer, and switches between shadow stacks.
//
// A stack that is left waits in a table, under the rsp with which its top call would return. Any thread may resume it.
#include "measure/shadow.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/vector.h"
#include "engine/cache/cache.h"
#include "engine/callout.h"
#include "engine/process.h"
#include "engine/reuse/kept.h"
#include "measure/paths.h"

static_assert(sizeof(PathState) <= MEASURE_WORDS * sizeof(uint64_t), "PathState must fit in the thread");

enum { FIRST_FRAMES = 32, NOTABLE_DEPTH = 1 << 17, MAX_SUSPENDED = 1 << 20, WORD = 8 };
enum { FRAME_REACH = 8 << 10 };  // below a return address, for rsp to count as in the same frame

// A signal handler's frame, and what it interrupted.
typedef struct {
  size_t depth;
  TargetAddress interrupted_rsp;
  Site site;
  bool stack_loaded;
} Handler;

// frames[0] only takes the read of a return past the bottom. frames[1] is the bottom, which no return pops.
struct ShadowStack {
  Frame *frames;
  size_t capacity;
  size_t depth;  // the top's index, while it is suspended
  Tree *tree;
  uint32_t landings_from;  // the number of flushes before they were made
  VECTOR(Handler) handlers;
  void *observed;
};

enum { BOTTOM = 1 };
typedef enum { BY_CALL, BY_RETURN, BY_JUMP } Transfer;

static Map suspended;
KEPT static CacheAddress watched_landing;
KEPT static uint32_t flushes;

void shadow_cache_flushed(CacheAddress landing) {
  assert(!watched_landing || landing == watched_landing);
  watched_landing = landing;
  flushes++;
}

static size_t depth_of(const PathState *state) { return (size_t)(state->top - state->stack->frames); }

static void set_top(PathState *state, size_t depth) {
  state->top = state->stack->frames + depth;
  state->limit = state->stack->frames + state->stack->capacity;
  state->tree->nodes->key = state->top->node;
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

static bool is_watched(const Frame *frame) { return frame->landing == watched_landing; }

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

// Returns whether rsp had been loaded.
static bool drop_decoy(PathState *state) {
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

static void pop_to(Thread *thread, size_t depth) {
  PathState *state = path_state(thread);
  ShadowStack *stack = state->stack;
  shadow_charge(thread);
  for (size_t popped = depth_of(state); path_observer && popped > depth; popped--)
    if (is_watched(&stack->frames[popped])) path_observer->left(thread, popped);
  while (stack->handlers.count && stack->handlers.items[stack->handlers.count - 1].depth > depth)
    stack->handlers.count--;
  set_top(state, depth);
}

static ShadowStack *new_stack(Tree *tree, NodeOffset node) {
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

static void free_stack(ShadowStack *stack) {
  if (stack->observed) path_observer->dropped(stack->observed);
  tree_release(stack->tree);
  VECTOR_FREE(&stack->handlers);
  free(stack->frames);
  free(stack);
}

static void forget_landings(ShadowStack *stack, size_t depth) {
  if (stack->landings_from == flushes) return;
  for (Frame *frame = stack->frames + BOTTOM; frame <= stack->frames + depth; frame++)
    if (!is_watched(frame)) frame->landing = cache.return_unpaired;
  stack->landings_from = flushes;
}

void shadow_forget_landings(Thread *thread) {
  PathState *state = path_state(thread);
  if (!state->stack) return;
  forget_landings(state->stack, (size_t)((state->real_top ? state->real_top : state->top) - state->stack->frames));
  state->decoy[1].landing = cache.return_unpaired;
}

static void move_to_tree(Thread *thread, ShadowStack *stack, NodeOffset start) {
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

static TargetAddress resumption_of(const ShadowStack *stack) { return stack->frames[stack->depth].rsp + WORD; }

static void switch_to(Thread *thread, ShadowStack *next, TargetAddress resumption) {
  PathState *state = path_state(thread);
  ShadowStack *left = state->stack;
  shadow_charge(thread);
  left->depth = depth_of(state);
  if (path_observer) path_observer->switched(thread, &left->observed, &next->observed);
  if (!resumption) resumption = resumption_of(left);
  ShadowStack *abandoned = map_get_pointer(&suspended, resumption);
  if (abandoned) free_stack(abandoned);
  if (abandoned || suspended.count < MAX_SUSPENDED)
    map_put(&suspended, resumption, (uint64_t)left);
  else
    free_stack(left);
  move_to_tree(thread, next, state->start);
  forget_landings(next, next->depth);
  state->stack = next;
  set_top(state, next->depth);
}

static bool resume(Thread *thread, TargetAddress rsp, TargetAddress resumption) {
  if (!suspended.count) return false;
  callout_lock(thread);
  ShadowStack *next = map_get_pointer(&suspended, rsp);
  if (next) {
    map_remove(&suspended, rsp);
    switch_to(thread, next, resumption);
  }
  callout_unlock(thread);
  return next;
}

static void begin_stack(Thread *thread, TargetAddress code, TargetAddress resumption) {
  PathState *state = path_state(thread);
  callout_lock(thread);
  switch_to(thread, new_stack(state->tree, state->start), resumption);
  paths_enter(thread, SITE_STACK, edges_callee_at(code));
  state->site = NO_SITE;
  callout_unlock(thread);
}

// The depth of the call that returns with this rsp, or else 0. `within` gets that of the frame around rsp, or 0.
static size_t search(const PathState *state, TargetAddress rsp, size_t *within) {
  const ShadowStack *stack = state->stack;
  size_t handlers = stack->handlers.count;
  *within = 0;
  for (size_t depth = depth_of(state); depth > BOTTOM; depth--) {
    const Frame *frame = &stack->frames[depth];
    if (frame->rsp + WORD == rsp) return depth;
    bool is_handler = handlers && stack->handlers.items[handlers - 1].depth == depth;
    TargetAddress low = is_handler ? stack->handlers.items[--handlers].interrupted_rsp - 1 : frame->rsp;
    TargetAddress high = depth - 1 == BOTTOM ? low + FRAME_REACH : frame[-1].rsp;
    if (rsp > low && rsp <= high) *within = depth - 1;
    if (*within || (!handlers && !is_handler && rsp <= low)) break;
  }
  return 0;
}

static bool is_in_running_function(Thread *thread, TargetAddress code) {
  PathState *state = path_state(thread);
  callout_lock(thread);
  CalleeId running = key_callee(tree_node(state->tree, state->top->node)->key);
  CalleeId function = edges_callee(edges_callee_at(code))->function;
  bool same = state->top->node && running && edges_callee(running)->function == function;
  callout_unlock(thread);
  return same;
}

// Finds the frame that runs on at `code` with this rsp.
static void match(Thread *thread, TargetAddress rsp, TargetAddress code, Transfer transfer, bool stack_loaded) {
  PathState *state = path_state(thread);
  bool may_switch = stack_loaded || depth_of(state) == BOTTOM;
  if (may_switch) {
    // A stack's first function was not called, so no frame is popped when it returns.
    if (!stack_loaded && transfer == BY_RETURN && is_watched(state->top)) path_observer->left(thread, BOTTOM);
    if (state->top->rsp + WORD != rsp) resume(thread, rsp, 0);
  }
  size_t within, returning = search(state, rsp, &within);
  if (returning) {
    const ShadowStack *stack = state->stack;
    bool is_handler = stack->handlers.count && stack->handlers.items[stack->handlers.count - 1].depth == returning;
    if (transfer == BY_RETURN && stack->frames[returning].tells_return) call_interceptor->returned(thread, rsp - WORD);
    pop_to(thread, is_handler ? returning : returning - 1);       // sigreturn pops a handler's frame
  } else if (within && (!stack_loaded || transfer == BY_JUMP)) {  // a new stack may lie within a frame
    pop_to(thread, within);
  } else if (stack_loaded && transfer != BY_CALL && state->top->rsp - rsp > FRAME_REACH) {
    if (transfer == BY_JUMP && is_in_running_function(thread, code))
      shadow_stack_loaded(thread, 0);  // as after a direct jump, the next call or return decides
    else
      begin_stack(thread, code, 0);
  }
}

void shadow_return_missed(Thread *thread, uint32_t unused) {
  (void)unused;
  PathState *state = path_state(thread);
  state->top++;
  state->site = NO_SITE;
  state->tree->nodes->key = state->top->node;
  const uint64_t *registers = thread->registers.general;
  match(thread, registers[RSP], registers[RSI], BY_RETURN, drop_decoy(state));
}

void shadow_jumped(Thread *thread, uint32_t unused) {
  (void)unused;
  const uint64_t *registers = thread->registers.general;
  PathState *state = path_state(thread);
  drop_decoy(state);
  if (state->top->rsp != registers[RSP])
    match(thread, registers[RSP], registers[RSI], BY_JUMP, true);  // else a tail call
}

static void grow(Thread *thread) {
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

void shadow_make_room(Thread *thread, uint32_t unused) {
  (void)unused;
  PathState *state = path_state(thread);
  TargetAddress rsp = thread->registers.general[RSP];
  if (drop_decoy(state)) match(thread, rsp + WORD, 0, BY_CALL, true);
  // Calls that were left with no return and no load of rsp lie at or just below this one's place.
  size_t depth = depth_of(state);
  while (depth > BOTTOM && rsp - state->stack->frames[depth].rsp < FRAME_REACH && !state->stack->handlers.count)
    depth--;
  if (state->top + 1 >= state->limit) pop_to(thread, depth);
  if (state->top + 1 >= state->limit) grow(thread);
}

void shadow_enter_handler(Thread *thread, TargetAddress interrupted_rsp) {
  PathState *state = path_state(thread);
  bool stack_loaded = drop_decoy(state);
  if (state->top + 1 >= state->limit) grow(thread);
  shadow_charge(thread);
  state->top[1] = (Frame){cache.return_unpaired, thread->registers.general[RSP], .node = state->top->node};
  state->top++;
  VECTOR_PUSH(&state->stack->handlers, (Handler){depth_of(state), interrupted_rsp, state->site, stack_loaded});
  paths_enter(thread, SITE_SIGNAL, edges_callee_at(thread->registers.rip));
}

void shadow_leave_handler(Thread *thread, TargetAddress frame) {
  PathState *state = path_state(thread);
  drop_decoy(state);
  ShadowStack *stack = state->stack;
  size_t index = stack->handlers.count;
  while (index && stack->frames[stack->handlers.items[index - 1].depth].rsp != frame) index--;
  Handler handler = index ? stack->handlers.items[index - 1] : (Handler){0};
  if (index) pop_to(thread, handler.depth - 1);
  state->site = handler.site;
  TargetAddress rsp = thread->registers.general[RSP];
  // A handler that changes rsp has unwound the stack, or switched to another.
  if (rsp - handler.interrupted_rsp + FRAME_REACH > 2 * FRAME_REACH && resume(thread, rsp, handler.interrupted_rsp))
    return;
  if (rsp > handler.interrupted_rsp) match(thread, rsp, thread->registers.rip, BY_JUMP, false);
  if (handler.stack_loaded) shadow_stack_loaded(thread, 0);
}

void shadow_start(Thread *thread) {
  PathState *state = path_state(thread);
  state->tree = tree_new(thread);
  state->stack = new_stack(state->tree, 0);
  set_top(state, BOTTOM);
  paths_enter(thread, SITE_START, edges_callee_at(thread->registers.rip));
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
  move_to_tree(thread, stack, state->start);
  set_top(state, stack->depth);
  if (stack_loaded) shadow_stack_loaded(thread, 0);
}

void shadow_change_region(Thread *thread, bool at_entry) {
  PathState *state = path_state(thread);
  bool stack_loaded = drop_decoy(state);
  ShadowStack *stack = state->stack;
  shadow_charge(thread);
  RawNode *before = tree_node(state->tree, state->top->node);
  stack->depth = depth_of(state);
  state->start = tree_start_of_region(thread, state->tree, state->start);
  move_to_tree(thread, stack, state->start);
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
  free_stack(state->stack);
  tree_leave(state->tree);
  state->stack = NULL;
}

void shadow_end(Thread *thread) {
  if (path_state(thread)->stack) shadow_charge(thread);
  shadow_abandon(thread);
}
