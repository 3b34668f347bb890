// A rank keeps the number that its launcher gave it, unless an earlier file has that. Others take the lowest free ones.
#include "compare/merge/runs.h"

#include <sys/param.h>

#include "base/machine.h"
#include "compare/merge/rows.h"
#include "profile/gaps.h"
#include "query/ranks.h"

typedef struct {
  size_t first, count;  // of the result's ranks, before they are sorted
  uint64_t identity;
} Share;

// A text that some of the parts have.
typedef struct {
  const char *text;
  size_t part;  // the first that has it
  size_t parts;
} Saying;

typedef struct {
  Interner keys;
  VECTOR(Saying) all;
} Sayings;

struct Runs {
  Merger *merger;
  Profile *result;
  size_t part_count;
  Share *shares;
  VECTOR(uint32_t) numbers;  // of the ranks, before they are sorted
  Sayings options, warnings, params;
  Map recordings;  // from a rank's identity to the path of its part
  const char *first_path, *method;
  bool has_paths, has_copies;
};

Runs *merge_runs_new(Merger *merger, size_t part_count) {
  Runs *runs = memory_zeroed(1, sizeof *runs);
  *runs = (Runs){merger, merger->result, part_count, .shares = memory_zeroed(part_count, sizeof(Share))};
  return runs;
}

void merge_runs_free(Runs *runs) {
  Sayings *all[] = {&runs->options, &runs->warnings, &runs->params};
  for (size_t i = 0; i < COUNT_OF(all); i++) {
    interner_free(&all[i]->keys);
    VECTOR_FREE(&all[i]->all);
  }
  free(runs->shares);
  VECTOR_FREE(&runs->numbers);
  map_free(&runs->recordings);
  free(runs);
}

// The caller has made its key.
static void hear(Runs *runs, Sayings *sayings, const char *text, const Part *part, Map *uses) {
  uint32_t number = interner_end_distinct(&sayings->keys, uses);
  if (number == sayings->all.count)
    VECTOR_PUSH(&sayings->all, (Saying){arena_string(&runs->result->arena, text), part->position, 0});
  sayings->all.items[number].parts++;
}

static void hear_texts(Runs *runs, Sayings *sayings, const ProfileTexts *texts, const Part *part) {
  Map uses = {0};
  VECTOR_EACH(text, texts) {
    if (strncmp(*text, PROFILE_LACKS_RANKS, strlen(PROFILE_LACKS_RANKS)) == 0) continue;  // it may no longer hold
    interner_add_text(&sayings->keys, *text);
    hear(runs, sayings, *text, part, &uses);
  }
  map_free(&uses);
}

static void hear_params(Runs *runs, const Part *part) {
  Map uses = {0};
  VECTOR_EACH(param, &part->profile->params) {
    if (!part->position) rows_append(runs->result, rows_table(SLOT(params)), param);
    rows_add_to_key(&runs->params.keys, rows_table(SLOT(params)), param, NULL);
    hear(runs, &runs->params, param->name, part, &uses);
  }
  map_free(&uses);
}

static uint64_t identity_of(const Profile *profile) {
  const uint64_t words[] = {profile->run.instructions, profile->run.wall_time_ns, profile->ranks.count,
                            profile->scopes.count, profile_has_paths(profile)};
  return hash_bytes(words, sizeof words);
}

// No two recordings have one pid and took the same nanoseconds. A copy may be meant, but not where a pattern such as
// *.data has picked up the result of the last merge.
static bool check_copies(Runs *runs, const Part *part, const ProfileRank *rank, uint32_t pid, Error *err) {
  uint64_t key = hash_bytes((const uint64_t[]){rank->wall_time_ns, pid}, 2 * sizeof(uint64_t));
  const char *earlier = map_get_pointer(&runs->recordings, key), *replaced = runs->merger->options.replaced;
  if (!earlier || !rank->wall_time_ns) {
    map_put(&runs->recordings, key, (uintptr_t)part->path);
  } else if ((earlier == replaced || part->path == replaced) && strcmp(earlier, part->path) != 0) {
    return error_set(err, "%s already holds %s, which would count twice; leave one of them out", replaced,
                     earlier == replaced ? part->path : earlier);
  } else if (!runs->has_copies) {
    runs->has_copies = true;
    merger_warn(runs->merger, "some runs are counted more than once: %s repeats %s", part->path, earlier);
  }
  return true;
}

