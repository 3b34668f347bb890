// The rules, in their order. The first that accepts or rejects a function is final.
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "select/patchable.h"
#include "select/steps.h"

typedef struct {
  Survey *survey;
  const Rules *rules;
  Candidate *candidate;
  PatternOption option;  // of a rule about patterns
} Case;

typedef struct {
  const char *name;  // NULL for that of the option
  Verdict (*judge)(const Case *c);
  PatternOption option;
} Rule;

// Keeps the reason if this is the deciding rule.
__attribute__((format(printf, 3, 4))) static Verdict say(const Case *c, Verdict verdict, const char *format, ...) {
  if (c->candidate->reason) return verdict;
  char reason[256];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  c->candidate->reason = arena_string(&c->survey->arena, reason);
  c->candidate->selected = verdict == VERDICT_ACCEPT;
  return verdict;
}

static const Facts *facts_of(const Case *c) { return survey_facts(c->survey, c->candidate); }

static Verdict judge_entry(const Case *c) {
  const Function *function = c->candidate->function;
  if (function->flags & FUNCTION_COLD) return say(c, VERDICT_REJECT, "a cold part of another function");
  if (function->kind == FUNCTION_UNCLAIMED) return say(c, VERDICT_REJECT, "no symbol or unwind entry marks its start");
  if (c->rules->for_patching && function->address == binary_entry(c->survey->binary))
    return say(c, VERDICT_REJECT, "the entry point, which nothing calls");
  return VERDICT_PASS;
}

static Verdict if_matched(const Case *c, Verdict verdict) {
  const char *pattern = c->candidate->matched[c->option];
  return pattern ? say(c, verdict, "--%s '%s' matches", pattern_option_names[c->option], pattern) : VERDICT_PASS;
}

static Verdict judge_exclude(const Case *c) { return if_matched(c, VERDICT_REJECT); }
static Verdict judge_include(const Case *c) { return if_matched(c, VERDICT_ACCEPT); }

static Verdict judge_overlap(const Case *c) {
  if (!c->rules->for_patching || c->rules->allow_overlapping || !patchable_overlaps(c->survey, c->candidate))
    return VERDICT_PASS;
  return say(c, VERDICT_REJECT, "shares code with another function; see --allow-overlapping");
}

static Verdict judge_traps(const Case *c) {
  Error reason;
  PatchFit fit = c->rules->for_patching ? patchable_fit(c->survey, c->candidate, &reason) : FIT_JUMPS;
  return fit == FIT_JUMPS || (fit == FIT_TRAPS && c->rules->traps) ? VERDICT_PASS
                                                                   : say(c, VERDICT_REJECT, "%s", reason.text);
}

static Verdict judge_callsites(const Case *c) {
  if (!c->rules->dynamic_callsites || !survey_is_own_code(c->survey) || !facts_of(c)->has_indirect_call)
    return VERDICT_PASS;
  return say(c, VERDICT_ACCEPT, "--dynamic-callsites: it has an indirect call");
}

// A function must meet every restriction, so only the last that was given accepts.
static Verdict judge_restrict(const Case *c) {
  if (!c->rules->matchers[c->option].count) return VERDICT_PASS;
  if (!c->candidate->matched[c->option])
    return say(c, VERDICT_REJECT, "--%s does not match", pattern_option_names[c->option]);
  bool has_later = c->rules->list_path ||
                   (c->option == PATTERNS_MODULE_RESTRICT && c->rules->matchers[PATTERNS_FUNCTION_RESTRICT].count);
  return has_later ? VERDICT_PASS : judge_include(c);
}

static Verdict judge_listed(const Case *c) {
  if (!c->rules->list_path) return VERDICT_PASS;
  return c->candidate->is_listed ? say(c, VERDICT_ACCEPT, "--functions-from lists it")
                                 : say(c, VERDICT_REJECT, "--functions-from does not list it");
}

static Verdict judge_main(const Case *c) {
  return c->candidate->is_main ? say(c, VERDICT_ACCEPT, "the main function") : VERDICT_PASS;
}

static Verdict judge_module(const Case *c) {
  return c->survey->is_main_executable ? VERDICT_PASS : say(c, VERDICT_REJECT, "not in the main executable");
}

