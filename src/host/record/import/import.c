// Reads the logs as they grow, hands each record to the part that keeps it, and folds counters once they are final.
//
// Logs are read oldest first, so whatever a record names in another log has been read before it.
#include "import/import.h"

#include <assert.h>
#include <stdio.h>

#include "import/assemble.h"
#include "import/counts/banks.h"
#include "import/counts/compactor.h"
#include "import/labels.h"
#include "import/malloc_tuning.h"
#include "import/measures/allocations.h"
#include "import/measures/events.h"
#include "import/measures/metrics.h"
#include "import/measures/probed.h"
#include "import/measures/times.h"
#include "import/names/generated.h"
#include "import/paths/backlog.h"
#include "import/paths/call_paths.h"
#include "import/paths/path_blocks.h"
#include "import/runtime_warnings.h"
#include "import/variations.h"

enum { BYTES_PER_POLL = 64 << 10, FOLDS_PER_POLL = 4 };

typedef struct {
  uint32_t owner;               // the id of the first process in it, or 0
  bool is_dormant;              // its owner is final, or it is a legacy, so polling passes it over
  bool has_records, is_legacy;  // see RAW_BEQUEST
} Log;

struct Importer {
  RawReader *reader;
  Profile *profile;
  VECTOR(Log) logs;
  Spill spill;
  Tasks tasks;
  Spaces spaces;
  Pieces pieces;
  Functions functions;
  Ledger ledger;
  Banks banks;
  Digests digests;
  Compactor compactor;
  Times times;
  Trees trees;
  Backlog backlog;
  Merger *merger;
  Paths paths;  // of the finished profile
  Regions regions;
  PathStretches stretches;
  Allocations allocations;
  Metrics metrics;
  EventParts events;
  Warnings warnings;
  VECTOR(uint32_t) unfolded;  // tenancies; some may have been folded since
  bool may_fold;              // one of them may belong to a final process

  // A round of polls looks at the processes and finds the logs once, reads each live log, and then does the other work.
  bool is_in_round;
  VECTOR(uint32_t) live_logs;  // by age; those that turn dormant are dropped at the start of the next round
  size_t live_logs_read;
  uint32_t copied_ahead;  // the generation whose new cells were copied before the logs were read, plus one
  bool is_behind;         // it has more, so the next round is due at once
  size_t warmed_bytes;
};

static char *folder_of(const char *path) { return memory_format("%.*s.", (int)(basename(path) - path), path); }

Importer *import_open(const char *raw_path, const ImportOptions *options, Error *err) {
  bool compacts = options && options->compacts;
  RawReader *reader = raw_reader_open(raw_path, compacts, err);
  if (!reader) return NULL;
  malloc_tuning_apply();
  Importer *importer = memory_zeroed(1, sizeof *importer);
  importer->reader = importer->tasks.reader = importer->ledger.reader = reader;
  importer->profile = importer->functions.sources.profile = profile_new();
  importer->functions.spaces = &importer->spaces;
  importer->functions.is_probed = raw_reader_header(reader)->plan.probe;
  importer->functions.has_coverage = raw_reader_header(reader)->plan.coverage;
  importer->functions.is_brief = raw_reader_header(reader)->plan.bench;
  importer->spaces.reader = reader;
  importer->ledger.spaces = &importer->spaces;
  importer->ledger.pieces = &importer->pieces;
  importer->banks.ledger = &importer->ledger;
  importer->spill.folder = folder_of(raw_path);
  importer->profile->spill.folder = folder_of(raw_path);
  importer->ledger.spill = &importer->spill;
  importer->trees = (Trees){
      .reader = reader, .spaces = &importer->spaces, .spill = &importer->spill, .merged.folder = folder_of(raw_path)};
  importer->merger = call_paths_new(&importer->trees, &importer->functions);
  importer->compactor = (Compactor){.path = compacts ? raw_path : NULL,
                                    .tasks = &importer->tasks,
                                    .spaces = &importer->spaces,
                                    .ledger = &importer->ledger};
  digests_read(&importer->digests, reader);
  if (options)
    importer->spaces.options = (BinaryOptions){
        .debug_dirs = options->debug_dirs, .debug_dir_count = options->debug_dir_count, .no_cache = options->no_cache};
  return importer;
}

// A flush does not change it, even if a child of vfork is the first to write afterwards. NULL if it is not known yet.
static const Process *owner_of(Importer *importer, uint32_t log) {
  for (uint32_t earlier; (earlier = raw_reader_continued_log(importer->reader, log)) != RAW_NO_LOG;) log = earlier;
  return tasks_process(&importer->tasks, importer->logs.items[log].owner);
}

