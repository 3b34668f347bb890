// Turns a survey's selected functions into a plan.
#include "select/plan.h"

#include "select/compiled.h"

static bool add_arguments(FunctionPlan *plan, Binary *binary, const Function *function) {
  const Signature *signature = binary_signature(binary, function);
  for (size_t i = 0; signature && i < signature->parameter_count; i++)
    VECTOR_PUSH(&plan->arguments, signature->parameters[i].location);
  return signature;
}

static void warn_of_arguments(Binary *binary, const Function *first, size_t count, Error *warning) {
  error_set(warning, "--args: the arguments of %s", binary_function_names(binary, first)->name);
  if (count > 1) error_append(warning, " and %zu more", count - 1);
  error_append(warning, " are unknown, because %s has no debug data%s; compile with -g, or give --debug-dir",
               binary_name(binary), binary_has_debug_info(binary) ? " for them" : "");
}

FunctionPlan function_plan_make(Survey *survey, unsigned parts, Error *warning) {
  FunctionPlan plan = {0};
  const Function *first_undescribed = NULL;
  size_t undescribed = 0;
  VECTOR_EACH(candidate, &survey->candidates) {
    PlannedFunction planned = {.first_argument = (uint32_t)plan.arguments.count};
    const Function *function = candidate->function;
    if (!candidate->selected || !binary_address_to_offset(survey->binary, function->address, &planned.offset)) continue;
    if (parts & PLAN_ARGUMENTS && !add_arguments(&plan, survey->binary, function) && !undescribed++)
      first_undescribed = function;
    planned.argument_count = (uint32_t)plan.arguments.count - planned.first_argument;
    VECTOR_PUSH(&plan.functions, planned);
  }
  warning->text[0] = '\0';
  if (first_undescribed) warn_of_arguments(survey->binary, first_undescribed, undescribed, warning);
  return plan;
}

void function_plan_free(FunctionPlan *plan) {
  VECTOR_FREE(&plan->functions);
  VECTOR_FREE(&plan->arguments);
}
