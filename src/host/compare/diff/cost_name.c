// Reads the names of costs.
#include "compare/diff/cost_name.h"

#include <string.h>

#include "base/suggest.h"

#define INCLUSIVE "inclusive"

const CostName own_instructions = {"instructions", false, {"instructions", INCLUSIVE}};
const CostName inclusive_instructions = {"instructions", true, {"instructions", INCLUSIVE}};

CostName cost_name_parse(const char *text, Arena *arena) {
  size_t length = strlen(INCLUSIVE);
  if (strcasecmp(text, INCLUSIVE) == 0) return inclusive_instructions;
  bool is_inclusive = strncasecmp(text, INCLUSIVE, length) == 0 && strchr("_-", text[length]);
  const char *name = is_inclusive ? text + length + 1 : text;
  const Metric *known = metric_known(name);
  if (known == instructions_metric) return is_inclusive ? inclusive_instructions : own_instructions;
  bool is_plain = known && (known->holds_name || !strpbrk(name, ":."));
  const char *key = is_plain ? metric_key(known, arena) : arena_string(arena, name);
  return (CostName){is_plain ? known->name : key, is_inclusive, {key, arena_format(arena, INCLUSIVE "_%s", key)}};
}

bool cost_names_parse(const char *list, CostNames *names, Arena *arena, Error *err) {
  ProfileTexts words = {0};
  bool done = metric_split_list(list, &words, arena, err);
  VECTOR_EACH(word, &words) {
    CostName name = cost_name_parse(*word, arena);
    bool is_new = true;
    VECTOR_EACH(earlier, names) is_new &= strcmp(cost_key(*earlier), cost_key(name)) != 0;
    if (is_new) VECTOR_PUSH(names, name);
  }
  VECTOR_FREE(&words);
  return done;
}

bool cost_name_refuse(CostName name, const Metrics *others, Error *err) {
  Suggestions near = {.wanted = name.metric};
  suggest_offer(&near, INCLUSIVE);
  for (size_t i = 0; metric_at(i); i++) suggest_offer(&near, metric_at(i)->name);
  VECTOR_EACH(other, others) if (!metric_known(other->name)) suggest_offer(&near, other->name);
  error_set(err, "there is no metric '%s'", name.metric);
  if (suggest_append(&near, "", err)) return false;
  VECTOR_EACH(other, others) error_append(err, "%s %s", other == others->items ? "; choose" : ",", other->name);
  return false;
}
