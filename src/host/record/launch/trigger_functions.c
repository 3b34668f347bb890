// Binaries come one at a time, the program first, so a pattern cannot wait to see whether a later one has its name.
// Hence one that looks like a plain name is tried as an expression in main executables only.
#include "launch/trigger_functions.h"

#include <fnmatch.h>
#include <string.h>

#include "base/valgrind_names.h"

static PatternMatch match(Binary *binary, const Function *function, const Pattern *pattern) {
  const Names *names = binary_function_names(binary, function);
  PatternMatch best = pattern_match_any(pattern, (const char *[]){names->name, names->full_name, names->symbol}, 3);
  const char *alias;
  for (size_t i = 0; (alias = binary_function_alias(binary, function, i)); i++)
    if (strcmp(alias, pattern_text(pattern)) == 0) best = PATTERN_LITERAL;
  return best;
}

static bool is_stub_of(Binary *binary, const Function *function, const char *name) {
  const char *stub = binary_function_names(binary, function)->name;
  return strncmp(stub, name, strlen(name)) == 0 && strcmp(stub + strlen(name), "@plt") == 0;
}

// Sets `bit` in the mask of each function that the pattern chooses.
static void choose(Binary *binary, bool is_program, TriggerPattern *trigger, uint64_t bit, uint64_t *masks) {
  const char *text = pattern_text(trigger->pattern);
  size_t count;
  const Function *functions = binary_functions(binary, &count);
  uint8_t *matches = memory_zeroed(count, sizeof *matches);
  for (size_t i = 0; i < count; i++) {
    if (functions[i].kind == FUNCTION_PLT)
      trigger->is_name |= is_stub_of(binary, &functions[i], text);
    else if (!(functions[i].flags & (FUNCTION_COLD | FUNCTION_PADDING)))
      matches[i] = match(binary, &functions[i], trigger->pattern);
    if (functions[i].kind != FUNCTION_SYMBOL && matches[i] != PATTERN_LITERAL) matches[i] = PATTERN_NO_MATCH;
    trigger->is_name |= matches[i] == PATTERN_LITERAL;
  }
  bool is_expression = !trigger->is_name && (is_program || strpbrk(text, "^$.*+?|[("));
  for (size_t i = 0; i < count; i++) {
    if (matches[i] < (is_expression ? PATTERN_EXPRESSION : PATTERN_LITERAL)) continue;
    masks[i] |= bit;
    trigger->has_matched = true;
  }
  free(matches);
}

// Of several symbols at one address, Valgrind may know the function by any.
static uint32_t actions_of(TriggerFunctions *context, Binary *binary, const Function *function) {
  if (function->kind != FUNCTION_SYMBOL || function->flags & (FUNCTION_COLD | FUNCTION_PADDING)) return 0;
  uint32_t actions = 0;
  const Names *names = binary_function_names(binary, function);
  for (size_t i = 0; names; i++) {
    const char *name = valgrind_function_name(names->name, names->full_name, names->symbol);
    VECTOR_EACH(each, &context->globs) {
      if (fnmatch(each->glob, name, 0) != 0) continue;
      if (!actions) VECTOR_PUSH(&context->names, arena_string(&context->arena, name));
      actions |= each->action;
      each->has_matched = true;
    }
    const char *alias = binary_function_alias(binary, function, i);
    names = alias ? binary_demangle(binary, alias) : NULL;
  }
  return actions;
}

static PlanBytes list_functions(void *untyped, Binary *binary, bool is_program) {
  TriggerFunctions *context = untyped;
  size_t count;
  const Function *functions = binary_functions(binary, &count);
  uint64_t *masks = memory_zeroed(count, sizeof *masks);
  for (size_t i = 0; i < context->patterns.count; i++)
    choose(binary, is_program, &context->patterns.items[i], (uint64_t)1 << i, masks);
  VECTOR(RawTriggerFunction) chosen = {0};
  VECTOR_RESERVE(&chosen, 1);
  for (size_t i = 0; i < count; i++) {
    uint64_t offset;
    uint32_t number = (uint32_t)context->names.count;
    if (context->globs.count) masks[i] = actions_of(context, binary, &functions[i]);
    if (context->harness) masks[i] = harness_hook_of(context->harness, binary, &functions[i]);
    context->has_harness |= context->harness && hook_is_essential(masks[i]);
    if (masks[i] && binary_address_to_offset(binary, functions[i].address, &offset))
      VECTOR_PUSH(&chosen, (RawTriggerFunction){offset, (uint32_t)masks[i], number});
  }
  size_t size = chosen.count * sizeof *chosen.items;
  PlanBytes answer = {arena_copy(&context->arena, chosen.items, size), size};
  VECTOR_FREE(&chosen);
  free(masks);
  return answer;
}

PlanBytes trigger_functions_answer(void *untyped, const char *path, const FileIdentity *file, bool is_program) {
  TriggerFunctions *context = untyped;
  return answers_find(&context->answers, &context->where, path, file, is_program, list_functions, context);
}

void trigger_functions_free(TriggerFunctions *functions) {
  VECTOR_EACH(trigger, &functions->patterns) pattern_free(trigger->pattern);
  VECTOR_FREE(&functions->patterns);
  VECTOR_FREE(&functions->globs);
  VECTOR_FREE(&functions->names);
  answers_free(&functions->answers);
  arena_free(&functions->arena);
}
