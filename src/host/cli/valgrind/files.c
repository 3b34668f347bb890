// A part is an export of the scopes that one dump ended. Those that none did are the part of the process's end.
#include "cli/valgrind/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"
#include "cli/result_file.h"
#include "cli/valgrind/log.h"
#include "export/export.h"
#include "query/valgrind_events.h"

enum { PART_MODE = 0600, LOG_MODE = 0644 };
static const char NOWHERE[] = "/dev/null";

typedef VECTOR(uint32_t) Indices;

// What belongs to one process.
typedef struct {
  Indices dumps, threads;
} Belongings;

typedef struct {
  const ValgrindFlags *flags;
  const Geometry *geometry;
  const RecordedRun *run;
  SystemTime system_time;
  Metrics events;
  ClassifiedCode classified;
  Dumps dumps;
  Belongings *belongings;    // by process
  uint32_t *thread_numbers;  // from 1 in each process
  Map last_scopes;           // by part_key: a scope, plus one
  uint32_t *earlier_scopes;  // by scope: the one before it with the same key, plus one; or 0
  bool *is_chosen;           // by scope; all false between parts
  Map writers;               // by the hash of a file's name: the pid that wrote to it, plus one
  Arena arena;

  // Of the process at hand.
  uint32_t index;
  const ProfileProcess *process;
  const char *name;
  uint32_t part_count;
  bool has_header;
  const char *taken_name;  // one that it would have written, had it not been another's
  uint64_t *totals;
} Writer;

static bool cannot_write(const char *name, Error *err) {
  return error_set(err, "cannot write %s: %s", name, strerror(errno));
}

static bool spares_work(const char *name, Error *err) {
  return result_file_spares_work(name, err) || error_prefix(err, "cannot write %s", name);
}

bool valgrind_check_file(const char *pattern, Error *err) {
  Arena arena = {0};
  const char *name = valgrind_expand_name(pattern, (uint32_t)getpid(), &arena, err);
  bool done = name && spares_work(name, err);
  if (done) {
    struct stat status;
    bool exists = stat(name, &status) == 0;
    if (exists && S_ISDIR(status.st_mode)) errno = EISDIR;
    done = (exists ? !S_ISDIR(status.st_mode) && access(name, W_OK) == 0
                   : errno == ENOENT && access(dirname(arena_string(&arena, name)), W_OK | X_OK) == 0) ||
           cannot_write(name, err);
  }
  arena_free(&arena);
  return done;
}

// Where processes share a name, the first keeps it. In Valgrind the last to end does, which is nearly always the same.
static bool is_taken(const Writer *writer, const char *name) {
  uint64_t owner = map_get(&writer->writers, hash_string(name));
  return owner && owner != writer->process->pid + 1UL;
}

static void take(Writer *writer, const char *name) {
  map_put(&writer->writers, hash_string(name), writer->process->pid + 1UL);
}

static FILE *open_file(const char *name, bool appends, mode_t mode, Error *err) {
  if (!appends && !spares_work(name, err)) return NULL;
  int descriptor = open(name, O_WRONLY | O_CREAT | O_CLOEXEC | (appends ? O_APPEND : O_TRUNC), mode);
  FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
  if (!file) cannot_write(name, err);
  return file;
}

static bool close_file(FILE *file, const char *name, Error *err) {
  bool has_failed = ferror(file);
  return (fclose(file) == 0 && !has_failed) || cannot_write(name, err);
}

static void describe_caches(const Writer *writer, Text *header) {
  static const struct {
    const char *name;
    CacheKind kind;
  } CACHES[] = {{"I1", CACHE_L1I}, {"D1", CACHE_L1D}, {"LL", CACHE_LL}};
  for (size_t i = 0; i < COUNT_OF(CACHES); i++) {
    CacheShape shape = writer->geometry->caches[CACHES[i].kind];
    text_add_format(header, "desc: %s cache: ", CACHES[i].name);
    if (writer->flags->simulates_caches)
      text_add_format(header, "%" PRIu64 " B, %u B, %u-way associative",
                      (uint64_t)shape.sets * shape.ways << shape.line_bits, 1U << shape.line_bits, shape.ways);
    text_add(header, "\n");
  }
}

static void describe_trigger(const Writer *writer, const Dump *dump, Text *header) {
  const TriggerFunctions *functions = &writer->run->triggers->functions;
  text_add(header, "desc: Trigger: ");
  if (!dump) {
    text_add(header, "Program termination");
  } else if (dump->action && dump->function < functions->names.count) {
    text_add(header, dump->action == RAW_DUMPS_BEFORE ? "--dump-before=" : "--dump-after=");
    text_add_escaped(header, functions->names.items[dump->function]);
  } else {
    text_add(header, *dump->name ? "Client Request: " : "Client Request");
    text_add_escaped(header, dump->name);
  }
  text_add(header, "\n");
}

static void add_command(const Writer *writer, Text *header) {
  text_add_escaped(header, writer->process->command);
  text_add(header, "\n");
}

