// Plans for this very program, checked against its own memory.
#include "select/plan.h"

#include <elf.h>
#include <sys/auxv.h>

#include "unit.h"
#include "x86/decode.h"

static volatile double sink;

__attribute__((used, noinline)) void planned(const char *text, double scale, unsigned short count) {
  for (unsigned i = 0; i < count; i++) sink = scale * text[i];
}

static Survey *survey_of(Binary *binary, const char *pattern, bool is_main_executable) {
  Error err;
  RuleOptions options = {.patterns[PATTERNS_FUNCTION_RESTRICT] = {&pattern, pattern != NULL}};
  Rules *rules = rules_compile(&options, &err);
  assert_non_null(binary);
  assert_non_null(rules);
  return survey_new(rules, binary, is_main_executable, false);
}

static void free_survey(Survey *survey) {
  Rules *rules = survey->rules;
  survey_free(survey);
  rules_free(rules);
}

static void a_plan_has_offsets_and_arguments(void **state) {
  (void)state;
  Error warning;
  Binary *binary = binary_open("/proc/self/exe", &(BinaryOptions){.no_cache = true}, &warning);
  Survey *survey = survey_of(binary, "planned", true);
  FunctionPlan plan = function_plan_make(survey, PLAN_ARGUMENTS, &warning);
  assert_string_equal(warning.text, "");
  assert_int_equal(plan.functions.count, 1);
  ElfAddress address = 0;
  assert_true(binary_offset_to_address(binary, plan.functions.items[0].offset, &address));
  assert_int_equal(address - binary_entry(binary), (uintptr_t)planned - getauxval(AT_ENTRY));
  const ValueLocation expected[] = {
      {RDI, PLACE_REGISTER, VALUE_STRING, 8}, {0, PLACE_XMM, VALUE_FLOAT, 8}, {RSI, PLACE_REGISTER, VALUE_UNSIGNED, 2}};
  assert_int_equal(plan.functions.items[0].argument_count, COUNT_OF(expected));
  for (size_t i = 0; i < COUNT_OF(expected); i++)
    assert_memory_equal(&plan.arguments.items[i], &expected[i], offsetof(ValueLocation, size) + 1);
  function_plan_free(&plan);
  free_survey(survey);
  binary_close(binary);
}

static void other_modules_are_selected_only_on_request(void **state) {
  (void)state;
  const Elf64_Ehdr *vdso = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
  if (!vdso) {
    skip();
    return;
  }
  Error warning;
  Binary *binary =
      binary_open_memory("[vdso]", vdso, vdso->e_shoff + vdso->e_shnum * sizeof(Elf64_Shdr), NULL, &warning);
  Survey *survey = survey_of(binary, NULL, false);
  assert_int_equal(survey->selected_count, 0);
  free_survey(survey);
  survey = survey_of(binary, "__vdso_clock_gettime", false);
  FunctionPlan plan = function_plan_make(survey, PLAN_ARGUMENTS, &warning);
  assert_int_equal(plan.functions.count, 1);
  if (!binary_has_debug_info(binary))
    assert_string_equal(warning.text,
                        "--args: the arguments of clock_gettime are unknown, because [vdso] has no debug data; "
                        "compile with -g, or give --debug-dir");
  function_plan_free(&plan);
  free_survey(survey);
  binary_close(binary);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_plan_has_offsets_and_arguments),
                                     cmocka_unit_test(other_modules_are_selected_only_on_request)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
