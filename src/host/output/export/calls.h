// The calls that were kept, of all the chosen scopes, in the order in which they began.
#pragma once

#include "base/queue.h"
#include "export/formats.h"
#include "profile/times.h"

typedef struct {
  const Export *export;
  CallReader *readers;  // by trace
  Queue waiting;        // traces, by the start of their next call
  uint32_t trace;
  const ProfileCall *call;  // NULL before the first
  const ProfileScope *scope;
  bool is_chosen;  // by the filters and the least duration. The others may still be callers.
  size_t chosen_count;
} KeptCalls;

// Fails if the profile has none, and names the remedy.
bool kept_calls_open(const Export *export, KeptCalls *calls, Error *err);
bool kept_calls_next(KeptCalls *calls);
// Notes it if none was chosen.
void kept_calls_close(KeptCalls *calls);

// With three decimals, so nothing is rounded.
void export_add_microseconds(Text *text, uint64_t nanoseconds);
