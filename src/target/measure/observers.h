// What other measures may hear of calls.
#pragma once

#include "engine/callout.h"
#include "engine/code_map.h"

// For measures that act when chosen functions are entered and left. All but `watches` and `dropped` may run in a
// callout.
typedef struct {
  // Asked once for each address that is called or jumped to from another function. Returns NULL to leave it alone.
  void *(*watches)(TargetAddress address, const CodeSpan *span);
  // The thread's registers are those at the function's first instruction; the vector registers are still the target's
  // in a callout, and otherwise in Thread.vector_state. A tail call has the depth of the function that made it.
  void (*entered)(Thread *thread, void *watch, size_t depth);
  // The frame at that depth is gone, by a return or otherwise, and with it every function that was entered there.
  void (*left)(Thread *thread, size_t depth);
  // The thread moves to another stack, where depths start afresh. Each stack keeps one pointer for the observer, at
  // first NULL, and `dropped` gets it back if the stack is never to be resumed.
  void (*switched)(Thread *thread, void **from, void **to);
  void (*dropped)(void *kept);
} PathObserver;

// Set it before the program starts, or leave it NULL.
extern const PathObserver *path_observer;

// For a measure that needs the arguments and results of chosen functions, which may be watched as well.
typedef struct {
  // Asked as PathObserver.watches is. Returns 0 to leave the function alone.
  uint32_t (*intercepts)(TargetAddress address, const CodeSpan *span);
  // With the registers of the function's first instruction, in its own node. Perhaps in a callout.
  Callout *entered;
  // In a callout, with the result's registers, for a frame that shadow_mark asked this of. `rsp` is that of the return
  // address. It may be told twice, or of a return that is not the frame's.
  void (*returned)(Thread *thread, TargetAddress rsp);
} CallInterceptor;

// Set it before the program starts, or leave it NULL.
extern const CallInterceptor *call_interceptor;
