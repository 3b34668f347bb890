// Searches the running stack for the frame that fits, and turns to the suspended ones where none does.
#include "engine/calls/matching.h"

#include "engine/cache/cache.h"
#include "engine/calls/switching.h"
#include "engine/linux/user_memory.h"

enum { FRAME_REACH = 8 << 10 };     // below a return address, for rsp to count as in the same frame
enum { FEW_ARGUMENT_BYTES = 512 };  // less than any stack has
enum { COMPARED_FRAMES = 16 };      // to tell that a stack has moved

typedef enum { BY_CALL, BY_RETURN, BY_JUMP } Transfer;

// After a return to a caller that was never seen, which becomes the stack's first function.
static void begin_again(Thread *thread, TargetAddress code) {
  PathState *state = path_state(thread);
  callout_lock(thread);
  set_running(state, state->start);
  shadow_descend(thread, RAW_SITE_STACK, spots_callee(code));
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
  bool is_copy = host > BOTTOM && !stack->host.is_taken && frame_could_return_to(thread, stack, host, code);
  for (size_t depth = host - 1; is_copy && depth > BOTTOM && host - depth <= COMPARED_FRAMES; depth--)
    is_copy = user_read(&code, stack->frames[depth].rsp + distance, WORD) &&
              frame_could_return_to(thread, stack, depth, code);
  callout_unlock(thread);
  if (!is_copy) return false;
  shadow_pop_to(thread, host - 1);
  for (size_t depth = host - 1; depth > BOTTOM; depth--) stack->frames[depth].rsp += distance;
  return true;
}

// Whether a return that has loaded rsp only drops the arguments of the call at this depth, as those of JITs do.
static bool drops_arguments(const ShadowStack *stack, size_t depth, TargetAddress rsp, TargetAddress code) {
  NodeOffset node = stack->frames[depth].node;
  while (node && site_is_jump(tree_node(stack->tree, node)->site)) node = tree_parent(stack->tree, node);
  return rsp - stack->frames[depth].rsp <= FEW_ARGUMENT_BYTES ||
         (node && site_returns_to(tree_node(stack->tree, node)->site, code));
}

// Finds the frame that runs on at `code` with this rsp.
static void match(Thread *thread, TargetAddress rsp, TargetAddress code, Transfer transfer, bool stack_loaded) {
  PathState *state = path_state(thread);
  bool may_switch = stack_loaded || depth_of(state) == BOTTOM;
  if (may_switch) {
    // A stack's first function was not called, so no frame is popped when it returns.
    if (!stack_loaded && transfer == BY_RETURN && frame_is_watched(state->top)) WATCHERS_TELL(left, thread, BOTTOM);
    bool resumed = state->top->rsp + WORD != rsp && switching_resume(thread, rsp, code, 0);
    if (!resumed && !stack_loaded && transfer == BY_RETURN && state->stack->lacks_callers) begin_again(thread, code);
  }
  size_t within, returning = search(state, rsp, &within), host = host_of(state->stack, depth_of(state));
  // Other stacks may lie between a host and its callee, and just above the bottom.
  bool is_doubtful = host && !returning && transfer == BY_JUMP && (!within || within == host || within == BOTTOM);
  if (is_doubtful && (switching_take_over(thread, rsp, code) || follow_copy(thread, host, rsp, code))) return;
  if (is_doubtful && within && !frame_is_in_function(thread, state->stack, within, code)) within = 0;
  if (returning) {
    const ShadowStack *stack = state->stack;
    bool is_handler = stack->handlers.count && stack->handlers.items[stack->handlers.count - 1].depth == returning;
    if (transfer == BY_RETURN && stack->frames[returning].tells_return) WATCHERS_TELL(returned, thread, rsp - WORD);
    shadow_pop_to(thread, is_handler ? returning : returning - 1);  // sigreturn pops a handler's frame
  } else if (within && (!stack_loaded || transfer == BY_JUMP ||
                        (transfer == BY_RETURN && drops_arguments(state->stack, within + 1, rsp,
                                                                  code)))) {  // a new stack may lie within a frame
    shadow_pop_to(thread, within);
  } else if (stack_loaded && transfer != BY_CALL && state->top->rsp - rsp > FRAME_REACH) {
    if (transfer == BY_JUMP && frame_is_in_function(thread, state->stack, depth_of(state), code))
      shadow_stack_loaded(thread, 0);  // as after a direct jump, the next call or return decides
    else if (transfer != BY_JUMP || !switching_take_over(thread, rsp, code))
      switching_begin_stack(thread, code);
  }
}

