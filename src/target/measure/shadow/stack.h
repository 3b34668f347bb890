// One shadow stack, for the files that implement measure/shadow.h.
#pragma once

#include "base/vector.h"
#include "measure/shadow/state.h"

enum { WORD = 8 };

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

static inline size_t depth_of(const PathState *state) { return (size_t)(state->top - state->stack->frames); }

static inline void set_top(PathState *state, size_t depth) {
  state->top = state->stack->frames + depth;
  state->limit = state->stack->frames + state->stack->capacity;
  state->tree->nodes->key = state->top->node;
}

// The depth of the host among the frames up to `depth`, or 0.
static inline size_t host_of(const ShadowStack *stack, size_t depth) {
  const Frame *host = &stack->frames[stack->host.depth];
  bool is_there = stack->host.depth < depth && host->rsp == stack->host.rsp && host[1].rsp == stack->host.callee_rsp;
  return is_there ? stack->host.depth : 0;
}

bool frame_is_watched(const Frame *frame);
// Returns whether rsp had been loaded.
bool stack_drop_decoy(PathState *state);
void stack_pop_to(Thread *thread, size_t depth);
ShadowStack *stack_new(Tree *tree, NodeOffset node);
void stack_free(ShadowStack *stack);
void stack_forget_landings(ShadowStack *stack, size_t depth);
void stack_move_to_tree(Thread *thread, ShadowStack *stack, NodeOffset start);
void stack_grow(Thread *thread);
