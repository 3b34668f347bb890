// Folded stacks, for flamegraph.pl and the like: `root;caller;leaf COST` on each line.
#include <ctype.h>

#include "export/stacks.h"

// Readers take a number at the end of the last name for a cost, that of an earlier run.
static void join_trailing_number(Text *line) {
  size_t start = line->count;
  while (start && (isdigit((unsigned char)line->items[start - 1]) || line->items[start - 1] == '.')) start--;
  if (start && line->items[start - 1] == ' ') line->items[start - 1] = '_';
}

bool export_folded(Export *export, Error *err) {
  if (!export_open_stacks(export, err)) return false;
  Stacks stacks = stacks_read(export, 0);
  Text line = {0};
  VECTOR(size_t) ends = {0};  // in the line, after each number of frames
  VECTOR_PUSH(&ends, 0);
  while (stacks_next(&stacks) && export_drain(export)) {
    ends.count = stacks.unchanged + 1;
    line.count = ends.items[stacks.unchanged];
    for (size_t i = stacks.unchanged; i < stacks.frames.count; i++) {
      if (i) text_add(&line, ";");
      export_add_name(&line, frame_names(export->profile, stacks.frames.items[i])->name, ';', ':');
      join_trailing_number(&line);
      VECTOR_PUSH(&ends, line.count);
    }
    text_add_bytes(&export->text, line.items, line.count);
    text_add(&export->text, " ");
    text_add_number(&export->text, stacks.cost, false);
    text_add(&export->text, "\n");
  }
  VECTOR_FREE(&ends);
  VECTOR_FREE(&line);
  stacks_free(&stacks);
  return true;
}
