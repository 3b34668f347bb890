// The page's data as Jansson values. Each result is a new reference.
#pragma once

#include <jansson.h>

#include "base/text.h"
#include "profile/profile.h"
#include "query/metric.h"
#include "query/source_text.h"

// As compact JSON. Jansson would spend most of its time on looking for cycles.
void value_write(json_t *value, Text *text);

// Any bytes, with control characters and invalid UTF-8 spelt as on the terminal. NULL gives null.
json_t *value_text(const char *text);
json_t *value_texts(const char *const *texts, size_t count);
// One text, quoted as a shell would need it.
json_t *value_command(const ProfileTexts *words);

static inline json_t *value_count(uint64_t count) { return json_integer((json_int_t)count); }
// Null unless it is finite.
json_t *value_real(double real);

// As web/types.d.ts describes Unit.
json_t *value_unit(const Metric *metric);
// Null if there is no such line. The source may be NULL.
json_t *value_source_line(const SourceText *source, uint32_t line);

static inline void value_push(json_t *array, json_t *item) { json_array_append_new(array, item); }
static inline void value_set(json_t *object, const char *key, json_t *item) { json_object_set_new(object, key, item); }
