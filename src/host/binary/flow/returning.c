// Decides whether a call comes back. Another module's function is judged by name; this module's by looking for a way
// from its entry to a return. In doubt, as in recursion, it comes back.
#include "binary/flow/reader.h"

enum { MAX_CALL_DEPTH = 100 };
typedef enum { UNDECIDED, RETURNS, NEVER_RETURNS } Returning;

typedef struct {
  FlowReader *reader;
  const Function *function;
  size_t depth;
  VECTOR(ElfAddress) pending;
  Map seen;
} Search;

static bool import_returns(const Names *import) {
  static const char *const NEVER[] = {"abort",
                                      "exit",
                                      "_exit",
                                      "_Exit",
                                      "quick_exit",
                                      "pthread_exit",
                                      "thrd_exit",
                                      "err",
                                      "errx",
                                      "verr",
                                      "verrx",
                                      "longjmp",
                                      "_longjmp",
                                      "siglongjmp",
                                      "__longjmp_chk",
                                      "__assert",
                                      "__assert_fail",
                                      "__assert_perror_fail",
                                      "__stack_chk_fail",
                                      "__chk_fail",
                                      "__fortify_fail",
                                      "__libc_start_main",
                                      "__pthread_unwind_next",
                                      "_Unwind_Resume",
                                      "__cxa_throw",
                                      "__cxa_rethrow",
                                      "__cxa_bad_cast",
                                      "__cxa_bad_typeid",
                                      "__cxa_call_unexpected",
                                      "__cxa_call_terminate",
                                      "__cxa_throw_bad_array_new_length",
                                      "std::terminate",
                                      "std::unexpected",
                                      "std::rethrow_exception",
                                      "std::__glibcxx_assert_fail"};
  for (size_t i = 0; i < COUNT_OF(NEVER); i++)
    if (strcmp(import->name, NEVER[i]) == 0) return false;
  return strncmp(import->name, "std::__throw_", strlen("std::__throw_")) != 0;
}

static bool function_returns(FlowReader *reader, const Function *function, size_t depth);

static bool callee_returns(FlowReader *reader, Callee callee, size_t depth) {
  if (callee.import) return import_returns(callee.import);
  const Function *function = binary_function_at(reader->binary, callee.address);
  return !function || function->address != callee.address || function_returns(reader, function, depth + 1);
}

static bool call_returns(FlowReader *reader, const Function *part, const Instruction *call, ElfAddress address,
                         size_t depth) {
  bool ends_compiled_code = address + call->length == part->address + part->size && part->kind != FUNCTION_UNCLAIMED;
  return !ends_compiled_code && callee_returns(reader, flow_callee(reader, call, address), depth);
}

static void add_landing_pads(Search *search, const Function *part) {
  if (map_get(&search->seen, ~part->address)) return;
  map_put(&search->seen, ~part->address, 1);
  TryRanges ranges = {0};
  flow_add_try_ranges(search->reader, part, &ranges);
  VECTOR_EACH(range, &ranges) VECTOR_PUSH(&search->pending, range->landing_pad);
  VECTOR_FREE(&ranges);
}

// Follows the fall-through path, and leaves the targets of its branches for later.
static bool path_returns(Search *search, ElfAddress address) {
  FlowReader *reader = search->reader;
  const Function *part = binary_function_at(reader->binary, address);
  if (!flow_is_part(reader, search->function, part))
    return callee_returns(reader, (Callee){address, NULL}, search->depth);
  add_landing_pads(search, part);
  for (Instruction instruction; !map_get(&search->seen, address); address += instruction.length) {
    map_put(&search->seen, address, 1);
    if (!flow_decode(reader, part, address, &instruction)) return true;
    Flow flow = instruction.flow;
    if (flow == FLOW_RETURN || flow == FLOW_FAR) return true;
    if (flow == FLOW_INDIRECT_JUMP)
      return callee_returns(reader, flow_callee(reader, &instruction, address), search->depth);
    if (flow_is_conditional(flow) || flow == FLOW_JUMP || flow == FLOW_XBEGIN)
      VECTOR_PUSH(&search->pending, instruction_target(&instruction, address));
    if (flow == FLOW_JUMP || (flow == FLOW_TRAP && binary_bytes_from(reader->binary, address).start[0] != 0xcc)) break;
    if (flow_is_call(flow) && !call_returns(reader, part, &instruction, address, search->depth)) break;
  }
  return false;
}

static bool function_returns(FlowReader *reader, const Function *function, size_t depth) {
  uint8_t *known = &reader->returning[function - reader->binary->functions];
  if (*known != UNDECIDED || depth > MAX_CALL_DEPTH) return *known != NEVER_RETURNS;
  *known = RETURNS;
  Search search = {reader, function, .depth = depth};
  VECTOR_PUSH(&search.pending, function->address);
  bool returns = false;
  while (search.pending.count && !returns)
    returns = path_returns(&search, search.pending.items[--search.pending.count]);
  VECTOR_FREE(&search.pending);
  map_free(&search.seen);
  if (!returns) *known = NEVER_RETURNS;
  return returns;
}

bool flow_call_returns(FlowReader *reader, const Function *part, const Instruction *call, ElfAddress address) {
  return call_returns(reader, part, call, address, 0);
}
