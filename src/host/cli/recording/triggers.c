// Parses each WHEN into triggers for the raw file's header.
#include "cli/recording/triggers.h"

#include <string.h>

#include "base/valgrind_names.h"

static const uint64_t MAX_ICOUNT = (uint64_t)1 << 61;

const Option trigger_options[] = {
    {"start-at", 0, OPTION_WORDS, offsetof(TriggerOptions, start_at), .value = "WHEN", .traits = OPTION_KEPT,
     .help = "count nothing until marker, toggle, ssc:TAG, function:PATTERN, icount:N or icount:+N"},
    {"stop-at", 0, OPTION_WORDS, offsetof(TriggerOptions, stop_at), .value = "WHEN", .traits = OPTION_KEPT,
     .help = "stop counting there; a later start begins another region"},
    {"only-in", 0, OPTION_WORDS, offsetof(TriggerOptions, only_in), .value = "PATTERN", .traits = OPTION_KEPT,
     .brief = "count only inside these functions",
     .help = "count inside these functions, and the threads and children that they start"},
    {0},
};

// NOLINTBEGIN(bugprone-macro-parentheses): `trigger` is being declared
#define EACH_TRIGGER(trigger, triggers) \
  for (RawTrigger *trigger = (triggers)->raw.all; (trigger) < (triggers)->raw.all + (triggers)->raw.count; (trigger)++)
// NOLINTEND(bugprone-macro-parentheses)

static bool add(Triggers *triggers, RawTrigger trigger, Error *err) {
  if (triggers->raw.count == RAW_MAX_TRIGGERS)
    return error_set(err, "a run can have %d triggers at most", RAW_MAX_TRIGGERS);
  triggers->raw.all[triggers->raw.count++] = trigger;
  return true;
}

static bool parse_function(Triggers *triggers, const char *text, RawTrigger *trigger, Error *err) {
  trigger->kind = RAW_TRIGGER_FUNCTION;
  if (!*text) return error_set(err, "the pattern is empty");
  if (triggers->functions.patterns.count == RAW_MAX_FUNCTION_TRIGGERS)
    return error_set(err, "a run can have %d patterns at most; join some with |", RAW_MAX_FUNCTION_TRIGGERS);
  Pattern *pattern = pattern_compile(text, err);
  if (pattern) VECTOR_PUSH(&triggers->functions.patterns, (TriggerPattern){.pattern = pattern});
  return pattern;
}

static bool parse_icount(const char *text, RawTrigger *trigger, Error *err) {
  bool is_relative = *text == '+';
  trigger->kind = is_relative ? RAW_TRIGGER_ICOUNT_AFTER : RAW_TRIGGER_ICOUNT;
  if (!options_parse_number(text + is_relative, &trigger->value) || trigger->value > MAX_ICOUNT)
    return error_set(err, "the count must be a whole number up to 2^61, as in icount:1000000");
  return !is_relative || trigger->value || error_set(err, "a count with + must be at least 1");
}

static bool read_tag(const char *text, int base, uint64_t *tag) {
  char *end;
  *tag = strtoull(text, &end, base);
  return text[0] && strchr("0123456789abcdefABCDEF", text[0]) && !*end && *tag <= UINT32_MAX;
}

static bool parse_tag(const char *text, RawTrigger *trigger, Error *err) {
  trigger->kind = RAW_TRIGGER_SSC;
  return read_tag(text, 10, &trigger->value) || read_tag(text, 16, &trigger->value) ||
         error_set(err, "the tag must be a number of 32 bits, as in ssc:0x111");
}

