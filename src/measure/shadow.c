// Matches frames to the stack pointer, and switches between shadow stacks.
//
// A stack that is left waits in a table, under the rsp with which its top call would return. Any thread may resume it.
//
// A function that loads rsp and then calls is a host: its callees may be on a borrowed stack, as Go's scheduler is.
// They go on in the host's shadow stack, which then also waits under the rsp with which the host would return.
#include "measure/shadow.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/vector.h"
#include "engine/cache/cache.h"
#include "engine/callout.h"
#include "engine/linux/user_memory.h"
#include "engine/process.h"
#include "engine/reuse/kept.h"
#include "engine/translate/transfers.h"
#include "measure/paths.h"

static_assert(sizeof(PathState) <= MEASURE_WORDS * sizeof(uint64_t), "PathState must fit in the thread");

enum { FIRST_FRAMES = 32, NOTABLE_DEPTH = 1 << 17, MAX_SUSPENDED = 1 << 20, WORD = 8 };
enum { FRAME_REACH = 8 << 10 };  // below a return address, for rsp to count as in the same frame
enum { COMPARED_FRAMES = 16 };   // to tell that a stack has moved

// A signal handler's frame, and what it interrupted.
typedef struct {
  size_t depth;
  TargetAddress interrupted_rsp;
  Site site;
  bool stack_loaded;
} Handler;

typedef struct {
  size_t depth;
  TargetAddress rsp, callee_rsp;
  bool is_taken;  // its callers go on in another thread
} Host;