static void take_process(Importer *importer, uint32_t log, uint64_t offset, const RawProcess *process) {
  if (!importer->logs.items[log].owner) importer->logs.items[log].owner = process->id;
  tasks_add_process(&importer->tasks, offset, process);
}

static void take_tenancy(Importer *importer, uint32_t log, const RawTenancy *tenancy) {
  const Process *process = tasks_process_of_thread(&importer->tasks, tenancy->thread);
  if (process && !importer->logs.items[log].owner) importer->logs.items[log].owner = process->id;
  VECTOR_PUSH(&importer->unfolded, (uint32_t)importer->banks.tenancies.count);
  banks_add_tenancy(&importer->banks, log, tenancy, map_get(&importer->digests.threads, tenancy->thread));
}

static void take_room(Importer *importer, uint32_t log, const RawRoom *room) {
  bool is_guests = tasks_process_of_thread(&importer->tasks, room->of.thread) != owner_of(importer, log);
  trees_add_room(&importer->trees, log, room, is_guests);
}

static void take_warning(Importer *importer, const RawWarning *warning) {
  static const Aspect aspects[] = {[RAW_GAP_COUNTS] = ASPECT_COUNTS,
                                   [RAW_GAP_PATHS] = ASPECT_PATHS,
                                   [RAW_GAP_TIMES] = ASPECT_TIMES,
                                   [RAW_GAP_KEPT_CALLS] = ASPECT_KEPT_CALLS,
                                   [RAW_GAP_ACCESSES] = ASPECT_ACCESSES};
  Aspect aspect = warning->gap < COUNT_OF(aspects) ? aspects[warning->gap] : ASPECT_COUNTS;
  // A process tells of a program that it could not follow, or of a limit on the whole run.
  if (warning->gap)
    warnings_add_gap(&importer->warnings, 0, aspect, warning->text);
  else
    warnings_add(&importer->warnings, warning->text);
}

static void take_record(void *context, uint32_t log, uint64_t offset, const RawRecord *record) {
  Importer *importer = context;
  const void *whole = record;
  switch ((RawType)record->type) {
    case RAW_PROCESS:
      take_process(importer, log, offset, whole);
      break;
    case RAW_THREAD:
      tasks_add_thread(&importer->tasks, offset, whole);
      break;
    case RAW_MAPPING:
      spaces_add_mapping(&importer->spaces, log, whole);
      break;
    case RAW_CODE_NAME:
      spaces_add_name(&importer->spaces, log, whole);
      break;
    case RAW_CODE_LINES:
      scripts_add_lines(&importer->functions.scripts, whole);
      break;
    case RAW_UNIT:
    case RAW_CUT:
    case RAW_TALLY:
      ledger_add(&importer->ledger, log, record, importer->logs.items[log].is_legacy);
      break;
    case RAW_BEQUEST:
      importer->logs.items[log].is_legacy |= !importer->logs.items[log].has_records;
      break;
    case RAW_SEGMENT:
      banks_add_segment(&importer->banks, log, whole);
      break;
    case RAW_TENANCY:
      take_tenancy(importer, log, whole);
      break;
    case RAW_COUNTS:
      banks_add_counts(&importer->banks, log, whole);
      break;
    case RAW_WARNING:
      take_warning(importer, whole);
      break;
    case RAW_ROOM:
      take_room(importer, log, whole);
      break;
    case RAW_PACKED_CELLS:
      trees_add_packed(&importer->trees, log, offset, whole);
      break;
    case RAW_REGION:
      regions_add(&importer->regions, offset, whole);
      break;
    case RAW_REGION_END:
      regions_add_end(&importer->regions, whole);
      break;
    case RAW_STRETCHES:
      path_blocks_add(&importer->stretches, log, offset, whole);
      break;
    case RAW_METRIC:
    case RAW_CONTEXT:
    case RAW_OBJECT:
    case RAW_CHARGES:
      metrics_add(&importer->metrics, &importer->spaces, log, offset, record);
      break;
    case RAW_EVENT_ITEMS:
    case RAW_NODE_EVENTS:
      VECTOR_PUSH(&importer->events, (EventPart){offset, *record, log});
      break;
    case RAW_HEAP:
    case RAW_HEAP_ITEMS:
      allocations_add(&importer->allocations, offset, record);
      break;
    case RAW_TIMES:
      times_add_part(&importer->times, log, offset, whole);
      break;
    default:
      break;
  }
  importer->logs.items[log].has_records = true;
  compactor_note(&importer->compactor, log, offset, record);
}

