// The rules applied to one binary: a verdict on each of its functions. It reads the binary and nothing else.
#pragma once

#include "base/arena.h"
#include "binary/dwarf/source.h"
#include "binary/flow/flow.h"
#include "select/rules.h"

enum { RULE_COUNT = 19 };

typedef enum { VERDICT_PASS, VERDICT_ACCEPT, VERDICT_REJECT } Verdict;

// What a function's code shows, its cold parts included.
typedef struct {
  uint64_t size;
  uint64_t instructions;
  uint32_t blocks;
  uint32_t loops;
  uint32_t outer_loops;
  bool has_indirect_call;
  bool has_tail_call;
  bool intrudes;  // it goes on in the middle of another function, or falls into one
  const Names *const *callees;
  size_t callee_count;
} Facts;

typedef struct {
  const Function *function;
  bool selected;
  const char *reason;
  bool is_refused;               // it would be selected, but for the rules about patching
  uint8_t verdicts[RULE_COUNT];  // in the order of rule_name; past the deciding rule, only if the survey is thorough

  // Private: see the functions below.
  const char *matched[PATTERNS_COUNT];  // the text of the first pattern of each option that matches
  const char *label;
  bool is_main, is_listed, overlaps, has_facts;
  Facts facts;
} Candidate;

typedef struct {
  Rules *rules;
  Binary *binary;
  bool is_main_executable;
  VECTOR(Candidate) candidates;  // by address; PLT stubs, padding and cold parts with a known parent are none
  size_t selected_count;

  bool is_thorough, has_overlaps;
  FlowReader *reader;
  FlowGraph graph;
  const Function *graph_of;
  struct Patching *patching;  // see patchable.h
  Arena arena;
} Survey;

// Only the main executable has functions that are selected by default. A thorough survey tries every rule on every
// function; any other does only the work that the decisions need. The rules note which patterns matched.
// Free the survey before the rules and the binary.
Survey *survey_new(Rules *rules, Binary *binary, bool is_main_executable, bool is_thorough);
void survey_free(Survey *survey);

const char *rule_name(size_t index);
// The candidate that a function or a cold part belongs to, or NULL.
Candidate *survey_candidate_of(Survey *survey, const Function *function);

// These work out their answer on first use. It is borrowed until survey_free, the graph until the next call here.
const Facts *survey_facts(Survey *survey, Candidate *candidate);
const FlowGraph *survey_graph(Survey *survey, const Candidate *candidate);
// Whether it shares code with another function, or is entered in the middle.
bool survey_overlaps(Survey *survey, const Candidate *candidate);
// Its name as --label asks for it: int f(int) [a.c:12]
const char *survey_label(Survey *survey, Candidate *candidate);
// With whatever the debug data knows of its result and parameters: int f(int)
const char *survey_signature(Survey *survey, const Candidate *candidate);
