// Reads limits.
#include "compare/gate/limits.h"

#include <string.h>

#include "base/pattern.h"
#include "base/suggest.h"
#include "compare/diff/soundness.h"
#include "compare/gate/statement.h"

enum { MAX_LIMITS = 10000, MAX_EXIT_STATUS = 255 };

static const char GROWTH[] = "growth";

bool limits_are_alike(const Limit *left, const Limit *right) {
  if (left->level != right->level || left->bound != right->bound) return false;
  return strcmp(limit_metric(left), limit_metric(right)) == 0 && left->amount.is_percent == right->amount.is_percent;
}

static bool read_model(const char *value, Limit *limit, Error *err) {
  limit->bound = strcasecmp(value, "same") == 0 ? BOUND_SAME_MODEL : BOUND_MODEL;
  if (limit->level == LEVEL_MODULE || level_is_of_scopes(limit->level))
    return error_set(err, "only the run and functions have a growth, not a %s", cost_level_name(limit->level));
  return limit->bound == BOUND_SAME_MODEL || fit_parse(value, &limit->model) ||
         error_set(err,
                   "growth cannot be '%s'; choose same, 1, log n, n, n log n, n^2, n^3, 2^n or a power such as n^1.5",
                   value);
}

static bool read_bound(const Setting *setting, Limit *limit, Arena *arena, Error *err) {
  limit->cost = own_instructions;
  if (strcmp(setting->key, GROWTH) == 0) return read_model(setting->value, limit, err);
  limit->cost = cost_name_parse(setting->key, arena);
  Suggestions near = {.wanted = setting->key};
  suggest_offer(&near, GROWTH);
  if (near.count) return error_set(err, "there is no metric '%s'; did you mean '%s'?", setting->key, GROWTH);
  Amount *amount = &limit->amount;
  if (!amount_parse(setting->value, amount, err)) return error_prefix(err, "%s", setting->key);
  limit->bound = amount->sign < 0 ? BOUND_FALL : amount->sign || amount->is_percent ? BOUND_RISE : BOUND_CEILING;
  return true;
}

static bool is_pattern(const char *text, Error *err) {
  Pattern *pattern = pattern_compile(text, err);
  pattern_free(pattern);
  return pattern != NULL;
}

static bool same_pattern(const char *left, const char *right) {
  return left && right ? strcmp(left, right) == 0 : left == right;
}

// NULL if there is none.
static Limit *find_twin(Limits *limits, const Limit *limit) {
  VECTOR_EACH(other, &limits->all) {
    if (limits_are_alike(other, limit) && same_pattern(other->pattern, limit->pattern)) return other;
  }
  return NULL;
}

static bool is_from_option(const Limit *limit) { return strncmp(limit->origin, "--", 2) == 0; }

// `subject` has the level, the pattern and the origin.
static bool add_limits(Limits *limits, Limit subject, const Statement *statement, Error *err) {
  if (!statement->settings.count)
    return error_set(err, "there is no METRIC=LIMIT here, such as instructions=2%% or calls=1000");
  if (subject.pattern && strcmp(subject.pattern, "*") == 0) subject.pattern = NULL;
  if (subject.pattern && !is_pattern(subject.pattern, err)) return false;
  VECTOR_EACH(setting, &statement->settings) {
    Limit limit = subject;
    limit.text = setting->value;
    if (!read_bound(setting, &limit, &limits->arena, err)) return false;
    Limit *twin = find_twin(limits, &limit);
    if (twin && is_from_option(twin) == is_from_option(&limit) && strcmp(twin->text, limit.text) != 0)
      return error_set(err, "%s is limited to %s already, by %s", limit_metric(twin), twin->text, twin->origin);
    if (limits->all.count == MAX_LIMITS) return error_set(err, "there are more than %d limits", MAX_LIMITS);
    if (twin)
      *twin = limit;
    else
      VECTOR_PUSH(&limits->all, limit);
  }
  return true;
}

static bool add_least_change(Limits *limits, const char *metric, const char *text, Error *err) {
  LeastChange change = {.metric = metric};
  if (!amount_parse(text, &change.amount, err)) return false;
  VECTOR_PUSH(&limits->least_changes, change);
  return change.amount.sign >= 0 || error_set(err, "a least change cannot be negative");
}

// From `first` on, with a blank between them.
static const char *join_words(Limits *limits, const Statement *statement, size_t first) {
  Text text = {0};
  for (size_t i = first; i < statement->words.count; i++)
    text_add_format(&text, "%s%s", i > first ? " " : "", statement->words.items[i]);
  const char *joined = arena_string(&limits->arena, text_string(&text));
  VECTOR_FREE(&text);
  return joined;
}

static bool set_least_changes(Limits *limits, const char *for_all, const Statement *statement, Error *err) {
  if ((*for_all || !statement->settings.count) && !add_least_change(limits, NULL, for_all, err)) return false;
  VECTOR_EACH(setting, &statement->settings)
  if (!add_least_change(limits, cost_name_parse(setting->key, &limits->arena).metric, setting->value, err))
    return false;
  return true;
}

static bool read_exit_status(Limits *limits, const char *text, Error *err) {
  Amount status;
  limits->exit_status = ANY_EXIT_STATUS;
  if (strcasecmp(text, "any") == 0) return true;
  if (!amount_parse(text, &status, err) || status.sign || status.is_percent || status.value > MAX_EXIT_STATUS)
    return error_set(err, "an exit status is a number up to %d, or `any`, not '%s'", MAX_EXIT_STATUS, text);
  limits->exit_status = (int)status.value;
  return true;
}

