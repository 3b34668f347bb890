// Matches each key to the plug-in's table of options.
#include "measure/access/settings.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/suggest.h"

// So that a period cannot overflow.
static const uint64_t MAX_BURST = UINT64_MAX / 4;

// Reads up to `end`. Accepts 0x before the digits, and k, M or G after them.
static bool read_number(const char *text, char end, uint64_t *number) {
  static const char SUFFIXES[] = "kMG";
  char *rest;
  errno = 0;
  *number = strtoull(text, &rest, strncmp(text, "0x", 2) == 0 ? 16 : 10);
  if (!isdigit((unsigned char)*text) || errno) return false;
  const char *suffix = *rest ? strchr(SUFFIXES, *rest) : NULL;
  for (const char *step = SUFFIXES; suffix && step <= suffix; step++)
    if (__builtin_mul_overflow(*number, 1000, number)) return false;
  return rest[suffix != NULL] == end;
}

static bool set_sampling(Sampling *sampling, const char *value, Error *err) {
  bool is_sound = value && read_number(value, ':', &sampling->on) &&
                  read_number(strchr(value, ':') + 1, 0, &sampling->off) && sampling->on &&
                  (sampling->on | sampling->off) <= MAX_BURST;
  return is_sound ||
         error_set(err, "sample takes ON:OFF, two numbers of accesses such as 1M:100M, not '%s'", value ? value : "");
}

static bool set_option(const CensusOption *option, const char *value, Error *err) {
  if (option->text) *option->text = value ? value : "";
  if (!option->number || read_number(value ? value : "1", 0, option->number)) return true;
  return error_set(err, "%s takes a whole number, not '%s'", option->key, value);
}

static bool refuse_key(const CensusTool *tool, const char *key, Error *err) {
  Suggestions near = {.wanted = key};
  suggest_offer(&near, "sample");
  for (const CensusOption *option = tool->options; option && option->key; option++) suggest_offer(&near, option->key);
  error_set(err, "it has no key '%s'", key);
  if (suggest_append(&near, "", err)) return false;
  error_append(err, "; its keys are sample=ON:OFF");
  for (const CensusOption *option = tool->options; option && option->key; option++) {
    error_append(err, "; %s", option->key);
    if (option->help) error_append(err, ": %s", option->help);
  }
  return false;
}

static bool apply(Plugin *plugin, const char *key, const char *value, Error *err) {
  for (const CensusOption *option = plugin->tool.options; option && option->key; option++)
    if (strcmp(option->key, key) == 0) return set_option(option, value, err);
  return strcmp(key, "sample") == 0 ? set_sampling(&plugin->sampling, value, err) : refuse_key(&plugin->tool, key, err);
}

bool settings_apply(Plugin *plugin, char *text, Error *err) {
  plugin->sampling = (Sampling){.on = MAX_BURST};
  for (char *value; (value = strsep(&text, ","));) {
    const char *key = strsep(&value, "=");
    if ((*key || value) && !apply(plugin, key, value, err)) return false;
  }
  return true;
}
