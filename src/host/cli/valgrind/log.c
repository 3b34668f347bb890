// Scripts search these lines for their labels, so those are Valgrind's to the letter.
#include "cli/valgrind/log.h"

#include "base/pattern.h"

// A sum of events, in one or two parts. Each part has names of events, with spaces between them.
typedef struct {
  const char *label;
  const char *parts[2];
  const char *whole[2];  // for a rate: what each part is a share of
  const char *words[2];  // for a count: what each part is
  bool starts_group;
} Row;

#define ACCESSES .words = {"rd", "wr"}
#define BRANCHES .words = {"cond", "ind"}

static const Row ROWS[] = {
    {"I   refs:", .parts = {"Ir"}},
    {"I1  misses:", .parts = {"I1mr"}},
    {"LLi misses:", .parts = {"ILmr"}},
    {"I1  miss rate:", {"I1mr"}, .whole = {"Ir"}},
    {"LLi miss rate:", {"ILmr"}, .whole = {"Ir"}},
    {"D   refs:", {"Dr", "Dw"}, ACCESSES, .starts_group = true},
    {"D1  misses:", {"D1mr", "D1mw"}, ACCESSES},
    {"LLd misses:", {"DLmr", "DLmw"}, ACCESSES},
    {"D1  miss rate:", {"D1mr", "D1mw"}, .whole = {"Dr", "Dw"}},
    {"LLd miss rate:", {"DLmr", "DLmw"}, .whole = {"Dr", "Dw"}},
    {"LL refs:", {"I1mr D1mr", "D1mw"}, ACCESSES, .starts_group = true},
    {"LL misses:", {"ILmr DLmr", "DLmw"}, ACCESSES},
    {"LL miss rate:", {"ILmr DLmr", "DLmw"}, .whole = {"Ir Dr", "Dw"}},
    {"Branches:", {"Bc", "Bi"}, BRANCHES, .starts_group = true},
    {"Mispredicts:", {"Bcm", "Bim"}, BRANCHES},
    {"Mispred rate:", {"Bcm", "Bim"}, .whole = {"Bc", "Bi"}},
};

static Text *begin_line(ValgrindLog *log, const char *start) {
  text_add_format(&log->text, "==%u== %s", log->pid, start);
  return &log->text;
}

static void add_line(ValgrindLog *log, const char *start, const char *rest) {
  text_add_escaped(begin_line(log, start), rest);
  text_add(&log->text, "\n");
}

void valgrind_log_preamble(ValgrindLog *log, const char *tool, const char *command, uint32_t parent_pid) {
  add_line(log, "census " CENSUS_VERSION ", standing in for ", tool);
  add_line(log, "Command: ", command);
  text_add_format(begin_line(log, "Parent PID: "), "%u\n", parent_pid);
  add_line(log, "", "");
}

void valgrind_log_warning(ValgrindLog *log, const char *text) { add_line(log, "Warning: ", text); }

// False if the run has none of the events.
static bool add_up(const Metrics *events, const uint64_t *totals, const char *const names[2], uint64_t sums[2]) {
  bool has_any = false;
  for (size_t part = 0; part < 2; part++) {
    sums[part] = 0;
    for (size_t i = 0; names[part] && i < events->count; i++) {
      if (!word_is_among(events->items[i].name, names[part])) continue;
      sums[part] += totals[i];
      has_any = true;
    }
  }
  return has_any;
}

static void add_figure(Text *text, uint64_t amount, const uint64_t *whole) {
  if (whole)
    text_add_format(text, "%.2f%%", *whole ? 100.0 * (double)amount / (double)*whole : 0);
  else
    text_add_number(text, amount, true);
}

static void add_row(ValgrindLog *log, const Row *row, const Metrics *events, const uint64_t *totals) {
  uint64_t sums[2], wholes[2];
  if (!add_up(events, totals, row->parts, sums)) return;
  bool is_rate = add_up(events, totals, row->whole, wholes);
  if (row->starts_group) add_line(log, "", "");
  Text *text = begin_line(log, "");
  text_add_format(text, "%-15s", row->label);
  add_figure(text, sums[0] + sums[1], is_rate ? &(uint64_t){wholes[0] + wholes[1]} : NULL);
  for (size_t part = 0; row->parts[1] && part < 2; part++) {
    text_add(text, part ? " + " : "  (");
    add_figure(text, sums[part], is_rate ? &wholes[part] : NULL);
    if (!is_rate) text_add_format(text, " %s", row->words[part]);
  }
  text_add(text, row->parts[1] ? ")\n" : "\n");
}

void valgrind_log_totals(ValgrindLog *log, const Metrics *events, const uint64_t *totals, bool lists_events) {
  if (lists_events) {
    Text *text = begin_line(log, "Events    :");
    VECTOR_EACH(event, events) text_add_format(text, " %s", event->name);
    text_add(text, "\n");
    begin_line(log, "Collected :");
    for (size_t i = 0; i < events->count; i++) text_add_format(text, " %ju", (uintmax_t)totals[i]);
    text_add(text, "\n");
    add_line(log, "", "");
  }
  for (size_t i = 0; i < COUNT_OF(ROWS); i++) add_row(log, &ROWS[i], events, totals);
}
