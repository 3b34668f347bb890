// speedscope's own format: a profile of the type `sampled` for each metric, with a weighted sample for each stack.
#include <inttypes.h>

#include "export/stacks.h"

static const char *const units[] = {[UNIT_COUNT] = "none", [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes"};

typedef struct {
  VECTOR(FrameId) used;
  uint32_t *numbers;  // by FrameId: its index in `used`, plus one
} SharedFrames;

static void add_samples(Export *export, Stacks *stacks, SharedFrames *shared) {
  Text *text = &export->text;
  for (bool first = true; stacks_next(stacks); first = false) {
    text_add(text, first ? "\n[" : ",\n[");
    VECTOR_EACH(frame, &stacks->frames) {
      if (!shared->numbers[*frame]) {
        VECTOR_PUSH(&shared->used, *frame);
        shared->numbers[*frame] = (uint32_t)shared->used.count;
      }
      if (frame != stacks->frames.items) text_add(text, ",");
      text_add_number(text, shared->numbers[*frame] - 1, false);
    }
    text_add(text, "]");
    export_drain(export);
  }
}

static void add_weights(Export *export, Stacks *stacks) {
  for (bool first = true; stacks_next(stacks); first = false) {
    if (!first) text_add(&export->text, ",");
    text_add_number(&export->text, stacks->cost, false);
    export_drain(export);
  }
}

static void add_frames(Export *export, const SharedFrames *shared) {
  Text *text = &export->text;
  VECTOR_EACH(id, &shared->used) {
    Frame frame = frame_at_entry(export->profile, *id);
    text_add(text, id == shared->used.items ? "\n{\"name\": " : ",\n{\"name\": ");
    text_add_json(text, frame_names(export->profile, *id)->name);
    if (frame.file != PROFILE_NONE) {
      text_add(text, ", \"file\": ");
      text_add_json(text, profile_file_path(export->profile, frame.file));
    }
    if (frame.line) text_add_format(text, ", \"line\": %" PRIu32, frame.line);
    text_add(text, "}");
    export_drain(export);
  }
}

static void add_profile(Export *export, size_t index, SharedFrames *shared) {
  Text *text = &export->text;
  const Metric *metric = &export->query.metrics.items[index];
  text_add(text, index ? ",\n{\"type\": \"sampled\", \"name\": " : "{\"type\": \"sampled\", \"name\": ");
  text_add_json(text, metric_label(metric, &export->notes->arena));
  text_add_format(text, ", \"unit\": \"%s\", \"startValue\": 0, \"endValue\": %" PRIu64 ", \"samples\": [",
                  units[metric->unit], export->query.on_paths[index].inclusive[0]);
  Stacks stacks = stacks_read(export, index);
  add_samples(export, &stacks, shared);
  text_add(text, "],\n\"weights\": [");
  add_weights(export, &stacks);
  text_add(text, "]}");
  stacks_free(&stacks);
}

bool export_speedscope(Export *export, Error *err) {
  if (!export_open_stacks(export, err)) return false;
  Text *text = &export->text;
  text_add(text, "{\"$schema\": \"https://www.speedscope.app/file-format-schema.json\", \"exporter\": \"census\", ");
  text_add(text, "\"name\": ");
  text_add_json(text, export_command_line(export));
  text_add(text, ",\n\"profiles\": [");
  SharedFrames shared = {.numbers = memory_zeroed(frame_id_limit(export->profile), sizeof(uint32_t))};
  for (size_t i = 0; i < export->query.shown; i++) add_profile(export, i, &shared);
  text_add(text, "],\n\"shared\": {\"frames\": [");
  add_frames(export, &shared);
  text_add(text, "]}}\n");
  free(shared.numbers);
  VECTOR_FREE(&shared.used);
  return true;
}
