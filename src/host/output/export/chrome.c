// Trace events, for Perfetto and Chrome's DevTools: a timeline of the calls that were kept.
//
// The calls on one track must nest. Those of coroutines overlap instead, so a thread gets more tracks as it needs them.
#include <inttypes.h>
#include <math.h>

#include "export/calls.h"
#include "query/arguments.h"

// Above every tid of Linux's.
enum { FIRST_SPARE_TID = 1 << 22 };
#define MAX_EXACT_IN_JAVASCRIPT 0x1p53

typedef struct {
  uint64_t ns;
  double as_read_us;  // the start plus the duration, as a reader adds them
} End;

typedef struct {
  uint32_t tid;
  VECTOR(End) ends;  // of its open calls, outermost first
} Track;

typedef struct {
  VECTOR(Track) tracks;           // the first is the thread's own
  VECTOR(uint32_t) depth_tracks;  // where the latest call at each depth went
  Queue spares;                   // the other tracks, by the end of their outermost calls
} ThreadTracks;

typedef struct {
  Export *export;
  ThreadTracks *threads;
  bool *named_processes;
  uint32_t spare_count;
  bool has_events;
} Writer;

// Ranks on different machines may have the same pid.
static uint32_t id_of_process(const Profile *profile, uint32_t process) {
  return profile->ranks.count > 1 ? process + 1 : profile->processes.items[process].pid;
}

static void begin_event(Writer *writer, char phase, const char *name, uint32_t process, uint32_t tid) {
  Text *text = &writer->export->text;
  text_add_format(text,
                  "%s\n{\"ph\":\"%c\",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"name\":", writer->has_events ? "," : "",
                  phase, id_of_process(writer->export->profile, process), tid);
  text_add_json(text, name);
  writer->has_events = true;
}

static void add_naming(Writer *writer, const char *kind, uint32_t process, uint32_t tid, const char *name) {
  begin_event(writer, 'M', kind, process, tid);
  text_add(&writer->export->text, ",\"cat\":\"__metadata\",\"ts\":0,\"args\":{\"name\":");
  text_add_json(&writer->export->text, name);
  text_add(&writer->export->text, "}}");
}

static void name_process(Writer *writer, uint32_t index, uint32_t tid) {
  const Profile *profile = writer->export->profile;
  const ProfileProcess *process = &profile->processes.items[index];
  char *name = memory_format("%s, rank %" PRIu32, process->name, process->rank);
  add_naming(writer, "process_name", index, tid, profile->ranks.count > 1 ? name : process->name);
  free(name);
}

static uint32_t add_track(Writer *writer, const ProfileScope *scope) {
  const Profile *profile = writer->export->profile;
  const ProfileThread *thread = &profile->threads.items[scope->thread];
  ThreadTracks *own = &writer->threads[scope->thread];
  uint32_t number = (uint32_t)own->tracks.count, tid = number ? FIRST_SPARE_TID + writer->spare_count++ : thread->tid;
  VECTOR_PUSH(&own->tracks, (Track){.tid = tid});
  if (!writer->named_processes[scope->process]) name_process(writer, scope->process, tid);
  writer->named_processes[scope->process] = true;
  char *name = memory_format("%s %" PRIu32 ", track %" PRIu32, thread->name, thread->tid, number + 1);
  add_naming(writer, "thread_name", scope->process, tid, number ? name : thread->name);
  free(name);
  return number;
}

// Closes the calls that have ended. Returns whether this one nests in the rest, of which there must be some unless
// `may_be_outermost`.
static bool fits(Track *track, const ProfileCall *call, bool may_be_outermost) {
  while (track->ends.count && track->ends.items[track->ends.count - 1].ns <= call->start_ns) track->ends.count--;
  if (!track->ends.count) return may_be_outermost;
  return call->start_ns + call->elapsed_ns <= track->ends.items[track->ends.count - 1].ns;
}

static uint32_t choose_track(Writer *writer, const ProfileScope *scope, const ProfileCall *call) {
  ThreadTracks *own = &writer->threads[scope->thread];
  if (!own->tracks.count) return add_track(writer, scope);
  uint32_t track = call->depth - 1 < own->depth_tracks.count ? own->depth_tracks.items[call->depth - 1] : 0;
  if (fits(&own->tracks.items[track], call, !track)) return track;
  if (fits(&own->tracks.items[0], call, true)) return 0;
  bool has_idle = own->spares.count && ~own->spares.items[0].key <= call->start_ns;
  track = has_idle ? queue_take(&own->spares).index : add_track(writer, scope);
  own->tracks.items[track].ends.count = 0;
  queue_add(&own->spares, (QueueItem){~(call->start_ns + call->elapsed_ns), track});
  return track;
}

