// Merges the scopes' traces.
#include "export/calls.h"

static void advance(KeptCalls *calls, uint32_t trace) {
  CallReader *reader = &calls->readers[trace];
  if (calls_next(reader)) queue_add(&calls->waiting, (QueueItem){~reader->call.start_ns, trace});
}

bool kept_calls_open(const Export *export, KeptCalls *calls, Error *err) {
  const Profile *profile = export->profile;
  if (!profile->traces.count)
    return error_set(err, "no calls were kept; record with --trace%s, and select a function that runs",
                     profile->heaps.count ? " --time" : "");
  *calls = (KeptCalls){export, .readers = memory_zeroed(profile->traces.count, sizeof(CallReader))};
  for (uint32_t i = 0; i < profile->traces.count; i++) {
    calls->readers[i] = calls_read(&profile->traces.items[i]);
    if (export->query.selection.scopes[profile->traces.items[i].scope]) advance(calls, i);
  }
  return true;
}

bool kept_calls_next(KeptCalls *calls) {
  const Export *export = calls->export;
  if (calls->call) advance(calls, calls->trace);
  if (!calls->waiting.count) return false;
  calls->trace = queue_take(&calls->waiting).index;
  calls->call = &calls->readers[calls->trace].call;
  calls->scope = &export->profile->scopes.items[export->profile->traces.items[calls->trace].scope];
  calls->is_chosen = export->query.selection.functions[calls->call->function] &&
                     calls->call->elapsed_ns >= export->options->min_duration_ns;
  calls->chosen_count += calls->is_chosen;
  return true;
}

void kept_calls_close(KeptCalls *calls) {
  if (!calls->chosen_count)
    table_note(calls->export->notes, "no kept call is left after the filters%s",
               calls->export->options->min_duration_ns ? " and --min-duration" : "");
  free(calls->readers);
  VECTOR_FREE(&calls->waiting);
}

void export_add_microseconds(Text *text, uint64_t nanoseconds) {
  text_add_number(text, nanoseconds / 1000, false);
  text_add_format(text, ".%03u", (unsigned)(nanoseconds % 1000));
}
