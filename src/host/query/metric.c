// Finds metrics by their names.
#include "query/metric.h"

#include <ctype.h>
#include <string.h>

#include "base/suggest.h"
#include "base/text.h"
#include "profile/gaps.h"

static int fold(char character) { return character == '-' ? '_' : tolower((unsigned char)character); }

// What follows the word in the text; NULL if the text does not begin with it.
static const char *after(const char *text, const char *word) {
  for (; *word; word++, text++)
    if (fold(*text) != fold(*word)) return NULL;
  return text;
}

static bool is_bare_name(const Metric *metric, const char *name) {
  const char *rest = after(name, metric->name);
  if (rest && metric->unit == UNIT_NANOSECONDS && after(rest, "_ns")) rest += strlen("_ns");
  return rest && !*rest;
}

static bool is_full_name(const Metric *metric, const char *tool, const char *name) {
  const char *rest = tool ? after(name, tool) : NULL;
  return rest && (*rest == ':' || *rest == '.') && is_bare_name(metric, rest + 1);
}

bool metric_has_name(const Metric *metric, const char *name) {
  return is_bare_name(metric, name) || is_full_name(metric, metric->tool, name) ||
         (!metric->described && is_full_name(metric, "census", name));
}

const Metric *metric_known(const char *name) {
  for (size_t i = 0; metric_at(i); i++)
    if (metric_has_name(metric_at(i), name)) return metric_at(i);
  return NULL;
}

Metrics metrics_recorded(const Profile *profile) {
  Metrics metrics = {0};
  Error ignored;
  for (size_t i = 0; metric_at(i); i++)
    if (metric_at(i)->is_recorded(profile, metric_at(i), &ignored)) VECTOR_PUSH(&metrics, *metric_at(i));
  VECTOR_EACH(described, &profile->metrics) VECTOR_PUSH(&metrics, metric_described(described, profile));
  return metrics;
}

bool metrics_choose(const Metrics *metrics, const char *name, const Metric **chosen, Error *err) {
  size_t matches = 0;
  VECTOR_EACH(metric, metrics) {
    if (!metric_has_name(metric, name)) continue;
    if (metric->described || !matches) *chosen = metric;
    matches += metric->described != NULL;
    if (metric->is_instructions || (metric->described && !metric->shares_name && !strcmp(metric->name, name)))
      return true;
  }
  if (matches <= 1) return true;
  error_set(err, "several tools have the metric '%s'", name);
  const char *lead = "; use";
  VECTOR_EACH(metric, metrics) {
    if (!metric->described || !metric_has_name(metric, name)) continue;
    error_append(err, "%s %s:%s", lead, metric->tool, metric->name);
    lead = ",";
  }
  return false;
}

static bool refuse_name(const Metrics *recorded, const char *name, Error *err) {
  Arena arena = {0};
  Suggestions near = {.wanted = name};
  for (size_t i = 0; metric_at(i); i++) suggest_offer(&near, metric_at(i)->name);
  error_set(err, "this profile has no metric '%s'", name);
  const char *lead = "; it has";
  for (int is_own = 0; is_own <= 1; is_own++) {
    VECTOR_EACH(metric, recorded) {
      if ((metric->described == NULL) != is_own) continue;
      error_append(err, "%s %s", lead, metric_label(metric, &arena));
      lead = ",";
    }
  }
  suggest_append(&near, "", err);
  arena_free(&arena);
  return false;
}

bool metric_find(const Profile *profile, const char *name, Metric *metric, Error *err) {
  Metrics recorded = metrics_recorded(profile);
  const Metric *chosen = metric_known(name);
  bool done = metrics_choose(&recorded, name, &chosen, err) &&
              (chosen ? chosen->is_recorded(profile, chosen, err) : refuse_name(&recorded, name, err));
  if (done && chosen) *metric = *chosen;
  VECTOR_FREE(&recorded);
  return done;
}

bool metric_split_list(const char *list, ProfileTexts *names, Arena *arena, Error *err) {
  for (char *rest = list ? arena_string(arena, list) : NULL; rest;) {
    const char *name = text_trim(strsep(&rest, ","));
    if (!*name) return error_set(err, "--metric takes names with commas between them, as in instructions,syscalls");
    VECTOR_PUSH(names, name);
  }
  return true;
}

bool metric_check_lines(const Metric *metric, Error *err) {
  return metric->sum != DOES_NOT_ADD_UP ||
         error_set(err, "%s is that of a whole call, so no line has it; see `census tree --metric %s`", metric->name,
                   metric->name);
}

const char *metric_find_gap(const Metric *metric, const Profile *profile, const bool *scopes) {
  const char *gap = NULL;
  for (Aspect aspect = 0; !gap && metric->aspects >> aspect; aspect++)
    if (metric->aspects >> aspect & 1) gap = profile_find_gap(profile, aspect, scopes);
  return gap;
}

const char *metric_full_name(const Metric *metric, Arena *arena) {
  return metric->described ? arena_format(arena, "%s:%s", metric->tool, metric->name) : metric->name;
}

const char *metric_label(const Metric *metric, Arena *arena) {
  return metric->shares_name ? metric_full_name(metric, arena) : metric->name;
}

const char *metric_key(const Metric *metric, Arena *arena) {
  const char *label = metric_label(metric, arena);
  return metric->unit == UNIT_NANOSECONDS ? arena_format(arena, "%s_ns", label) : label;
}