static bool learn_ranks(Runs *runs, const Part *part, Error *err) {
  const Profile *profile = part->profile;
  Share share = {runs->result->ranks.count, MAX(profile->ranks.count, 1), identity_of(profile)};
  Map pids = {0};  // of each rank's first process, plus one
  for (size_t i = profile->processes.count; i--;)
    map_put(&pids, profile->processes.items[i].rank, (uint64_t)profile->processes.items[i].pid + 1);
  bool done = true;
  for (size_t i = 0; done && i < share.count; i++) {
    ProfileRank rank = profile->ranks.count ? profile->ranks.items[i] : profile_rank_of_run(&profile->run);
    if (!rank.file) rank.file = part->path;
    done = check_copies(runs, part, &rank, (uint32_t)map_get(&pids, rank.number), err);
    VECTOR_PUSH(&runs->numbers, profile->ranks.count ? rank.number : PROFILE_NONE);
    rows_append(runs->result, rows_table(SLOT(ranks)), &rank);
  }
  map_free(&pids);
  runs->shares[part->position] = share;
  return done;
}

static void learn_first(Runs *runs, const Part *part) {
  Profile *result = runs->result;
  result->run = part->profile->run;
  rows_own(&schema_run, &result->run, &result->arena);
  VECTOR_EACH(word, &part->profile->command) rows_append(result, rows_table(SLOT(command)), word);
  runs->first_path = part->path;
  runs->has_paths = profile_has_paths(part->profile);
}

static void learn_level(Runs *runs, const Part *part) {
  ProfileRun *run = &runs->result->run;
  if (strcmp(part->profile->run.cpu_level, run->cpu_level) == 0) return;
  run->cpu_level = "mixed";
  merger_warn(runs->merger,
              "the ranks saw different levels of processor, so the same work may count differently; "
              "record them all with one --cpu");
}

static const char *model_of(const Profile *profile, Arena *arena) {
  const char *words = "--cycles";
  VECTOR_EACH(word, &profile->options)
  if (word_is_of_machine(*word)) words = arena_format(arena, "%s %s", words, *word);
  return words;
}

// Counts that were taken in different ways have no sum.
static const char *method_of(const Profile *profile, Arena *arena) {
  if (profile->plan.cycles) return model_of(profile, arena);
  if (profile->plan.coverage)
    return profile->plan.coverage == COVERAGE_BLOCK ? "--coverage=block" : "--coverage=function";
  if (profile->plan.probe) return "--probe";
  return profile_has_paths(profile) ? "call paths" : "--flat";
}

bool merge_runs_learn(Runs *runs, const Part *part, Error *err) {
  const char *method = method_of(part->profile, &runs->result->arena);
  if (!part->position) {
    learn_first(runs, part);
    runs->method = method;
  }
  if (strcmp(method, runs->method) != 0 || profile_has_paths(part->profile) != runs->has_paths)
    return error_set(err, "%s was recorded with %s, and %s with %s; record them all in one way", runs->first_path,
                     runs->method, part->path, method);
  const char *unlike = part->profile->run.unlike_ranks;
  if (unlike) runs->result->run.unlike_ranks = arena_string(&runs->result->arena, unlike);
  learn_level(runs, part);
  if (!learn_ranks(runs, part, err)) return false;
  hear_texts(runs, &runs->options, &part->profile->options, part);
  hear_texts(runs, &runs->warnings, &part->profile->warnings, part);
  hear_params(runs, part);
  return true;
}

static void number_ranks(Runs *runs) {
  Map taken = {0};
  VECTOR_EACH(number, &runs->numbers) {
    if (map_get(&taken, *number)) *number = PROFILE_NONE;
    map_put(&taken, *number, 1);
  }
  uint32_t next = 0;
  for (size_t i = 0; i < runs->numbers.count; i++) {
    while (map_get(&taken, next)) next++;
    if (runs->numbers.items[i] == PROFILE_NONE) runs->numbers.items[i] = next++;
    runs->result->ranks.items[i].number = runs->numbers.items[i];
  }
  map_free(&taken);
}

