// Gives each thread its tree, and moves its stacks on when that is replaced.
#include "engine/calls/calls.h"

#include <sys/param.h>

#include "engine/calls/matching.h"
#include "engine/calls/switching.h"
#include "engine/measure.h"
#include "engine/process.h"

void calls_follow(void) { run.follows_calls = true; }

static void thread_started(Thread *thread) {
  PathState *state = path_state(thread);
  SpotId callee = spots_callee(thread->registers.rip);
  state->tree = tree_new(thread, NULL);
  state->start = tree_start(thread, state->tree, callee);
  tree_node(state->tree, state->start)->calls++;
  state->stack = stack_new(state->tree, state->start);
  state->stack->lacks_callers = true;  // a child of vfork returns from its first function
  set_top(state, BOTTOM);
  watchers_tell_entry(thread, spot_of(callee)->watches);
}

// The stacks that are left in it keep a copy of their paths.
static void leave_tree(Thread *thread, RoomEnding ending) {
  PathState *state = path_state(thread);
  Tree *copy = tree_new_copy();
  Map known = {0};
  if (state->stack) stack_move(thread, state->stack, copy, 0, &known);
  if (state->tree->references > 1) switching_move_suspended(thread, state->tree, copy, &known);
  map_free(&known);
  tree_release(copy);
  tree_close(thread, state->tree, ending);
}

// The tree may be another process's, so nothing is written to it.
static void change_tree(Thread *thread, RoomEnding ending, Map *moved) {
  PathState *state = path_state(thread);
  ShadowStack *stack = state->stack;
  Tree *before = state->tree;
  bool stack_loaded = state->real_top;
  if (stack_loaded) state->real_top->node = state->top->node;
  stack->depth = shadow_depth(thread);
  state->real_top = NULL;
  leave_tree(thread, ending);
  Tree *tree = state->tree = tree_new(thread, ending == ROOM_RENEWED ? before : NULL);
  tree_release(before);
  state->start = tree_start(thread, tree, tree_node(stack->tree, stack->frames[0].node)->callee);
  stack_move(thread, stack, tree, state->start, moved);
  // Moving the stack must stay a small part of the work.
  tree->enough = MAX(tree->enough, (uint32_t)MIN(2 * (size_t)tree->cells->root.count + stack->depth, RAW_MAX_CELLS));
  set_top(state, stack->depth);
  if (stack_loaded) shadow_stack_loaded(thread, 0);
}

void calls_renew(Thread *thread) {
  Map moved = {0};
  MEASURES_TELL(tree_renewing, thread);
  change_tree(thread, ROOM_RENEWED, &moved);
  MEASURES_TELL(tree_renewed, thread, &moved);
  map_free(&moved);
}

static void thread_forked(Thread *thread) {
  Map moved = {0};
  change_tree(thread, ROOM_INHERITED, &moved);
  map_free(&moved);
}

void calls_change_region(Thread *thread, bool at_entry) {
  PathState *state = path_state(thread);
  bool stack_loaded = shadow_drop_decoy(state);
  ShadowStack *stack = state->stack;
  RawNode *before = tree_node(state->tree, state->top->node);
  stack->depth = depth_of(state);
  state->start = tree_start(thread, state->tree, tree_node(state->tree, state->start)->callee);
  stack_bring(thread, stack);
  set_top(state, stack->depth);
  if (at_entry && before->calls) {
    before->calls--;
    tree_node(state->tree, state->top->node)->calls++;
  }
  if (stack_loaded) shadow_stack_loaded(thread, 0);
}

static void end(Thread *thread, RoomEnding ending) {
  PathState *state = path_state(thread);
  if (!state->stack) return;
  stack_free(state->stack);
  state->stack = NULL;
  leave_tree(thread, ending);
  tree_release(state->tree);
}

static void thread_lost(Thread *thread) { end(thread, ROOM_INHERITED); }
static void thread_ended(Thread *thread) { end(thread, ROOM_LEFT); }

void calls_begin(void) {
  static const Measure events = {
      .thread_started = thread_started,
      .thread_lost = thread_lost,
      .thread_forked = thread_forked,
      .thread_ended = thread_ended,
      .handler_entered = matching_enter_handler,
      .handler_returned = matching_leave_handler,
      .region_changed = calls_change_region,
      .cache_caught_up = shadow_forget_landings,
  };
  run.follows_calls |= watcher_count != 0;
  if (run.follows_calls) measure_add(&events);
}
