// The list of watchers, and their answers for each function.
#include "engine/calls/watchers.h"

#include <assert.h>

#include "base/arena.h"

const Watcher *watchers[MAX_WATCHERS];
size_t watcher_count;
bool watchers_await_returns, watchers_await_leaving;

void watchers_add(const Watcher *watcher) {
  assert(watcher_count < MAX_WATCHERS);
  watchers[watcher_count++] = watcher;
  watchers_await_returns |= watcher->returned != NULL;
  watchers_await_leaving |= watcher->left != NULL;
}

HeapReference watchers_ask(TargetAddress address, const CodeSpan *span) {
  static Arena arena;
  uint32_t answers[MAX_WATCHERS], any = 0;
  for (size_t i = 0; i < watcher_count; i++) any |= answers[i] = watchers[i]->watches(address, span);
  return any ? heap_reference(arena_copy(&arena, answers, watcher_count * sizeof *answers)) : 0;
}

void watchers_tell_entry(Thread *thread, HeapReference answers) {
  const uint32_t *all = heap_pointer(answers);
  for (size_t i = 0; all && i < watcher_count; i++)
    if (all[i]) watchers[i]->entered(thread, all[i]);
}