static Verdict judge_linkage(const Case *c) {
  unsigned linkage = c->candidate->function->linkage;
  if (c->rules->linkages >> linkage & 1) return VERDICT_PASS;
  return say(c, VERDICT_REJECT, "--linkage leaves out %s", linkage_names[linkage]);
}

static Verdict judge_visibility(const Case *c) {
  unsigned visibility = c->candidate->function->visibility;
  if (c->rules->visibilities >> visibility & 1) return VERDICT_PASS;
  return say(c, VERDICT_REJECT, "--visibility leaves out %s", visibility_names[visibility]);
}

static Verdict judge_size(const Case *c, Minimum plain, uint64_t size, const char *unit) {
  Minimum which = plain + (facts_of(c)->loops > 0);
  uint64_t minimum = c->rules->minimums[which];
  if (size >= minimum) return VERDICT_PASS;
  return say(c, VERDICT_REJECT, "%" PRIu64 " %s%s, under --%s %" PRIu64, size, unit, size == 1 ? "" : "s",
             minimum_option_names[which], minimum);
}

static Verdict judge_range(const Case *c) { return judge_size(c, MIN_ADDRESS_RANGE, facts_of(c)->size, "byte"); }

static Verdict judge_instructions(const Case *c) {
  return judge_size(c, MIN_INSTRUCTIONS, facts_of(c)->instructions, "instruction");
}

static Verdict judge_disassembly(const Case *c) {
  c->candidate->matched[c->option] = match_instructions(c->survey, c->candidate);
  return judge_exclude(c);
}

static Verdict judge_rest(const Case *c) {
  return say(c, VERDICT_ACCEPT, "%s", facts_of(c)->loops ? "has a loop" : "large enough");
}

static const Rule RULES[] = {
    {"entry", .judge = judge_entry},
    {NULL, judge_exclude, PATTERNS_MODULE_EXCLUDE},
    {NULL, judge_exclude, PATTERNS_FUNCTION_EXCLUDE},
    {"overlapping", .judge = judge_overlap},
    {"traps", .judge = judge_traps},
    {"dynamic-callsites", .judge = judge_callsites},
    {NULL, judge_restrict, PATTERNS_MODULE_RESTRICT},
    {NULL, judge_restrict, PATTERNS_FUNCTION_RESTRICT},
    {"functions-from", .judge = judge_listed},
    {NULL, judge_include, PATTERNS_MODULE_INCLUDE},
    {NULL, judge_include, PATTERNS_FUNCTION_INCLUDE},
    {NULL, judge_include, PATTERNS_CALLER_INCLUDE},
    {"main-function", .judge = judge_main},
    {"main-executable", .judge = judge_module},
    {"linkage", .judge = judge_linkage},
    {"visibility", .judge = judge_visibility},
    {"min-address-range", .judge = judge_range},
    {"min-instructions", .judge = judge_instructions},
    {NULL, judge_disassembly, PATTERNS_INSTRUCTION_EXCLUDE},
};
_Static_assert(COUNT_OF(RULES) == RULE_COUNT, "a candidate has a verdict for each rule");

const char *rule_name(size_t index) {
  return RULES[index].name ? RULES[index].name : pattern_option_names[RULES[index].option];
}

static bool is_about_patching(const Rule *rule) { return rule->judge == judge_overlap || rule->judge == judge_traps; }

static void apply_rules(Case *c, bool about_patching) {
  for (size_t i = 0; i < RULE_COUNT && (c->survey->is_thorough || !c->candidate->reason); i++) {
    c->option = RULES[i].option;
    if (is_about_patching(&RULES[i]) == about_patching) c->candidate->verdicts[i] = RULES[i].judge(c);
  }
}

// The rules about patching only reject, so the result is the same if they wait until a function is wanted.
void decide(Survey *survey, Candidate *candidate) {
  Case c = {survey, survey->rules, candidate, 0};
  apply_rules(&c, false);
  if (!candidate->reason) judge_rest(&c);
  const char *reason = candidate->reason;
  bool is_wanted = candidate->selected;
  if (is_wanted) candidate->reason = NULL;
  apply_rules(&c, true);
  candidate->is_refused = is_wanted && !candidate->selected;
  if (!candidate->is_refused) candidate->reason = reason;
}