static void describe_part(const Writer *writer, const Dump *dump, uint32_t thread_number, bool continues,
                          Text *header) {
  if (writer->flags->tool == VALGRIND_CACHEGRIND) {
    describe_caches(writer, header);
    text_add(header, "cmd: ");
    add_command(writer, header);
    return;
  }
  if (!continues) {
    text_add_format(header, "# callgrind format\nversion: 1\ncreator: census\npid: %u\ncmd:  ", writer->process->pid);
    add_command(writer, header);
  }
  text_add_format(header, "%spart: %u\n", continues ? "\n" : "", writer->part_count);
  if (thread_number) text_add_format(header, "thread: %u\n", thread_number);
  text_add(header, "\n");
  if (!continues) describe_caches(writer, header);
  describe_trigger(writer, dump, header);
  text_add(header, "\n");
  if (writer->system_time)
    text_add_format(header, "event: sysTime : sysTime (elapsed %cs)\n", " mun"[writer->system_time]);
  if (writer->system_time == SYSTIME_NS) text_add(header, "event: sysCpuTime : sysCpuTime (system cpu ns)\n");
}

static uint64_t part_key(uint32_t process, uint32_t dump_id) { return (uint64_t)process << 32 | dump_id; }

static void index_run(Writer *writer) {
  const Profile *profile = writer->run->profile;
  Arena *arena = &writer->arena;
  writer->belongings = arena_allocate(arena, profile->processes.count * sizeof(Belongings));
  writer->thread_numbers = arena_allocate(arena, profile->threads.count * sizeof(uint32_t));
  writer->earlier_scopes = arena_allocate(arena, profile->scopes.count * sizeof(uint32_t));
  writer->is_chosen = arena_allocate(arena, profile->scopes.count + 1);
  for (uint32_t i = 0; i < writer->dumps.all.count; i++) {
    uint32_t process = writer->dumps.all.items[i].process;
    if (process != PROFILE_NONE) VECTOR_PUSH(&writer->belongings[process].dumps, i);
  }
  for (uint32_t i = 0; i < profile->threads.count; i++) {
    Indices *threads = &writer->belongings[profile->threads.items[i].process].threads;
    VECTOR_PUSH(threads, i);
    writer->thread_numbers[i] = (uint32_t)threads->count;
  }
  for (uint32_t i = 0; i < profile->scopes.count; i++) {
    uint64_t key = part_key(profile->scopes.items[i].process, writer->dumps.of_scopes[i]);
    writer->earlier_scopes[i] = (uint32_t)map_get(&writer->last_scopes, key);
    map_put(&writer->last_scopes, key, i + 1);
  }
}

static void choose_scopes(Writer *writer, const Dump *dump, uint32_t thread, bool is_chosen) {
  const ProfileScope *scopes = writer->run->profile->scopes.items;
  uint64_t last = map_get(&writer->last_scopes, part_key(writer->index, dump ? dump->id : 0));
  for (uint64_t link = last; link; link = writer->earlier_scopes[link - 1])
    if (thread == PROFILE_NONE || scopes[link - 1].thread == thread) writer->is_chosen[link - 1] = is_chosen;
}

static bool export_part(Writer *writer, const Dump *dump, uint32_t thread, const char *header, FILE *file, Error *err) {
  const ValgrindFlags *flags = writer->flags;
  const Profile *profile = writer->run->profile;
  choose_scopes(writer, dump, thread, true);
  ValgrindPart part = {.header = header,
                       .events = &writer->events,
                       .classified = writer->events.count > 1 ? &writer->classified : NULL,
                       .totals = writer->totals,
                       .omits_addresses = !flags->dumps_addresses,
                       .omits_lines = flags->omits_lines && flags->dumps_addresses,
                       .repeats_names = flags->repeats_names,
                       .lists_jumps = flags->collects_jumps};
  Table notes = table_new(NULL, 0, 0);
  bool done = export_write(export_format_named(flags->tool_name), profile,
                           &(ExportOptions){.filter.scopes = writer->is_chosen, .part = &part}, file, &notes, err);
  table_free(&notes);
  choose_scopes(writer, dump, thread, false);
  return done;
}

// `dump` is NULL for the last part, and `thread` PROFILE_NONE for all of the process's.
static bool write_part(Writer *writer, const Dump *dump, uint32_t thread, Error *err) {
  uint32_t thread_number = thread == PROFILE_NONE ? 0 : writer->thread_numbers[thread];
  bool combines = writer->flags->combines_dumps, continues = combines && writer->has_header;
  const char *name = writer->name;
  if (dump && !combines) name = arena_format(&writer->arena, "%s.%u", name, writer->part_count);
  if (thread_number && !combines) name = arena_format(&writer->arena, "%s-%02u", name, thread_number);
  if (strcmp(writer->name, NOWHERE) == 0) {
    name = NOWHERE;
  } else if (is_taken(writer, name)) {
    writer->taken_name = name;
    name = NOWHERE;  // the log still needs the totals
  } else {
    take(writer, name);
  }
  FILE *file = open_file(name, continues, PART_MODE, err);
  if (!file) return false;
  Text header = {0};
  describe_part(writer, dump, thread_number, continues, &header);
  writer->has_header = true;
  bool done = export_part(writer, dump, thread, text_string(&header), file, err);
  VECTOR_FREE(&header);
  return close_file(file, name, err) && done;
}