// frames[0] only takes the read of a return past the bottom. frames[1] is the bottom, which no return pops.
struct ShadowStack {
  Frame *frames;
  size_t capacity;
  size_t depth;  // the top's index, while it is suspended
  Tree *tree;
  uint32_t landings_from;  // the number of flushes before they were made
  VECTOR(Handler) handlers;
  void *observed;
  Host host;              // the outermost, if those frames are still there
  TargetAddress keys[2];  // in the table; 0 for none
  bool lacks_callers;     // it began in the middle of a function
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

// Whether the code is in the frame's function, or in one that jumped to that, as a function does to its cold part.
static bool is_in_function_at(Thread *thread, const ShadowStack *stack, size_t depth, TargetAddress code) {
  const Tree *tree = stack->tree;
  callout_lock(thread);
  CalleeId function = edges_callee(edges_callee_at(code))->function;
  bool same = false;
  for (const RawNode *node = tree_node(tree, stack->frames[depth].node); node != tree->nodes;
       node = &tree->nodes[node->parent]) {
    same = key_callee(node->key) && edges_callee(key_callee(node->key))->function == function;
    if (same || !key_callee(node->key)) break;
    RawEdgeKind kind = edges_kind(node->key);
    if (kind != RAW_EDGE_JUMP && kind != RAW_EDGE_TAIL_CALL) break;
  }
  callout_unlock(thread);
  return same;
}

// Whether the call at this depth could return to the address. Needs the lock.
static bool could_return_to(Thread *thread, const ShadowStack *stack, size_t depth, TargetAddress address) {
  return edges_is_in_module(address) && !edges_is_entry(address) &&
         is_in_function_at(thread, stack, depth - 1, address);
}

// The depth of the host among the frames up to `depth`, or 0.
static size_t host_of(const ShadowStack *stack, size_t depth) {
  const Frame *host = &stack->frames[stack->host.depth];
  bool is_there = stack->host.depth < depth && host->rsp == stack->host.rsp && host[1].rsp == stack->host.callee_rsp;
  return is_there ? stack->host.depth : 0;
}

static void wait_under(ShadowStack *stack, size_t which, TargetAddress key) {
  ShadowStack *abandoned = map_get_pointer(&suspended, key);
  if (abandoned == stack || (!abandoned && suspended.count >= MAX_SUSPENDED)) return;
  if (abandoned) abandoned->keys[abandoned->keys[0] != key] = 0;
  if (abandoned && !abandoned->keys[0] && !abandoned->keys[1]) free_stack(abandoned);
  map_put(&suspended, stack->keys[which] = key, (uint64_t)stack);
}

static void suspend(ShadowStack *stack, TargetAddress resumption) {
  wait_under(stack, 0, resumption ? resumption : stack->frames[stack->depth].rsp + WORD);
  if (host_of(stack, stack->depth) > BOTTOM && !stack->host.is_taken) wait_under(stack, 1, stack->host.rsp + WORD);
  if (!stack->keys[0] && !stack->keys[1]) free_stack(stack);
}

static void switch_to(Thread *thread, ShadowStack *next, TargetAddress resumption) {
  PathState *state = path_state(thread);
  ShadowStack *left = state->stack;
  shadow_charge(thread);
  left->depth = depth_of(state);
  if (path_observer) path_observer->switched(thread, &left->observed, &next->observed);
  suspend(left, resumption);
  move_to_tree(thread, next, state->start);
  forget_landings(next, next->depth);
  state->stack = next;
  set_top(state, next->depth);
}

// `code` is where the thread goes on, or 0 for a call.
static bool resume(Thread *thread, TargetAddress rsp, TargetAddress code, TargetAddress resumption) {
  if (!suspended.count) return false;
  callout_lock(thread);
  ShadowStack *next = map_get_pointer(&suspended, rsp);
  // A host is often left for good, and then its memory and that of its callees is used again.
  if (next && next->keys[1] && !code) next = NULL;
  if (next && next->keys[1] == rsp && !could_return_to(thread, next, next->host.depth, code)) next = NULL;
  for (size_t i = 0; next && i < COUNT_OF(next->keys); i++) {
    if (next->keys[i]) map_remove(&suspended, next->keys[i]);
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
    if (host <= BOTTOM || !could_return_to(thread, from, host, code)) continue;
    ShadowStack *stack = new_stack(from->tree, from->frames[0].node);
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

static bool take_over(Thread *thread, TargetAddress rsp, TargetAddress code) {
  callout_lock(thread);
  ShadowStack *taken = take_from_host(thread, rsp, code);
  if (taken) switch_to(thread, taken, 0);
  callout_unlock(thread);
  return taken;
}

static void begin_stack(Thread *thread, TargetAddress code) {
  PathState *state = path_state(thread);
  callout_lock(thread);
  switch_to(thread, new_stack(state->tree, state->start), 0);
  paths_enter(thread, SITE_STACK, edges_callee_at(code));
  state->stack->lacks_callers = edges_is_in_module(code) && !edges_is_entry(code);
  state->site = NO_SITE;
  callout_unlock(thread);
}

// After a return to a caller that was never seen, which becomes the stack's first function.
static void begin_again(Thread *thread, TargetAddress code) {
  PathState *state = path_state(thread);
  callout_lock(thread);
  shadow_charge(thread);
  state->top->node = state->start;
  shadow_descend(thread, SITE_STACK, edges_callee_at(code));
  callout_unlock(thread);
}

// The depth of the call that returns with this rsp, or else 0. `within` gets that of the frame around rsp, or 0.
static size_t search(const PathState *state, TargetAddress rsp, size_t *within) {
  const ShadowStack *stack = state->stack;
  size_t handlers = stack->handlers.count, host = host_of(stack, depth_of(state));
  *within = 0;
  for (size_t depth = depth_of(state); depth > BOTTOM; depth--) {
    const Frame *frame = &stack->frames[depth];
    if (frame->rsp + WORD == rsp) return depth;
    bool is_handler = handlers && stack->handlers.items[handlers - 1].depth == depth;
    TargetAddress low = is_handler ? stack->handlers.items[--handlers].interrupted_rsp - 1 : frame->rsp;
    TargetAddress high = depth - 1 == BOTTOM ? low + FRAME_REACH : frame[-1].rsp;
    if (rsp > low && rsp <= high) *within = depth - 1;
    if (host && depth > host && (depth == host + 1 || !*within)) continue;  // the host may be anywhere
    if (*within || (!handlers && !is_handler && rsp <= low)) break;
  }
  return 0;
}

// Whether the host returns, to `code`, on a copy of its stack. If so, its callers move there. The original is no guide,
// since another thread may be using that memory again.
static bool follow_copy(Thread *thread, size_t host, TargetAddress rsp, TargetAddress code) {
  ShadowStack *stack = path_state(thread)->stack;
  uint64_t distance = rsp - WORD - stack->frames[host].rsp;
  callout_lock(thread);
  bool is_copy = host > BOTTOM && !stack->host.is_taken && could_return_to(thread, stack, host, code);
  for (size_t depth = host - 1; is_copy && depth > BOTTOM && host - depth <= COMPARED_FRAMES; depth--)
    is_copy =
        user_read(&code, stack->frames[depth].rsp + distance, WORD) && could_return_to(thread, stack, depth, code);
  callout_unlock(thread);
  if (!is_copy) return false;
  pop_to(thread, host - 1);
  for (size_t depth = host - 1; depth > BOTTOM; depth--) stack->frames[depth].rsp += distance;
  return true;
}

// Finds the frame that runs on at `code` with this rsp.
static void match(Thread *thread, TargetAddress rsp, TargetAddress code, Transfer transfer, bool stack_loaded) {
  PathState *state = path_state(thread);
  bool may_switch = stack_loaded || depth_of(state) == BOTTOM;
  if (may_switch) {
    // A stack's first function was not called, so no frame is popped when it returns.
    if (!stack_loaded && transfer == BY_RETURN && is_watched(state->top)) path_observer->left(thread, BOTTOM);
    bool resumed = state->top->rsp + WORD != rsp && resume(thread, rsp, code, 0);
    if (!resumed && !stack_loaded && transfer == BY_RETURN && state->stack->lacks_callers) begin_again(thread, code);
  }
  size_t within, returning = search(state, rsp, &within), host = host_of(state->stack, depth_of(state));
  // Other stacks may lie between a host and its callee, and just above the bottom.
  bool is_doubtful = host && !returning && transfer == BY_JUMP && (!within || within == host || within == BOTTOM);
  if (is_doubtful && (take_over(thread, rsp, code) || follow_copy(thread, host, rsp, code))) return;
  if (is_doubtful && within && !is_in_function_at(thread, state->stack, within, code)) within = 0;
  if (returning) {
    const ShadowStack *stack = state->stack;
    bool is_handler = stack->handlers.count && stack->handlers.items[stack->handlers.count - 1].depth == returning;
    if (call_interceptor && transfer == BY_RETURN && stack->frames[returning].tells_return)
      call_interceptor->returned(thread, rsp - WORD);
    pop_to(thread, is_handler ? returning : returning - 1);       // sigreturn pops a handler's frame
  } else if (within && (!stack_loaded || transfer == BY_JUMP)) {  // a new stack may lie within a frame
    pop_to(thread, within);
  } else if (stack_loaded && transfer != BY_CALL && state->top->rsp - rsp > FRAME_REACH) {
    if (transfer == BY_JUMP && is_in_function_at(thread, state->stack, depth_of(state), code))
      shadow_stack_loaded(thread, 0);  // as after a direct jump, the next call or return decides
    else if (transfer != BY_JUMP || !take_over(thread, rsp, code))
      begin_stack(thread, code);
  }
}

// A return whose address was replaced, as in a retpoline, is a jump. It goes by the site of the call that it undoes.
static Site site_of_diversion(const PathState *state, TargetAddress rsp) {
  const Frame *top = state->top;
  if (state->real_top || top->rsp + WORD != rsp || is_watched(top) || top->landing == cache.return_unpaired)
    return NO_SITE;
  Site site = (Site)tree_node(state->tree, top->node)->key;
  return site > SITE_STACK ? site : NO_SITE;
}

void shadow_return_missed(Thread *thread, uint32_t unused) {
  (void)unused;
  PathState *state = path_state(thread);
  state->top++;
  state->site = site_of_diversion(state, thread->registers.general[RSP]);
  state->tree->nodes->key = state->top->node;
  const uint64_t *registers = thread->registers.general;
  match(thread, registers[RSP], registers[TARGET], BY_RETURN, drop_decoy(state));
}

void shadow_jumped(Thread *thread, uint32_t unused) {
  (void)unused;
  const uint64_t *registers = thread->registers.general;
  PathState *state = path_state(thread);
  drop_decoy(state);
  if (state->top->rsp != registers[RSP])
    match(thread, registers[RSP], registers[TARGET], BY_JUMP, true);  // else a tail call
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
  if (drop_decoy(state)) {
    match(thread, rsp + WORD, 0, BY_CALL, true);
    if (!host_of(state->stack, depth_of(state)))
      state->stack->host = (Host){depth_of(state), state->top->rsp, rsp, false};
  }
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
  if (rsp - handler.interrupted_rsp + FRAME_REACH > 2 * FRAME_REACH &&
      resume(thread, rsp, thread->registers.rip, handler.interrupted_rsp))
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