// A return whose address was replaced, as in a retpoline, is a jump. It goes by the site of the call that it undoes.
static SpotId site_of_diversion(const PathState *state, TargetAddress rsp, TargetAddress code) {
  const Frame *top = state->top;
  if (state->real_top || top->rsp + WORD != rsp || frame_is_watched(top) || top->landing == cache.return_unpaired)
    return RAW_SITE_NONE;
  SpotId site = tree_node(state->tree, top->node)->site;
  return site_is_call(site) && !site_returns_to(site, code) ? site : RAW_SITE_NONE;
}

void matching_return_missed(Thread *thread, uint32_t unused) {
  (void)unused;
  PathState *state = path_state(thread);
  const uint64_t *registers = thread->registers.general;
  state->top++;
  state->site = site_of_diversion(state, registers[RSP], registers[TARGET]);
  set_running(state, state->top->node);
  match(thread, registers[RSP], registers[TARGET], BY_RETURN, shadow_drop_decoy(state));
}

void matching_jumped(Thread *thread, uint32_t unused) {
  (void)unused;
  const uint64_t *registers = thread->registers.general;
  PathState *state = path_state(thread);
  shadow_drop_decoy(state);
  if (state->top->rsp != registers[RSP])
    match(thread, registers[RSP], registers[TARGET], BY_JUMP, true);  // else a tail call
}

void matching_make_room(Thread *thread, uint32_t unused) {
  (void)unused;
  PathState *state = path_state(thread);
  TargetAddress rsp = thread->registers.general[RSP];
  if (shadow_drop_decoy(state)) {
    match(thread, rsp + WORD, 0, BY_CALL, true);
    if (!host_of(state->stack, depth_of(state)))
      state->stack->host = (Host){depth_of(state), state->top->rsp, rsp, false};
  }
  // Calls that were left with no return and no load of rsp lie at or just below this one's place.
  size_t depth = depth_of(state);
  while (depth > BOTTOM && rsp - state->stack->frames[depth].rsp < FRAME_REACH && !state->stack->handlers.count)
    depth--;
  if (state->top + 1 >= state->limit) shadow_pop_to(thread, depth);
  if (state->top + 1 >= state->limit) shadow_grow(thread);
}

void matching_enter_handler(Thread *thread, TargetAddress interrupted_rsp) {
  PathState *state = path_state(thread);
  bool stack_loaded = shadow_drop_decoy(state);
  if (state->top + 1 >= state->limit) shadow_grow(thread);
  state->top[1] = (Frame){cache.return_unpaired, thread->registers.general[RSP], .node = state->top->node};
  state->top++;
  VECTOR_PUSH(&state->stack->handlers, (Handler){depth_of(state), interrupted_rsp, state->site, stack_loaded});
  shadow_enter(thread, RAW_SITE_SIGNAL, spots_callee(thread->registers.rip));
}

void matching_leave_handler(Thread *thread, TargetAddress frame) {
  PathState *state = path_state(thread);
  shadow_drop_decoy(state);
  ShadowStack *stack = state->stack;
  size_t index = stack->handlers.count;
  while (index && stack->frames[stack->handlers.items[index - 1].depth].rsp != frame) index--;
  Handler handler = index ? stack->handlers.items[index - 1] : (Handler){0};
  if (index) shadow_pop_to(thread, handler.depth - 1);
  state->site = handler.site;
  TargetAddress rsp = thread->registers.general[RSP];
  // A handler that changes rsp has unwound the stack, or switched to another.
  if (rsp - handler.interrupted_rsp + FRAME_REACH > 2 * FRAME_REACH &&
      switching_resume(thread, rsp, thread->registers.rip, handler.interrupted_rsp))
    return;
  if (rsp > handler.interrupted_rsp) match(thread, rsp, thread->registers.rip, BY_JUMP, false);
  if (handler.stack_loaded) shadow_stack_loaded(thread, 0);
}
