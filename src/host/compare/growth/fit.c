// Counts are exact, so a model is told from its neighbours by how little it leaves unexplained. Each is fitted by least
// squares on relative errors, first with a constant alone and then with its lower terms too; a fit that has more
// freedom must be several times closer to win.
#include "compare/growth/fit.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

static const double EXACT_ERROR = 1e-5;  // fits closer than this are equally good
static const double TERM_PENALTY = 4;    // for each term after the second
static const double SEARCH_PENALTY = 8;  // for an exponent that is searched for
static const double LEAST_LEAD = 0.2;    // the leading term's share of the rise
static const double FLAT_SPREAD = 0.02;  // costs within this are constant, unless a model is exact
static const double SMALL_SPREAD = 0.2;  // and those within this, if they ever fall, unless one is close
static const double EXACT_R2 = 0.999, CLOSE_R2 = 0.99;
static const double LEAST_PART = 0.1;
static const double LEAST_F = 20;  // how much more a model must explain than one of its residuals holds
static const double LOGARITHM_DOUBT = 2, BELOW_ZERO_DOUBT = 30;
static const double LEAST_POWER = 0.1, MOST_POWER = 12;
static const double LEAST_RATE = 1.5, MOST_RATE = 45;  // of an exponential: e-folds over the range of sizes
static const double POWER_MARGIN = 0.2;                // powers closer than this are the same
enum { CONSTANT_TERM = 1 };
enum { SEARCH_STEPS = 12, SEARCH_ROUNDS = 7, POINTS_PER_NEIGHBOUR = 12, MOST_NEIGHBOURS = 16 };

static const struct {
  const char *name;
  double order;                // as a power of n, for ranking
  Model terms[FIT_MAX_TERMS];  // the leading one, the constant, and then the lower ones
} models[] = {
    [MODEL_NONE] = {"none", 0, {MODEL_NONE}},
    [MODEL_CONSTANT] = {"1", 0, {MODEL_CONSTANT}},
    [MODEL_LOGARITHMIC] = {"log n", 0.05, {MODEL_LOGARITHMIC, MODEL_CONSTANT}},
    [MODEL_LINEAR] = {"n", 1, {MODEL_LINEAR, MODEL_CONSTANT}},
    [MODEL_LINEARITHMIC] = {"n log n", 1.1, {MODEL_LINEARITHMIC, MODEL_CONSTANT, MODEL_LINEAR}},
    [MODEL_QUADRATIC] = {"n^2", 2, {MODEL_QUADRATIC, MODEL_CONSTANT, MODEL_LINEAR}},
    [MODEL_CUBIC] = {"n^3", 3, {MODEL_CUBIC, MODEL_CONSTANT, MODEL_QUADRATIC, MODEL_LINEAR}},
    [MODEL_POWER] = {"n^b", 0, {MODEL_POWER, MODEL_CONSTANT}},
    [MODEL_EXPONENTIAL] = {"2^n", INFINITY, {MODEL_EXPONENTIAL, MODEL_CONSTANT}},
};

// Terms are scaled to the largest size, so that none overflows.
static double term_at(const Fit *fit, size_t term, double size) {
  double scaled = size / fit->largest;
  switch (models[fit->model].terms[term]) {
    case MODEL_CONSTANT:
      return 1;
    case MODEL_LOGARITHMIC:
      return log2(size);
    case MODEL_LINEAR:
      return scaled;
    case MODEL_LINEARITHMIC:
      return scaled * log2(size);
    case MODEL_QUADRATIC:
      return scaled * scaled;
    case MODEL_CUBIC:
      return scaled * scaled * scaled;
    case MODEL_POWER:
      return pow(scaled, fit->exponent);
    case MODEL_EXPONENTIAL:
      return pow(fit->exponent, size - fit->largest);
    default:
      return 0;
  }
}

double fit_predict(const Fit *fit, double size) {
  double cost = 0;
  for (size_t i = 0; i < FIT_MAX_TERMS; i++) cost += fit->coefficients[i] * term_at(fit, i, size);
  return cost;
}

typedef struct {
  const FitPoint *points;
  size_t count;
  double *scales;  // errors are relative to these
  bool always_rises;
} Data;

typedef struct {
  Fit fit;
  double error;  // relative, per degree of freedom, and with its penalty; infinite if the model does not apply
} Candidate;

// Which of a model's terms are used.
typedef struct {
  size_t terms;
  bool starts_at_zero;  // the constant is left out
} Form;