static bool has_ended_by(const ProfileProcess *process, const char *end) { return strcmp(process->end, end) == 0; }
static bool is_fork(const ProfileProcess *process) { return strcmp(process->origin, "fork") == 0; }
// What it counted since its last dump is then lost, as it is in Valgrind.
static bool made_exec(const ProfileProcess *process) {
  return has_ended_by(process, "exec") || has_ended_by(process, "native");
}

// The file of the plain name is there even if no part goes into it, so that an earlier run's is never taken for this
// one's.
static bool write_parts(Writer *writer, Error *err) {
  const Belongings *own = &writer->belongings[writer->index];
  if (!is_taken(writer, writer->name) && !(is_fork(writer->process) && made_exec(writer->process))) {
    FILE *file = open_file(writer->name, false, PART_MODE, err);
    if (!file || !close_file(file, writer->name, err)) return false;
  }
  VECTOR_EACH(index, &own->dumps) {
    const Dump *dump = &writer->dumps.all.items[*index];
    writer->part_count++;
    if (!write_part(writer, dump, dump->thread, err)) return false;
  }
  writer->part_count++;
  if (made_exec(writer->process)) return true;
  if (!writer->flags->separates_threads) return write_part(writer, NULL, PROFILE_NONE, err);
  VECTOR_EACH(thread, &own->threads) if (!write_part(writer, NULL, *thread, err)) return false;
  return true;
}

static uint32_t parent_pid(const Profile *profile, const ProfileProcess *process) {
  uint32_t pid = process->pid;
  while (process->pid == pid && process->parent != PROFILE_NONE) process = &profile->processes.items[process->parent];
  return process->pid == pid ? (uint32_t)getppid() : process->pid;
}

// The run's warnings go into the first log, which is that of the first process.
static bool write_log(Writer *writer, Error *err) {
  const ValgrindFlags *flags = writer->flags;
  const Profile *profile = writer->run->profile;
  const ProfileProcess *process = writer->process;
  bool is_first = process->pid == profile->processes.items[0].pid;
  if (has_ended_by(process, "exec") || (is_fork(process) && (flags->silences_forks || made_exec(process)))) return true;
  ValgrindLog log = {.pid = process->pid};
  if (!flags->quiet) valgrind_log_preamble(&log, flags->tool_name, process->command, parent_pid(profile, process));
  VECTOR_EACH(warning, &profile->warnings) if (is_first) valgrind_log_warning(&log, *warning);
  if (is_first && made_exec(process))
    valgrind_log_warning(&log, "the program became another, which was not counted; see --trace-children");
  if (writer->taken_name)
    valgrind_log_warning(
        &log,
        arena_format(&writer->arena, "counts of this process are lost, as %s holds another's; put %%p in --%s-out-file",
                     writer->taken_name, flags->tool_name));
  if (!flags->quiet && !made_exec(process))
    valgrind_log_totals(&log, &writer->events, writer->totals, flags->tool == VALGRIND_CALLGRIND);
  const char *name = flags->log_file ? valgrind_expand_name(flags->log_file, process->pid, &writer->arena, err) : NULL;
  FILE *file = !flags->log_file ? stderr
               : name           ? open_file(name, map_get(&writer->writers, hash_string(name)), LOG_MODE, err)
                                : NULL;
  if (name) take(writer, name);
  if (file) fputs(text_string(&log.text), file);
  VECTOR_FREE(&log.text);
  return file && (file == stderr || close_file(file, name, err));
}

bool valgrind_write_files(const ValgrindFlags *flags, const Geometry *geometry, const RecordedRun *run, Error *err) {
  Writer writer = {flags, geometry, run, flags->system_time > SYSTIME_NS ? SYSTIME_MS : flags->system_time,
                   .dumps = import_list_dumps(run->importer)};
  writer.events = valgrind_events((ValgrindEventChoice){flags->tool, flags->simulates_caches, flags->simulates_branches,
                                                        flags->collects_bus, writer.system_time});
  if (writer.events.count > 1) writer.classified = classified_make(run->profile, false);
  index_run(&writer);
  bool done = true;
  for (writer.index = 0; done && writer.index < run->profile->processes.count; writer.index++) {
    writer.process = &run->profile->processes.items[writer.index];
    writer.name = valgrind_expand_name(flags->out_file, writer.process->pid, &writer.arena, err);
    writer.totals = arena_allocate(&writer.arena, writer.events.count * sizeof *writer.totals);
    writer.part_count = 0;
    writer.has_header = false;
    writer.taken_name = NULL;
    done = writer.name && write_parts(&writer, err) && write_log(&writer, err);
  }
  for (size_t i = 0; i < run->profile->processes.count; i++) {
    VECTOR_FREE(&writer.belongings[i].dumps);
    VECTOR_FREE(&writer.belongings[i].threads);
  }
  map_free(&writer.last_scopes);
  VECTOR_FREE(&writer.events);
  classified_free(&writer.classified);
  dumps_free(&writer.dumps);
  map_free(&writer.writers);
  arena_free(&writer.arena);
  return done;
}