static bool add_ignored(Limits *limits, const char *pattern, Error *err) {
  VECTOR_PUSH(&limits->ignore, pattern);
  return is_pattern(pattern, err);
}

bool limits_allow_removed(Limits *limits, const char *pattern, Error *err) {
  VECTOR_PUSH(&limits->removed, pattern);
  return is_pattern(pattern, err);
}

static bool read_limit_line(Limits *limits, CostLevel level, const Statement *statement, const char *origin,
                            Error *err) {
  const char *pattern = join_words(limits, statement, 1);
  if (level == LEVEL_RUN && *pattern && statement->settings.count)
    return error_set(err, "`run` takes no name, but '%s' follows it", pattern);
  return add_limits(limits, (Limit){level, *pattern ? pattern : NULL, .origin = origin}, statement, err);
}

static bool refuse_keyword(const char *word, Error *err) {
  static const char *const keywords[] = {"run",    "module",     "region",      "benchmark",    "function",
                                         "ignore", "min-change", "exit-status", "allow-removed"};
  Suggestions near = {.wanted = word};
  for (size_t i = 0; i < COUNT_OF(keywords); i++) suggest_offer(&near, keywords[i]);
  error_set(err, "a line cannot begin with '%s'", word);
  if (suggest_append(&near, "", err)) return false;
  error_append(err, "; write METRIC=LIMIT, as in instructions=2%%, or begin with");
  for (size_t i = 0; i < COUNT_OF(keywords); i++) error_append(err, "%s %s", i ? "," : "", keywords[i]);
  return false;
}

typedef struct {
  Limits *limits;
  const char *path;
} LimitsFile;

// A line that has one value may be `KEY VALUE` or `KEY = VALUE`.
static bool read_line(void *context, const Statement *statement, uint32_t line, Error *err) {
  const LimitsFile *file = context;
  Limits *limits = file->limits;
  bool is_one_setting = !statement->words.count && statement->settings.count == 1;
  const char *keyword = is_one_setting           ? statement->settings.items->key
                        : statement->words.count ? statement_keyword(statement->words.items[0], &limits->arena)
                                                 : "run";
  const char *rest = is_one_setting ? statement->settings.items->value : join_words(limits, statement, 1);
  bool is_plain = is_one_setting || !statement->settings.count;
  if (strcmp(keyword, "min_change") == 0)
    return set_least_changes(limits, rest, is_plain ? &(Statement){0} : statement, err);
  if (strcmp(keyword, "exit_status") == 0 || strcmp(keyword, "ignore") == 0 || strcmp(keyword, "allow_removed") == 0) {
    if (!is_plain) return error_set(err, "this line takes no METRIC=LIMIT; put quotes around a name that holds an =");
    return (keyword[0] == 'e'   ? read_exit_status
            : keyword[0] == 'i' ? add_ignored
                                : limits_allow_removed)(limits, rest, err);
  }
  CostLevel level = 0;
  while (!is_one_setting && level < LEVEL_COUNT && strcmp(keyword, cost_level_name(level)) != 0) level++;
  if (level == LEVEL_COUNT) return refuse_keyword(statement->words.items[0], err);
  Error origin;
  error_set(&origin, "%s:%u", file->path, line);
  return read_limit_line(limits, level, statement, arena_string(&limits->arena, origin.text), err);
}

bool limits_read_file(Limits *limits, const char *path, Error *err) {
  return statements_read(path, read_line, &(LimitsFile){limits, path}, &limits->arena, err);
}

bool limits_add(Limits *limits, CostLevel level, const char *text, Error *err) {
  static const char *const options[LEVEL_COUNT] = {"--limit", "--module-limit", "--region-limit", "--benchmark-limit",
                                                   "--function-limit"};
  const char *option = options[level];
  char *copy = arena_string(&limits->arena, text), *colon = strrchr(copy, ':');
  if (colon) *colon = '\0';
  Statement statement = {0};
  bool done = statement_parse(colon ? colon + 1 : copy, &statement, &limits->arena, err);
  if (done && (statement.words.count || !statement.settings.count))
    done = error_set(err, "write %sMETRIC=LIMIT, as in instructions=2%%", level == LEVEL_RUN ? "" : "[PATTERN:]");
  if (done && colon && level == LEVEL_RUN)
    done = error_set(
        err,
        "it is for the whole run; a name needs --function-limit, --module-limit, --region-limit or --benchmark-limit");
  done = done && add_limits(limits, (Limit){level, colon ? copy : NULL, .origin = option}, &statement, err);
  statement_free(&statement);
  return done || error_prefix(err, "%s %s", option, text);
}

bool limits_set_least_change(Limits *limits, const char *text, Error *err) {
  Statement statement = {0};
  bool done = statement_parse(text, &statement, &limits->arena, err) &&
              set_least_changes(limits, join_words(limits, &statement, 0), &statement, err);
  statement_free(&statement);
  return done || error_prefix(err, "--min-change");
}

bool limits_set_exit_status(Limits *limits, const char *text, Error *err) {
  return read_exit_status(limits, text, err) || error_prefix(err, "--exit-status");
}

void limits_free(Limits *limits) {
  VECTOR_FREE(&limits->all);
  VECTOR_FREE(&limits->least_changes);
  VECTOR_FREE(&limits->ignore);
  VECTOR_FREE(&limits->removed);
  arena_free(&limits->arena);
}
