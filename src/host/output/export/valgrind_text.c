// What the formats of callgrind and cachegrind have in common.
#include <ctype.h>

#include "base/valgrind_names.h"
#include "export/formats.h"
#include "query/paths/frames.h"

const char *export_valgrind_name(const Export *export, uint32_t frame) {
  const ProfileNames *names = frame_names(export->profile, frame);
  return export->options->part ? valgrind_function_name(names->name, names->full_name, names->symbol)
                               : names->full_name;
}

void export_add_events(Export *export) {
  text_add(&export->text, "events:");
  for (size_t i = 0; i < export->query.shown; i++) {
    const Metric *metric = &export->query.metrics.items[i];
    text_add(&export->text, " ");
    for (const char *c = metric->is_instructions ? "Ir" : metric_label(metric, &export->notes->arena); *c; c++)
      text_add_bytes(&export->text, isalnum((unsigned char)*c) ? c : "_", 1);
  }
  text_add(&export->text, "\n");
}

void export_add_values(Export *export, const uint64_t *values) {
  for (size_t i = 0; i < export->query.shown; i++) {
    text_add(&export->text, " ");
    text_add_number(&export->text, values[i], false);
  }
  text_add(&export->text, "\n");
}

void export_add_totals(Export *export, const char *key, const uint64_t *totals) {
  text_add(&export->text, key);
  export_add_values(export, totals);
  for (size_t i = 0; export->options->part && i < export->query.shown; i++)
    export->options->part->totals[i] += totals[i];
}