static void settle_options(Runs *runs) {
  VECTOR_EACH(option, &runs->options.all) {
    VECTOR_PUSH(&runs->result->options, option->text);
    if (option->parts == runs->part_count) continue;
    merger_warn(runs->merger, "only %zu of the %zu profiles were recorded with %s", option->parts, runs->part_count,
                option->text);
    if (!runs->result->run.unlike_ranks) runs->result->run.unlike_ranks = option->text;
  }
}

// The first part's are the first sayings.
static void settle_params(Runs *runs) {
  Profile *result = runs->result;
  result->params.count = 0;
  for (size_t i = 0; i < runs->params.all.count; i++) {
    const Saying *param = &runs->params.all.items[i];
    if (param->parts == runs->part_count)
      result->params.items[result->params.count++] = result->params.items[i];
    else
      merger_warn(runs->merger, "--param %s is left out, since the ranks do not agree on it", param->text);
  }
}

static void settle_warnings(Runs *runs) {
  VECTOR_EACH(warning, &runs->warnings.all) {
    const Share *share = &runs->shares[warning->part];
    uint32_t rank = runs->numbers.items[share->first];
    if (warning->parts == runs->part_count || share->count > 1 || runs->merger->options.omits_ranks)
      merger_warn(runs->merger, "%s", warning->text);
    else if (warning->parts == 1)
      merger_warn(runs->merger, "rank %u: %s", rank, warning->text);
    else
      merger_warn(runs->merger, "rank %u and %zu more: %s", rank, warning->parts - 1, warning->text);
  }
}

static void warn_of_missing_ranks(Runs *runs) {
  Error why;
  if (!profile_lacks_ranks(runs->result, &why)) return;
  runs->result->run.complete = false;
  merger_warn(runs->merger, "%s", why.text);
}

// The status is that of the first rank that failed.
static void settle_run(Profile *result) {
  ProfileRun *run = &result->run;
  run->exit_status = 0;
  run->complete = true;
  run->scheduled_instructions = run->serial_instructions = 0;  // each rank had a schedule of its own
  VECTOR_EACH(rank, &result->ranks) {
    bool has_failure = run->exit_status && run->exit_status != PROFILE_NONE;
    if (rank->exit_status && !has_failure) run->exit_status = rank->exit_status;
    run->wall_time_ns = MAX(run->wall_time_ns, rank->wall_time_ns);
    run->complete &= rank->complete;
  }
}

static int compare_ranks(const void *left_item, const void *right_item) {
  const ProfileRank *left = left_item, *right = right_item;
  return (left->number > right->number) - (left->number < right->number);
}

static int compare_parts(const void *left, const void *right, void *context) {
  const Runs *runs = context;
  const uint32_t *numbers = runs->numbers.items;
  uint32_t first = numbers[runs->shares[*(const size_t *)left].first];
  return first < numbers[runs->shares[*(const size_t *)right].first] ? -1 : 1;
}

size_t *merge_runs_settle(Runs *runs) {
  number_ranks(runs);
  VECTOR_SORT(&runs->result->ranks, compare_ranks);
  settle_run(runs->result);
  warn_of_missing_ranks(runs);
  settle_options(runs);
  profile_read_plan(runs->result);
  settle_params(runs);
  settle_warnings(runs);
  size_t *positions = memory_zeroed(runs->part_count, sizeof *positions);
  for (size_t i = 0; i < runs->part_count; i++) positions[i] = i;
  qsort_r(positions, runs->part_count, sizeof *positions, compare_parts, runs);
  return positions;
}

bool merge_runs_number_ranks(const Runs *runs, Part *part) {
  const Profile *profile = part->profile;
  const Share *share = &runs->shares[part->position];
  if (identity_of(profile) != share->identity || MAX(profile->ranks.count, 1) != share->count) return false;
  for (size_t i = 0; i < share->count; i++)
    map_put(&part->ranks, profile->ranks.count ? profile->ranks.items[i].number : 0,
            (uint64_t)runs->numbers.items[share->first + i] + 1);
  return true;
}