// What follows the prefix, or NULL.
static const char *after(const char *text, const char *prefix) {
  return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool parse_when(Triggers *triggers, const char *text, RawTrigger *trigger, Error *err) {
  const char *rest;
  if ((rest = after(text, "function:"))) return parse_function(triggers, rest, trigger, err);
  if ((rest = after(text, "icount:"))) return parse_icount(rest, trigger, err);
  if ((rest = after(text, "ssc:"))) return parse_tag(rest, trigger, err);
  trigger->kind = strcasecmp(text, "toggle") == 0 ? RAW_TRIGGER_TOGGLE : RAW_TRIGGER_MARKER;
  return trigger->kind == RAW_TRIGGER_TOGGLE || strcasecmp(text, "marker") == 0 ||
         error_set(err, "expected marker, toggle, ssc:TAG, function:PATTERN, icount:N or icount:+N");
}

static bool parse_role(Triggers *triggers, RawTriggerRole role, const TriggerOptions *options, Error *err) {
  size_t word = triggers->words.count;
  option_spell(&trigger_options[role], options, &triggers->words, &triggers->functions.arena);
  VECTOR_EACH(value, (const Words *)((const char *)options + trigger_options[role].offset)) {
    RawTrigger trigger = {.role = role, .option = (uint16_t)word++};
    if (!(role == RAW_ROLE_ONLY_IN ? parse_function : parse_when)(triggers, *value, &trigger, err))
      return error_prefix(err, "--%s '%s'", trigger_options[role].name, *value);
    if (!add(triggers, trigger, err)) return false;
  }
  return true;
}

static bool has_tag(Triggers *triggers, uint64_t tag) {
  EACH_TRIGGER(trigger, triggers) {
    if (trigger->kind == RAW_TRIGGER_SSC && !trigger->implied && trigger->value == tag) return true;
  }
  return false;
}

// A marker brings its opposite, unless that has a trigger of its own. SDE reads tags in hexadecimal.
static bool add_implied(Triggers *triggers, const TriggerOptions *options, Error *err) {
  EACH_TRIGGER(trigger, triggers) {
    RawTrigger implied = *trigger;
    implied.implied = true;
    if (trigger->implied) break;
    if (trigger->kind == RAW_TRIGGER_SSC) {
      const char *tag = strchr(triggers->words.items[trigger->option], ':') + 1;
      if (!read_tag(tag, 16, &implied.value) || has_tag(triggers, implied.value)) continue;
    } else {
      implied.role = trigger->role == RAW_ROLE_START ? RAW_ROLE_STOP : RAW_ROLE_START;
      const Words *opposite = implied.role == RAW_ROLE_STOP ? &options->stop_at : &options->start_at;
      if (trigger->kind > RAW_TRIGGER_TOGGLE || opposite->count) continue;
    }
    if (!add(triggers, implied, err)) return false;
  }
  return true;
}

static bool check_counts(Triggers *triggers, Error *err) {
  uint64_t first_start = UINT64_MAX;
  size_t relative[RAW_ROLE_COUNT] = {0};
  EACH_TRIGGER(trigger, triggers) {
    const char *word = triggers->words.items[trigger->option];
    uint64_t count = trigger->kind >= RAW_TRIGGER_ICOUNT ? trigger->value : 0;
    if (trigger->role == RAW_ROLE_START && count < first_start) first_start = count;
    if (trigger->kind == RAW_TRIGGER_ICOUNT_AFTER && relative[trigger->role]++)
      return error_set(err, "%s is the second count with +; give one for the start and one for the stop at most", word);
    if (trigger->role == RAW_ROLE_STOP && trigger->kind == RAW_TRIGGER_ICOUNT && first_start != UINT64_MAX &&
        count <= first_start)
      return error_set(err, "%s is not after any start; to count from the start, write icount:+%ju", word,
                       (uintmax_t)count);
  }
  return true;
}

static bool list_globs(const char *text, char list[RAW_SKIP_LIST_BYTES], Arena *arena, Error *err) {
  for (size_t used = 0; text && *(text += strspn(text, ",")); text += strcspn(text, ",")) {
    const char *glob = valgrind_glob(text, strcspn(text, ","), arena);
    size_t size = strlen(glob) + 1;
    if (used + size >= RAW_SKIP_LIST_BYTES)
      return error_set(err, "a list of children to skip can have %d bytes at most", RAW_SKIP_LIST_BYTES - 2);
    memcpy(list + used, glob, size);
    used += size;
  }
  return true;
}

// The engine then follows Valgrind's rules. Its triggers only say that part of the run may go uncounted, and whether
// functions have actions.
static bool add_stand_in(Triggers *triggers, const StandInTriggers *options, Error *err) {
  Arena *arena = &triggers->functions.arena;
  for (unsigned i = 0; i < RAW_ACTIONS; i++) {
    VECTOR_EACH(text, &options->functions[i]) {
      VECTOR_PUSH(&triggers->functions.globs,
                  (TriggerGlob){*text, valgrind_glob(*text, strlen(*text), arena), .action = 1U << i});
    }
  }
  RawTrigger calls = {.kind = RAW_TRIGGER_FUNCTION, .role = RAW_ROLE_ONLY_IN, .implied = true};
  RawTrigger requests = {.kind = RAW_TRIGGER_MARKER, .role = RAW_ROLE_STOP, .implied = true};
  return add(triggers, triggers->functions.globs.count ? calls : requests, err) &&
         list_globs(options->skipped_paths, triggers->raw.skipped_paths, arena, err) &&
         list_globs(options->skipped_arguments, triggers->raw.skipped_arguments, arena, err);
}

bool triggers_open(Triggers *triggers, const TriggerOptions *options, const Words *debug_dirs, Mailbox *mailbox,
                   Error *err) {
  *triggers = (Triggers){.functions.where = {.debug_dirs = debug_dirs->items, .debug_dir_count = debug_dirs->count}};
  for (RawTriggerRole role = 0; role < RAW_ROLE_COUNT; role++)
    if (!parse_role(triggers, role, options, err)) return false;
  if (options->stand_in && !add_stand_in(triggers, options->stand_in, err)) return false;
  if ((triggers->functions.harness = options->harness))
    add(triggers,
        (RawTrigger){options->harness_value, .kind = RAW_TRIGGER_HARNESS, .role = RAW_ROLE_START, .implied = true},
        err);
  if (triggers->functions.patterns.count || triggers->functions.globs.count || options->harness)
    mailbox->topics[RAW_TOPIC_TRIGGERS] = (MailboxTopic){trigger_functions_answer, &triggers->functions};
  return options->stand_in || options->harness || (check_counts(triggers, err) && add_implied(triggers, options, err));
}

static void warn_of_no_match(Importer *importer, const char *pattern) {
  char *text = memory_format(
      "'%s' matches no function in the binaries that ran; if it was inlined or stripped, see "
      "`census functions PROGRAM --list available`",
      pattern);
  import_add_warning(importer, text);
  free(text);
}

void triggers_conclude(const Triggers *triggers, Importer *importer) {
  VECTOR_EACH(trigger, &triggers->functions.patterns) {
    if (!trigger->has_matched) warn_of_no_match(importer, pattern_text(trigger->pattern));
  }
  VECTOR_EACH(glob, &triggers->functions.globs) {
    if (!glob->has_matched) warn_of_no_match(importer, glob->text);
  }
}

void triggers_close(Triggers *triggers) {
  VECTOR_FREE(&triggers->words);
  trigger_functions_free(&triggers->functions);
}