// Reads until the log has no more, or about `limit` bytes. Returns how many.
static size_t read_log(Importer *importer, uint32_t log, size_t limit) {
  size_t total = 0, size;
  while (total < limit && (size = raw_reader_visit(importer->reader, log, take_record, importer))) total += size;
  return total;
}

static void find_logs(Importer *importer) {
  size_t count = raw_reader_find_logs(importer->reader);
  while (importer->logs.count < count) {
    uint32_t log = (uint32_t)importer->logs.count, earlier = raw_reader_continued_log(importer->reader, log);
    if (earlier != RAW_NO_LOG) spaces_continue_log(&importer->spaces, log, earlier);
    VECTOR_PUSH(&importer->live_logs, log);
    VECTOR_PUSH(&importer->logs, (Log){0});
  }
}

// A process that shares its memory with a final one can still write to a dormant log, and can fork.
static void read_dormant_parent(Importer *importer, uint32_t log) {
  uint32_t inherited;
  log = raw_reader_parent_log(importer->reader, log, &inherited);
  if (log == RAW_NO_LOG || !importer->logs.items[log].is_dormant) return;
  read_log(importer, log, SIZE_MAX);
}

// The order of the paths breaks ties in reports, so in a reproducible run it must not depend on when trees end.
static bool merges_early(const Importer *importer) {
  return importer->merger && !raw_reader_header(importer->reader)->plan.reproducible;
}

static void copy_a_tree_ahead(Importer *importer) {
  const Generation *generation = merges_early(importer) ? backlog_growing(&importer->backlog, &importer->trees) : NULL;
  bool has_news = generation && call_paths_copy_ahead(importer->merger, generation);
  importer->copied_ahead = has_news ? (uint32_t)(generation - importer->trees.all.items) + 1 : 0;
}

static void start_round(Importer *importer) {
  importer->is_behind = false;
  copy_a_tree_ahead(importer);
  importer->may_fold |= tasks_refresh(&importer->tasks) && !importer->functions.is_probed;  // children share counters
  size_t known = importer->logs.count, kept = 0;
  VECTOR_EACH(log, &importer->live_logs) {
    if (!importer->logs.items[*log].is_dormant) importer->live_logs.items[kept++] = *log;
  }
  importer->live_logs.count = kept;
  importer->live_logs_read = 0;
  find_logs(importer);
  for (size_t log = known; log < importer->logs.count; log++) read_dormant_parent(importer, (uint32_t)log);
}

static bool is_inherited(const Importer *importer, uint32_t log) {
  uint32_t inherited;
  for (uint32_t heir = log + 1; heir < importer->logs.count; heir++)
    if (raw_reader_parent_log(importer->reader, heir, &inherited) == log) return true;
  return false;
}

// Returns whether it read anything. If not, this round has read them all.
static bool read_live_logs(Importer *importer) {
  size_t total = 0;
  for (; importer->live_logs_read < importer->live_logs.count; importer->live_logs_read++) {
    uint32_t log = importer->live_logs.items[importer->live_logs_read];
    total += read_log(importer, log, BYTES_PER_POLL - total);
    if (total >= BYTES_PER_POLL) break;
    const Process *owner = owner_of(importer, log);
    importer->logs.items[log].is_dormant =
        importer->logs.items[log].is_legacy ? is_inherited(importer, log) : owner && owner->is_final;
  }
  return total;
}

static void read_all_logs(Importer *importer) {
  find_logs(importer);
  for (uint32_t log = 0; log < importer->logs.count; log++) read_log(importer, log, SIZE_MAX);
}

static void fold_from_bank(Importer *importer, uint32_t tenancy) {
  if (importer->banks.tenancies.items[tenancy].is_folded) return;
  banks_read_values(&importer->banks, tenancy);
  read_log(importer, importer->banks.tenancies.items[tenancy].log, SIZE_MAX);
  banks_fold_values(&importer->banks, tenancy);
}

