// For measures that act when chosen functions are entered and left.
#pragma once

#include "engine/callout.h"
#include "engine/code_map.h"

// All but `watches` and `dropped` may run in a callout, and all but the first two may be NULL. A watcher is also told
// of the frames that others have asked about.
typedef struct {
  // Asked once for each address that is called or jumped to from another function. Returns 0 to leave it alone.
  uint32_t (*watches)(TargetAddress address, const CodeSpan *span);
  // With that answer, in the function's own node. The thread's registers are those at its first instruction; the vector
  // registers are still the target's in a callout, and otherwise in Thread.vector_state.
  Callout *entered;
  // With the result's registers, for a frame that shadow_mark asked this of. `rsp` is that of the return address. It
  // may be told twice, or of a return that is not the frame's.
  void (*returned)(Thread *thread, TargetAddress rsp);
  // The frame at a depth that shadow_watch gave is gone, by a return or otherwise.
  void (*left)(Thread *thread, size_t depth);
  // The thread moves to another stack, where depths start afresh. Each stack keeps one pointer for the watcher, at
  // first NULL, and `dropped` gets it back if the stack is never to be resumed.
  void (*switched)(Thread *thread, void **from, void **to);
  void (*dropped)(void *kept);
} Watcher;

enum { MAX_WATCHERS = 6 };

// In the order in which they were added.
extern const Watcher *watchers[MAX_WATCHERS];
extern size_t watcher_count;
extern bool watchers_await_returns, watchers_await_leaving;

// Call it before the program starts.
void watchers_add(const Watcher *watcher);

// The answers of all, or 0 if none watches the address. Needs the engine lock.
HeapReference watchers_ask(TargetAddress address, const CodeSpan *span);
void watchers_tell_entry(Thread *thread, HeapReference answers);

#define WATCHERS_TELL(event, ...)                                      \
  do {                                                                 \
    for (size_t each_ = 0; each_ < watcher_count; each_++)             \
      if (watchers[each_]->event) watchers[each_]->event(__VA_ARGS__); \
  } while (0)
