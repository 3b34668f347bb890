// Turns names, numbers and source lines into JSON values.
#include "html/values.h"

#include <math.h>

#include "base/text.h"

enum { TAB_COLUMNS = 8, MAX_LINE_BYTES = 400 };

void value_write(json_t *value, Text *text) {
  if (json_is_array(value)) {
    VECTOR_PUSH(text, '[');
    for (size_t i = 0, count = json_array_size(value); i < count; i++) {
      if (i) VECTOR_PUSH(text, ',');
      value_write(json_array_get(value, i), text);
    }
    VECTOR_PUSH(text, ']');
  } else if (json_is_object(value)) {
    VECTOR_PUSH(text, '{');
    for (void *member = json_object_iter(value); member;) {
      text_add_json(text, json_object_iter_key(member));
      VECTOR_PUSH(text, ':');
      value_write(json_object_iter_value(member), text);
      if ((member = json_object_iter_next(value, member))) VECTOR_PUSH(text, ',');
    }
    VECTOR_PUSH(text, '}');
  } else if (json_is_integer(value)) {
    json_int_t number = json_integer_value(value);
    if (number < 0) VECTOR_PUSH(text, '-');
    text_add_number(text, number < 0 ? -(uint64_t)number : (uint64_t)number, false);
  } else if (json_is_string(value)) {
    text_add_json(text, json_string_value(value));
  } else if (json_is_real(value)) {
    text_add_format(text, "%.17g", json_real_value(value));
  } else {
    text_add(text, json_is_null(value) ? "null" : json_is_true(value) ? "true" : "false");
  }
}

json_t *value_text(const char *text) {
  if (!text) return json_null();
  Text escaped = {0};
  text_add_escaped(&escaped, text);
  json_t *value = json_string_nocheck(text_string(&escaped));
  VECTOR_FREE(&escaped);
  return value;
}

json_t *value_texts(const char *const *texts, size_t count) {
  json_t *array = json_array();
  for (size_t i = 0; i < count; i++) value_push(array, value_text(texts[i]));
  return array;
}

json_t *value_command(const ProfileTexts *words) {
  Text text = {0};
  text_add_command(&text, words->items, words->count);
  json_t *value = value_text(text_string(&text));
  VECTOR_FREE(&text);
  return value;
}

json_t *value_real(double real) { return isfinite(real) ? json_real(real) : json_null(); }

json_t *value_unit(const Metric *metric) {
  static const char *const units[] = {[UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "ns", [UNIT_BYTES] = "bytes"};
  return json_string(units[metric->unit]);
}

// Tabs become spaces, and a very long line is cut.
json_t *value_source_line(const SourceText *source, uint32_t line) {
  const char *bytes = source ? source_text_line(source, line) : NULL;
  if (!bytes) return json_null();
  Text text = {0};
  for (uint32_t code; *bytes && text.count < MAX_LINE_BYTES;) {
    size_t length = text_decode(bytes, &code);
    if (!length) length = 1;
    if (*bytes == '\t')
      text_add_repeated(&text, ' ', TAB_COLUMNS - text.count % TAB_COLUMNS);
    else
      text_add_bytes(&text, bytes, length);
    bytes += length;
  }
  if (*bytes) text_add(&text, "…");
  json_t *value = value_text(text_string(&text));
  VECTOR_FREE(&text);
  return value;
}