// Returns whether it folded any.
static bool fold_final_tenancies(Importer *importer) {
  size_t kept = 0, folded = 0;
  for (size_t i = 0; i < importer->unfolded.count; i++) {
    uint32_t index = importer->unfolded.items[i];
    const Tenancy *tenancy = &importer->banks.tenancies.items[index];
    if (tenancy->is_folded) continue;
    const Process *process = tasks_process_of_thread(&importer->tasks, tenancy->thread);
    if (process && process->is_final && folded < FOLDS_PER_POLL) {
      read_log(importer, tenancy->log, SIZE_MAX);
      fold_from_bank(importer, index);
      folded++;
    } else {
      importer->unfolded.items[kept++] = index;
    }
  }
  importer->unfolded.count = kept;
  importer->may_fold = folded == FOLDS_PER_POLL;
  if (!importer->may_fold) compactor_run(&importer->compactor);
  return folded;
}

// The last steps need memory in proportion to the pieces and the paths. Returns whether there was anything to do.
static bool warm_memory(Importer *importer) {
  enum { BYTES_PER_PIECE = 80, BYTES_PER_PATH = 56, LEAST_NEW_BYTES = 640 << 10 };
  size_t bytes = importer->pieces.all.count * BYTES_PER_PIECE + call_paths_count(importer->merger) * BYTES_PER_PATH;
  if (bytes < importer->warmed_bytes + importer->warmed_bytes / 8 + LEAST_NEW_BYTES) return false;
  return malloc_tuning_warm(importer->warmed_bytes = bytes);
}

static bool merge_a_tree(Importer *importer) {
  if (!merges_early(importer)) return false;
  if (importer->copied_ahead) {
    importer->is_behind =
        call_paths_place_ahead(importer->merger, &importer->trees.all.items[importer->copied_ahead - 1]);
    importer->copied_ahead = 0;
    return true;
  }
  Generation *generation = backlog_next(&importer->backlog, &importer->trees, &importer->tasks);
  if (generation) call_paths_merge_early(importer->merger, generation);
  return generation;
}

bool import_poll(Importer *importer) {
  if (!importer->is_in_round) start_round(importer);
  importer->is_in_round = read_live_logs(importer) || (importer->may_fold && fold_final_tenancies(importer)) ||
                          ledger_work_ahead(&importer->ledger) ||
                          functions_work_ahead(&importer->functions, &importer->pieces) || merge_a_tree(importer) ||
                          warm_memory(importer);
  return importer->is_in_round || importer->is_behind;
}

static uint32_t pid_in_perf_map(void *importer, uint32_t log) {
  const Process *owner = owner_of(importer, log);
  return !owner ? 0 : owner->shown_pid ? owner->shown_pid : owner->pid;
}

static void warn_of_loss(Importer *importer, const char *subject, const char *text) {
  warnings_list_gap(&importer->warnings, 0, ASPECT_COUNTS, subject, text, text);
}

static void warn_of_losses(Importer *importer) {
  const RawHeader *header = raw_reader_header(importer->reader);
  if (header->failure[0]) {
    char *subject = memory_format("census itself failed (%.*s),", (int)sizeof header->failure, header->failure);
    warn_of_loss(importer, subject, "so some counts are lost");
    free(subject);
  }
  uint32_t losses = header->losses;
  if (losses & RAW_LOSS_NO_SPACE)
    warn_of_loss(importer, "the raw file",
                 "ran out of room, so some counts are lost; set TMPDIR to a folder with more space, or see ulimit -f");
  if (losses & RAW_LOSS_NO_MEMORY)
    warn_of_loss(importer, "a limit on memory or mappings", "was reached, so some counts are lost; see ulimit -v");
  if (losses & ~(uint32_t)(RAW_LOSS_NO_SPACE | RAW_LOSS_NO_MEMORY))
    raw_reader_note_damage(importer->reader, "its header is overwritten");
  const char *damage = raw_reader_damage(importer->reader);
  if (damage) {
    char *subject = memory_format("the raw file is damaged (%s),", damage);
    warn_of_loss(importer, subject, "so counts may be lost or wrong; the program may have written over it");
    free(subject);
  } else if (!importer->tasks.processes.count) {
    warn_of_loss(importer, "no process", "had been recorded yet, so nothing is counted");
  }
}

void import_add_warning(Importer *importer, const char *text) { warnings_add(&importer->warnings, text); }

void import_add_gap(Importer *importer, Aspect aspect, const char *text) {
  warnings_add_gap(&importer->warnings, 0, aspect, text);
}