static double end_as_read(uint64_t start_ns, uint64_t duration_ns) {
  return (double)start_ns / 1000 + (double)duration_ns / 1000;
}

// Returns the duration to write. Calls that were open when their thread ended end together, and DevTools drops one that
// rounding makes end after its caller. Such a one is shown a nanosecond or so shorter.
static uint64_t open_call(Track *track, const ProfileCall *call) {
  uint64_t duration_ns = call->elapsed_ns;
  double limit_us = track->ends.count ? track->ends.items[track->ends.count - 1].as_read_us : INFINITY;
  for (size_t tries = track->ends.count; tries && duration_ns && end_as_read(call->start_ns, duration_ns) > limit_us;
       tries--)
    duration_ns--;
  VECTOR_PUSH(&track->ends, (End){call->start_ns + call->elapsed_ns, end_as_read(call->start_ns, duration_ns)});
  return duration_ns;
}

static Track *place(Writer *writer, const ProfileScope *scope, const ProfileCall *call) {
  ThreadTracks *own = &writer->threads[scope->thread];
  uint32_t track = choose_track(writer, scope, call);
  if (call->depth == own->depth_tracks.count) VECTOR_PUSH(&own->depth_tracks, 0);
  if (call->depth < own->depth_tracks.count) own->depth_tracks.items[call->depth] = track;
  return &own->tracks.items[track];
}

// Pointers, and integers that JavaScript would round, are strings.
static void add_argument(Text *text, const ProfileParameter *parameter, uint64_t bits) {
  double value = profile_parameter_value(parameter, bits);
  bool is_exact =
      parameter->kind == PARAMETER_FLOAT || (value < MAX_EXACT_IN_JAVASCRIPT && -value < MAX_EXACT_IN_JAVASCRIPT);
  if (parameter->kind == PARAMETER_POINTER)
    text_add_format(text, "\"0x%" PRIx64 "\"", bits);
  else
    text_add_format(text, is_exact ? "%s" : "\"%s\"", argument_as_json(parameter, bits).text);
}

static void add_call(Writer *writer, const ProfileScope *scope, const ProfileCall *call) {
  const Profile *profile = writer->export->profile;
  const ProfileFunction *function = &profile->functions.items[call->function];
  Text *text = &writer->export->text;
  Track *track = place(writer, scope, call);
  begin_event(writer, 'X', function->names.name, scope->process, track->tid);
  text_add(text, ",\"cat\":");
  text_add_json(text, profile->modules.items[function->module].name);
  text_add(text, ",\"ts\":");
  export_add_microseconds(text, call->start_ns);
  text_add(text, ",\"dur\":");
  export_add_microseconds(text, open_call(track, call));
  if (!writer->export->query.metrics.items->is_instructions)
    text_add_format(text, ",\"args\":{\"[time_ns]\":%" PRIu64, call->time_ns);
  else
    text_add_format(text, ",\"args\":{\"[instructions]\":%" PRIu64, call->instructions);
  if (!call->returned) text_add(text, ",\"[returned]\":false");
  size_t count;
  const ProfileParameter *parameters = profile_parameters(profile, call->function, &count);
  for (size_t i = 0; i < count; i++) {
    if (!(call->known >> i & 1)) continue;
    text_add(text, ",");
    text_add_json(text, parameters[i].name);
    text_add(text, ":");
    add_argument(text, &parameters[i], call->values[i]);
  }
  text_add(text, "}}");
}

static void free_tracks(ThreadTracks *thread) {
  VECTOR_EACH(track, &thread->tracks) VECTOR_FREE(&track->ends);
  VECTOR_FREE(&thread->tracks);
  VECTOR_FREE(&thread->depth_tracks);
  VECTOR_FREE(&thread->spares);
}

bool export_chrome(Export *export, Error *err) {
  const Profile *profile = export->profile;
  KeptCalls calls;
  if (!kept_calls_open(export, &calls, err)) return false;
  Writer writer = {export, memory_zeroed(profile->threads.count, sizeof(ThreadTracks)),
                   .named_processes = memory_zeroed(profile->processes.count, sizeof(bool))};
  text_add(&export->text, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
  while (kept_calls_next(&calls) && export_drain(export))
    if (calls.is_chosen) add_call(&writer, calls.scope, calls.call);
  text_add(&export->text, "]}\n");
  kept_calls_close(&calls);
  for (size_t i = 0; i < profile->threads.count; i++) free_tracks(&writer.threads[i]);
  free(writer.threads);
  free(writer.named_processes);
  return true;
}