// Least squares by Givens rotations, which stay accurate when the terms are nearly alike.
static void solve(const Data *data, Form form, Fit *fit) {
  size_t terms = form.terms;
  double triangle[FIT_MAX_TERMS][FIT_MAX_TERMS + 1] = {0};
  for (const FitPoint *point = data->points; point < data->points + data->count; point++) {
    double weight = 1 / data->scales[point - data->points], row[FIT_MAX_TERMS + 1];
    for (size_t i = 0; i < terms; i++)
      row[i] = i == CONSTANT_TERM && form.starts_at_zero ? 0 : weight * term_at(fit, i, point->size);
    row[terms] = weight * point->cost;
    for (size_t i = 0; i < terms; i++) {
      double length = sqrt(triangle[i][i] * triangle[i][i] + row[i] * row[i]);
      if (length == 0) continue;
      double cosine = triangle[i][i] / length, sine = row[i] / length;
      for (size_t j = i; j <= terms; j++) {
        double above = triangle[i][j];
        triangle[i][j] = cosine * above + sine * row[j];
        row[j] = cosine * row[j] - sine * above;
      }
    }
  }
  for (size_t i = terms; i--;) {
    double rest = triangle[i][terms];
    for (size_t j = i + 1; j < terms; j++) rest -= triangle[i][j] * fit->coefficients[j];
    fit->coefficients[i] = triangle[i][i] == 0 ? 0 : rest / triangle[i][i];
  }
}

static bool leading_term_leads(const Data *data, const Fit *fit) {
  double first = data->points[0].size, rise = fit_predict(fit, fit->largest) - fit_predict(fit, first);
  return rise > 0 &&
         fit->coefficients[0] * (term_at(fit, 0, fit->largest) - term_at(fit, 0, first)) >= LEAST_LEAD * rise;
}

// A few points tell n from n log n poorly: noise bends a line as a logarithm does, and a logarithm that rises in steps
// looks straight. But the line through such points starts below zero, which no count of real work does.
static double doubt_of(const Data *data, const Fit *fit) {
  if (fit->model == MODEL_LINEARITHMIC) return LOGARITHM_DOUBT;
  return fit->model == MODEL_LINEAR
             ? BELOW_ZERO_DOUBT * fmin(fmax(0, -fit->coefficients[CONSTANT_TERM] / data->scales[0]), 1)
             : 0;
}

static Candidate try_model(const Data *data, Model model, Form form, double exponent) {
  size_t terms = form.terms - form.starts_at_zero;
  Candidate candidate = {{model, exponent, .largest = data->points[data->count - 1].size}, INFINITY};
  solve(data, form, &candidate.fit);
  if (!leading_term_leads(data, &candidate.fit)) return candidate;
  double squares = 0;
  for (const FitPoint *point = data->points; point < data->points + data->count; point++)
    squares += pow((fit_predict(&candidate.fit, point->size) - point->cost) / data->scales[point - data->points], 2);
  bool is_searched = model >= MODEL_POWER;
  candidate.error = (sqrt(squares / (double)(data->count - terms - is_searched)) + EXACT_ERROR) *
                    (is_searched ? SEARCH_PENALTY : pow(TERM_PENALTY, (double)terms - 2));
  candidate.error *= 1 + doubt_of(data, &candidate.fit) / (double)(data->count - 2);
  return candidate;
}

// Narrows a grid around the best value, which is the power or the exponential's rate, and returns that too.
static Candidate search(const Data *data, Model model, double low, double high, double *value) {
  double range = data->points[data->count - 1].size - data->points[0].size;
  Candidate best = {.error = INFINITY};
  *value = low;
  for (int round = 0; round < SEARCH_ROUNDS; round++) {
    double step = (high - low) / SEARCH_STEPS;
    for (int i = 0; i <= SEARCH_STEPS; i++) {
      double tried = low + i * step;
      Candidate candidate = try_model(data, model, (Form){2, false}, model == MODEL_POWER ? tried : exp(tried / range));
      if (!(candidate.error < best.error)) continue;
      best = candidate;
      *value = tried;
    }
    low = fmax(low, *value - step);
    high = fmin(high, *value + step);
  }
  return best;
}

// Lower terms and logarithms bend a curve this much, so such a power is better named by its neighbour.
static bool is_near_named_model(double power) {
  return power < 0.3 || (power > 0.75 && power < 1.3) || fabs(power - 2) < POWER_MARGIN ||
         fabs(power - 3) < POWER_MARGIN;
}

static void offer(Candidate *best, Candidate candidate) {
  if (candidate.error < best->error) *best = candidate;
}

static Fit best_growing_model(const Data *data, Model lowest) {
  Candidate best = {.error = INFINITY};
  for (Model model = MAX(lowest, MODEL_LOGARITHMIC); model < MODEL_POWER; model++)
    for (size_t terms = 2; terms <= FIT_MAX_TERMS && terms < data->count && models[model].terms[terms - 1]; terms++)
      offer(&best, try_model(data, model, (Form){terms, false}, 0));
  if (lowest <= MODEL_LINEARITHMIC)  // as when a sort allocates for each merge
    offer(&best, try_model(data, MODEL_LINEARITHMIC, (Form){3, true}, 0));
  if (!data->always_rises || best.error <= SEARCH_PENALTY * EXACT_ERROR) return best.fit;
  double value;
  Candidate power = search(data, MODEL_POWER, LEAST_POWER, MOST_POWER, &value);
  if (!is_near_named_model(value)) offer(&best, power);
  bool is_steep = value > 3 + POWER_MARGIN;
  Candidate exponential = search(data, MODEL_EXPONENTIAL, LEAST_RATE, MOST_RATE, &value);
  if (is_steep && value > LEAST_RATE) offer(&best, exponential);
  return best.fit;
}