Profile *import_finish(Importer *importer, const ImportRun *run) {
  Profile *profile = importer->profile;
  assert(profile);
  read_all_logs(importer);
  tasks_find_survivors(&importer->tasks);
  tasks_refresh(&importer->tasks);
  read_all_logs(importer);
  trees_read(&importer->trees, &importer->tasks);
  read_all_logs(importer);
  // Threads that start from here on are too late for this profile.
  for (size_t i = 0, count = importer->unfolded.count; i < count; i++)
    fold_from_bank(importer, importer->unfolded.items[i]);
  trees_close(&importer->trees);
  digests_apply(&importer->digests, &importer->spaces, &importer->ledger, importer->logs.count);
  digests_free(&importer->digests);
  banks_free(&importer->banks);
  regions_discard(&importer->regions, &importer->ledger, &importer->tasks);
  regions_keep_callers(&importer->ledger, &importer->trees);
  bool is_probed = importer->functions.is_probed;
  if (is_probed) probed_add_scopes(&importer->trees, &importer->ledger);
  ledger_close(&importer->ledger);
  pieces_close(&importer->pieces);

  VECTOR_EACH(scope, &importer->ledger.scopes) tasks_require_thread(&importer->tasks, scope->thread);
  tasks_export(&importer->tasks, run, profile, &importer->warnings);
  if (is_probed) probed_mark_spaces(&importer->trees, &importer->pieces, &importer->spaces);
  spaces_settle(&importer->spaces, &importer->pieces, &importer->warnings);
  if (is_probed) probed_claim_functions(&importer->trees, &importer->pieces, &importer->functions);
  generated_read_names(&importer->spaces, &importer->functions.scripts, pid_in_perf_map, importer, &importer->warnings);
  call_paths_merge_beside(importer->merger);
  assemble_counts(&importer->ledger, &importer->functions, &importer->tasks, &importer->regions);
  importer->paths = call_paths_export(importer->merger, &importer->trees, &importer->ledger, &importer->functions,
                                      &importer->warnings);
  importer->merger = NULL;
  path_blocks_export(&importer->stretches, &importer->trees, &importer->functions, &importer->warnings);
  times_export(&importer->times, &importer->ledger, &importer->trees, &importer->functions, &importer->tasks,
               &importer->warnings);
  allocations_export(&importer->allocations, &importer->trees, &importer->tasks, profile, &importer->warnings);
  metrics_export(&importer->metrics, &importer->trees, &importer->tasks, &importer->functions);
  events_export(&importer->events, &importer->trees, &importer->functions);
  assemble_setting(profile, run);
  if (is_probed) probed_finish(raw_reader_header(importer->reader), &importer->functions);
  labels_export(&importer->functions);
  regions_warn(raw_reader_header(importer->reader), profile, &importer->warnings);
  variations_export(raw_reader_header(importer->reader), profile, &importer->warnings);
  runtime_warnings_add(profile, &importer->warnings);
  warn_of_losses(importer);
  spaces_warn_of_debug_files(&importer->spaces, &importer->warnings);
  warnings_export(&importer->warnings, &importer->tasks.process_numbers, profile);
  spill_free(&importer->spill);
  importer->profile = NULL;
  return profile;
}

Dumps import_list_dumps(const Importer *importer) {
  return regions_list_dumps(&importer->regions, &importer->ledger, &importer->tasks);
}

void import_lend_paths(Importer *importer, Profile *profile) { profile->ready_paths = &importer->paths; }

void import_save_caches(Importer *importer) {
  VECTOR_EACH(space, &importer->spaces.all) {
    if (space->binary) binary_save_cache(space->binary);
  }
}

void import_close(Importer *importer) {
  if (!importer) return;
  profile_free(importer->profile);
  banks_free(&importer->banks);
  backlog_free(&importer->backlog);
  call_paths_free(importer->merger);
  paths_free(&importer->paths);
  trees_free(&importer->trees);
  spill_free(&importer->spill);
  regions_free(&importer->regions);
  path_blocks_free(&importer->stretches);
  digests_free(&importer->digests);
  compactor_free(&importer->compactor);
  ledger_free(&importer->ledger);
  functions_free(&importer->functions);
  pieces_free(&importer->pieces);
  spaces_free(&importer->spaces);
  tasks_free(&importer->tasks);
  times_free(&importer->times);
  allocations_free(&importer->allocations);
  metrics_free(&importer->metrics);
  VECTOR_FREE(&importer->events);
  warnings_free(&importer->warnings);
  raw_reader_close(importer->reader);
  VECTOR_FREE(&importer->logs);
  VECTOR_FREE(&importer->live_logs);
  VECTOR_FREE(&importer->unfolded);
  free(importer);
}
