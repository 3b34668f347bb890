// What inserted code sees of a thread's shadow stack.
#pragma once

#include "measure/tree.h"

typedef struct {
  CacheAddress landing;
  TargetAddress rsp;  // of the return address
  NodeOffset node;    // which a tail call changes
  uint32_t unused;
  uint32_t tells_return, is_marked;  // see shadow_mark
} Frame;

typedef struct ShadowStack ShadowStack;

// In Thread.measure_words, for inserted code.
typedef struct {
  Frame *top;
  Frame *limit;  // a push that reaches it must call shadow_make_room
  Site site;     // of the jump under way, or of the call that went to a PLT stub
  Tree *tree;
  ShadowStack *stack;
  NodeOffset start;

  // After a load of rsp, `top` points at the second of these, so that the next call or return takes the slow way.
  Frame *real_top;
  Frame decoy[2];
} PathState;

static inline PathState *path_state(Thread *thread) { return (PathState *)thread->measure_words; }
