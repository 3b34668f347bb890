// What to do to one binary, without pointers or names, so that it can be handed to another process as it is.
#pragma once

#include "binary/dwarf/signature.h"
#include "select/survey.h"

typedef struct {
  uint64_t offset;          // of its entry, in the file
  uint32_t first_argument;  // one for each Parameter of its Signature, in that order
  uint32_t argument_count;
} PlannedFunction;

typedef struct {
  VECTOR(PlannedFunction) functions;  // the selected ones, by address
  VECTOR(ValueLocation) arguments;
} FunctionPlan;

typedef enum { PLAN_ARGUMENTS = 1 << 0 } PlanPart;

// `parts` has PlanPart bits. The caller frees the result, which does not depend on the survey. Sets `warning`, and
// else empties it, when arguments are wanted of functions that the debug data does not describe.
FunctionPlan function_plan_make(Survey *survey, unsigned parts, Error *warning);
void function_plan_free(FunctionPlan *plan);
