// The table of formats, and the steps that all of them take.
#include <string.h>

#include "export/formats.h"
#include "query/probed.h"

enum { OF_PATHS = TAKES_METRIC | TAKES_ROOT, DRAIN_BYTES = 1 << 16 };

static const ExportFormat formats[] = {
    {"callgrind", export_callgrind, .takes = OF_PATHS},
    {"pprof", export_pprof, .takes = OF_PATHS, .is_binary = true},
    {"folded", export_folded, .takes = OF_PATHS},
    {"speedscope", export_speedscope, .takes = OF_PATHS},
    {"chrome", export_chrome, .takes = TAKES_MIN_DURATION},
    {"lcov", export_lcov, .takes = TAKES_COVERAGE},
    {"cobertura", export_cobertura, .takes = TAKES_COVERAGE},
    {"drcov", export_drcov, .is_binary = true},
    {"dot", export_dot, .takes = OF_PATHS | TAKES_TOP},
    {"pin-mix", export_pin_mix, .takes = TAKES_TOP | TAKES_MIX_KEY},
    {"perun", export_perun, .takes = OF_PATHS | TAKES_MIN_DURATION | TAKES_ORIGIN},
    {"hpcrun", export_hpcrun, .takes = OF_PATHS | TAKES_FINDINGS, .is_binary = true,
     .thread_file_name = hpcrun_file_name},
};

const ExportFormat *export_format(size_t index) { return index < COUNT_OF(formats) ? &formats[index] : NULL; }

static void write_text(Export *export) {
  if (export->text.count) (void)fwrite(export->text.items, 1, export->text.count, export->stream);
  export->text.count = 0;
}

bool export_drain(Export *export) {
  if (export->text.count >= DRAIN_BYTES) write_text(export);
  return !ferror(export->stream);
}

void export_add_name(Text *text, const char *name, char syntax, char stand_in) {
  size_t start = text->count;
  text_add_escaped(text, name);
  for (size_t i = start; i < text->count; i++)
    if (text->items[i] == syntax) text->items[i] = stand_in;
}

const char *export_command_line(Export *export) {
  Text command = {0};
  text_add_command(&command, export->profile->command.items, export->profile->command.count);
  const char *kept = arena_string(&export->notes->arena, text_string(&command));
  VECTOR_FREE(&command);
  return kept;
}

bool export_write(const ExportFormat *format, const Profile *profile, const ExportOptions *options, FILE *stream,
                  Table *notes, Error *err) {
  ExportOptions suited = *options;
  if (profile_is_probed(profile) && format->takes & TAKES_METRIC && !suited.metric) suited.metric = "time";
  bool needs_blocks = format->write == export_drcov || format->write == export_pin_mix;
  bool needs_counts = suited.metric && strcmp(suited.metric, "instructions") == 0;
  if ((needs_blocks || needs_counts) && !probed_check_counts(profile, needs_blocks, err)) return false;
  Export export = {profile, &suited, notes, stream, .metric = {.name = "instructions"}};
  bool done = (options->coverage || selection_make(profile, &options->filter, false, &export.selection, notes, err)) &&
              format->write(&export, err);
  if (done) write_text(&export);
  VECTOR_FREE(&export.text);
  free(export.fates);
  contexts_free(&export.contexts);
  selection_free(&export.selection);
  return done;
}