// One minus the squared errors over the squared distances from `centre`.
static double explained(const Data *data, const Fit *fit, double centre) {
  double left = 0, all = 0;
  for (const FitPoint *point = data->points; point < data->points + data->count; point++) {
    left += point->scatter + point->samples * pow(point->cost - fit_predict(fit, point->size), 2);
    all += point->scatter + point->samples * pow(point->cost - centre, 2);
  }
  return all > 0 ? fmax(0, 1 - left / all) : 1;
}

// Among many points, each one's scale is the mean cost around it, so that a few that are cheap by chance do not
// outweigh the rest. The caller frees the result.
static double *find_scales(const FitPoint *points, size_t count) {
  double *scales = memory_zeroed(count, sizeof *scales), least = INFINITY;
  for (size_t i = 0; i < count; i++) {
    size_t reach = MIN(MIN(count / POINTS_PER_NEIGHBOUR, MOST_NEIGHBOURS), MIN(i + 1, count - i));
    size_t first = i - MIN(i, reach), end = MIN(count, i + reach + 1);
    for (size_t j = first; j < end; j++) scales[i] += points[j].cost / (double)(end - first);
    if (scales[i] > 0) least = fmin(least, scales[i]);
  }
  for (size_t i = 0; i < count; i++) scales[i] = fmax(scales[i], least);
  return scales;
}

// What a model must explain for the cost not to be called constant. The less the cost varies, the more that is.
static double least_r2(double spread, bool ever_falls, double samples) {
  if (spread < FLAT_SPREAD) return EXACT_R2;
  if (spread < SMALL_SPREAD && ever_falls) return CLOSE_R2;
  return LEAST_F / (LEAST_F + samples - 2);
}

static Fit fit_from(const FitPoint *points, size_t count, Model lowest) {
  Data data = {points, count, find_scales(points, count), points[0].cost > 0};
  double least = INFINITY, most = 0, sum = 0, samples = 0;
  bool ever_falls = false;
  for (size_t i = 0; i < count; i++) {
    least = fmin(least, points[i].cost);
    most = fmax(most, points[i].cost);
    sum += points[i].cost * points[i].samples;
    samples += points[i].samples;
    ever_falls |= i && points[i].cost < points[i - 1].cost;
    if (i && data.scales[i] < data.scales[i - 1]) data.always_rises = false;
    if (i > count / 2 && points[i].cost == points[i - 1].cost) data.always_rises = false;
  }
  Fit fit = least < most ? best_growing_model(&data, lowest) : (Fit){0};
  free(data.scales);
  fit.r2 = fit.model ? explained(&data, &fit, sum / samples) : 0;
  if (fit.r2 >= least_r2(most > 0 ? 1 - least / most : 0, ever_falls, samples)) return fit;
  fit = (Fit){MODEL_CONSTANT, .largest = points[count - 1].size, .coefficients = {sum / samples}};
  fit.r2 = explained(&data, &fit, 0);
  return fit;
}

Fit fit_points(const FitPoint *points, size_t count) { return fit_from(points, count, MODEL_CONSTANT); }

Fit fit_points_with_part(const FitPoint *points, size_t count, const Fit *part) {
  Fit fit = fit_points(points, count);
  if (!fit_is_worse(part, &fit) || part->model >= MODEL_POWER || part->r2 < EXACT_R2 ||
      fit_predict(part, part->largest) < LEAST_PART * points[count - 1].cost)
    return fit;
  Fit steeper = fit_from(points, count, part->model);
  return steeper.model == part->model ? steeper : fit;
}

const char *model_name(Model model) { return models[model].name; }

static bool reads_as(const char *text, const char *name) {
  for (;; text++, name++) {
    text += strspn(text, " _*");
    name += strspn(name, " ");
    if (tolower((unsigned char)*text) != *name) return false;
    if (!*name) return true;
  }
}

bool fit_parse(const char *text, Fit *fit) {
  *fit = (Fit){.r2 = 1};
  for (fit->model = MODEL_CONSTANT; fit->model < MODEL_COUNT; fit->model++)
    if (fit->model != MODEL_POWER && reads_as(text, models[fit->model].name)) return true;
  if (strncasecmp(text, "n^", 2) != 0 || !isdigit((unsigned char)text[2])) return false;
  char *end;
  *fit = (Fit){MODEL_POWER, strtod(text + 2, &end), .r2 = 1};
  return !*end && fit->exponent <= MOST_POWER;
}

FitName fit_name(const Fit *fit) {
  FitName name;
  if (fit->model == MODEL_POWER)
    (void)snprintf(name.text, sizeof name.text, "n^%.2f", fit->exponent);
  else
    (void)snprintf(name.text, sizeof name.text, "%s", model_name(fit->model));
  return name;
}

static double order_of(const Fit *fit) { return fit->model == MODEL_POWER ? fit->exponent : models[fit->model].order; }

bool fit_is_worse(const Fit *fit, const Fit *than) {
  return order_of(fit) > order_of(than) + (fit->model == MODEL_POWER || than->model == MODEL_POWER ? POWER_MARGIN : 0);
}
