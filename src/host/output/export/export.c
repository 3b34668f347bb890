// The table of formats, and the steps that all of them take.
#include <string.h>

#include "export/export.h"
#include "export/formats.h"
#include "profile/twins.h"
#include "query/ownership.h"

enum { OF_PATHS = TAKES_METRIC | TAKES_ROOT, OF_MANY = OF_PATHS | TAKES_METRIC_LIST, DRAIN_BYTES = 1 << 16 };

static const ExportFormat formats[] = {
    {"callgrind", export_callgrind, .takes = OF_MANY},
    {"cachegrind", export_cachegrind, .takes = TAKES_METRIC | TAKES_METRIC_LIST, .kind = QUERY_OF_CODE},
    {"pprof", export_pprof, .takes = OF_MANY, .is_binary = true},
    {"folded", export_folded, .takes = OF_PATHS},
    {"speedscope", export_speedscope, .takes = OF_MANY},
    {"chrome", export_chrome, .takes = TAKES_MIN_DURATION},
    {"lcov", export_lcov, .takes = TAKES_COVERAGE},
    {"cobertura", export_cobertura, .takes = TAKES_COVERAGE},
    {"drcov", export_drcov, .is_binary = true, .kind = QUERY_OF_CODE},
    {"dot", export_dot, .takes = OF_PATHS | TAKES_TOP},
    {"pin-mix", export_pin_mix, .takes = TAKES_TOP | TAKES_MIX_KEY, .kind = QUERY_OF_CODE},
    {"perun", export_perun, .takes = OF_PATHS | TAKES_MIN_DURATION | TAKES_ORIGIN, .usual_metric = perun_usual_metric},
    {"hpcrun", export_hpcrun, .takes = OF_MANY | TAKES_FINDINGS, .is_binary = true,
     .thread_file_name = hpcrun_file_name},
};

const ExportFormat *export_format(size_t index) { return index < COUNT_OF(formats) ? &formats[index] : NULL; }

const ExportFormat *export_format_named(const char *name) {
  for (size_t i = 0; i < COUNT_OF(formats); i++)
    if (strcasecmp(formats[i].name, name) == 0) return &formats[i];
  return NULL;
}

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

static bool open_query(const ExportFormat *format, Export *export, Error *err) {
  Filter filter = export->options->filter;
  if (!filter.metrics && format->usual_metric) filter.metrics = format->usual_metric(export->profile);
  bool has_own_columns = export->options->part || format->takes & TAKES_FINDINGS;
  if (!filter.metrics && export->profile->plan.cycles && format->takes & TAKES_METRIC && !has_own_columns)
    filter.metrics = format->takes & TAKES_METRIC_LIST ? "cycles,instructions" : "cycles";
  if (!query_open(export->profile, &filter, format->kind, export->notes, &export->query, err)) return false;
  const ValgrindPart *part = export->options->part;
  if (part) {
    export->query.metrics.count = 0;
    VECTOR_EACH(event, part->events) VECTOR_PUSH(&export->query.metrics, *event);
    export->query.shown = part->events->count;
    export->query.classified = part->classified;
  }
  VECTOR_EACH(metric, &export->query.metrics) {
    if (metric->sum == DOES_NOT_ADD_UP)
      return error_set(err, "%s does not add up along call paths; see `census tree --metric %s`", metric->name,
                       metric->name);
  }
  if (export->query.shown == 1 || format->takes & TAKES_METRIC_LIST) return true;
  error_set(err, "%s holds one metric, not a list; these formats hold several:", format->name);
  for (size_t i = 0, count = 0; i < COUNT_OF(formats); i++)
    if (formats[i].takes & TAKES_METRIC_LIST) error_append(err, "%s %s", count++ ? "," : "", formats[i].name);
  return false;
}

// Nothing is said of libraries: Rust's always has such functions.
static void note_twins(Export *export) {
  const Profile *profile = export->profile;
  Ownership ownership = ownership_find(profile);
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    if (!ownership.functions[i] || !profile->functions.items[i].block_count || !twins_share(profile, i)) continue;
    table_note(export->notes,
               "identical functions were folded into one, and the export has only one of their names, such as %s; "
               "`census report` lists the others",
               profile->functions.items[i].names.name);
    break;
  }
  ownership_free(&ownership);
}

bool export_write(const ExportFormat *format, const Profile *profile, const ExportOptions *options, FILE *stream,
                  Table *notes, Error *err) {
  Export export = {profile, options, notes, .stream = stream};
  bool done = (options->coverage || open_query(format, &export, err)) && format->write(&export, err) &&
              query_is_sound(&export.query, err);
  if (done) write_text(&export);
  if (done && !options->coverage) note_twins(&export);
  VECTOR_FREE(&export.text);
  free(export.fates);
  for (size_t i = 0; export.parts && i < export.query.shown; i++) VECTOR_FREE(&export.parts[i].all);
  free(export.parts);
  query_free(&export.query);
  return done;
}
