// Naming models, on costs that are made from known formulas.
#include "compare/growth/fit.h"

#include <math.h>

#include "base/memory.h"
#include "unit.h"

enum { ROUNDS = 200, MOST_POINTS = 300 };

static double uniform(uint64_t *seed) { return (double)random_below(seed, 1 << 20) / (1 << 20); }

static double shape(Model model, double size) {
  const double shapes[MODEL_COUNT] = {
      0, 0, log2(size), size, size * log2(size), size * size, pow(size, 3), pow(size, 1.5), pow(1.6, size)};
  return shapes[model];
}

static void names_each_model_whatever_its_scale_and_constant(void **state) {
  (void)state;
  uint64_t seed = 1;
  for (size_t round = 0; round < ROUNDS; round++) {
    Model model = MODEL_CONSTANT + round % (MODEL_COUNT - MODEL_CONSTANT);
    size_t count = FIT_MIN_SIZES + 1 + random_below(&seed, 4);
    bool doubles = model != MODEL_EXPONENTIAL && random_below(&seed, 2);
    double first = model == MODEL_EXPONENTIAL ? 4 : 8 + (double)random_below(&seed, 100);
    double scale = 3 + (double)random_below(&seed, 50), constant = 1 + (double)random_below(&seed, 500);
    FitPoint points[MOST_POINTS];
    for (size_t i = 0; i < count; i++) {
      double size = first * (doubles ? exp2((double)i) : (double)i + 1);
      points[i] = (FitPoint){size, constant + scale * shape(model, size), .samples = 1};
    }
    Fit fit = fit_points(points, count);
    assert_string_equal(model_name(fit.model), model_name(model));
    assert_true(fit.r2 > 0.9999 && fabs(fit_predict(&fit, fit.largest) / points[count - 1].cost - 1) < 1e-3);
  }
}

static void names_a_logarithm_that_rises_in_steps(void **state) {
  (void)state;
  FitPoint points[FIT_MIN_SIZES];
  for (size_t i = 0; i < COUNT_OF(points); i++) {
    double size = 1000 * ((double)i + 1);
    points[i] = (FitPoint){size, size * (12 * ceil(log2(size)) + 30), .samples = 1};
  }
  assert_int_equal(fit_points(points, COUNT_OF(points)).model, MODEL_LINEARITHMIC);
}

static void names_a_logarithm_behind_a_larger_linear_term(void **state) {
  (void)state;
  FitPoint points[FIT_MIN_SIZES + 1];
  for (size_t i = 0; i < COUNT_OF(points); i++) {
    double size = 1000 * ((double)i + 2);
    points[i] = (FitPoint){size, size * (12 * log2(size) + 200) * (i % 2 ? 1.001 : 1), .samples = 1};
  }
  assert_int_equal(fit_points(points, COUNT_OF(points)).model, MODEL_LINEARITHMIC);
}

// A search that ends at a random place is linear; a random cost is constant.
static void sees_through_noise(void **state) {
  (void)state;
  uint64_t seed = 2;
  for (size_t round = 0; round < 10; round++) {
    FitPoint points[MOST_POINTS];
    for (size_t i = 0; i < COUNT_OF(points); i++) {
      double size = 10 * ((double)i + 1);
      points[i] = (FitPoint){size, 9 + 5 * uniform(&seed) * (round % 2 ? size : 100), .samples = 1};
    }
    assert_int_equal(fit_points(points, COUNT_OF(points)).model, round % 2 ? MODEL_LINEAR : MODEL_CONSTANT);
  }
}

static void ranks_models(void **state) {
  (void)state;
  static const char *const rising[] = {"1", "LOG N", "n^0.5", "n", "nlogn", "n^1.5", "n^2", "n^3", "n^4", "2^n"};
  Fit fits[COUNT_OF(rising)];
  for (size_t i = 0; i < COUNT_OF(rising); i++) assert_true(fit_parse(rising[i], &fits[i]));
  for (size_t i = 0; i < COUNT_OF(rising); i++)
    for (size_t j = 0; j < COUNT_OF(rising); j++) assert_int_equal(fit_is_worse(&fits[i], &fits[j]), i > j);
  assert_false(fit_parse("n^", fits) || fit_parse("", fits) || fit_parse("n^2x", fits));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(names_each_model_whatever_its_scale_and_constant),
      cmocka_unit_test(names_a_logarithm_that_rises_in_steps),
      cmocka_unit_test(names_a_logarithm_behind_a_larger_linear_term),
      cmocka_unit_test(sees_through_noise),
      cmocka_unit_test(ranks_models),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
