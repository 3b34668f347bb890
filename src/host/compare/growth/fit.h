// Names how a cost grows with a size.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { FIT_MIN_SIZES = 4, FIT_MAX_TERMS = 4 };

typedef enum {
  MODEL_NONE,  // nothing was fitted
  MODEL_CONSTANT,
  MODEL_LOGARITHMIC,
  MODEL_LINEAR,
  MODEL_LINEARITHMIC,
  MODEL_QUADRATIC,
  MODEL_CUBIC,
  MODEL_POWER,
  MODEL_EXPONENTIAL,
  MODEL_COUNT
} Model;

// All that was measured at one size.
typedef struct {
  double size;
  double cost;     // the mean
  double samples;  // how many runs or calls
  double scatter;  // the sum of their squared distances from the mean
} FitPoint;

// A zeroed one has no model.
typedef struct {
  Model model;
  double exponent;  // the b of n^b, or the base of an exponential
  double r2;        // the share of the variance that the model explains
  double largest;   // the largest size
  double coefficients[FIT_MAX_TERMS];
} Fit;

// Needs FIT_MIN_SIZES points at least, by rising size, with sizes above 0 and costs from 0.
Fit fit_points(const FitPoint *points, size_t count);
// The same for costs that include a part with that fit, which may have no model. A sum grows no slower than a part of
// it, so a large part with a close fit settles a doubt.
Fit fit_points_with_part(const FitPoint *points, size_t count, const Fit *part);
// The fitted cost at a size, for drawing the curve.
double fit_predict(const Fit *fit, double size);

// 1, log n, n, n log n, n^2, n^3, n^b or 2^n.
const char *model_name(Model model);
// Reads a name, in which b is a number; blanks and letter case do not matter. False if it is none.
bool fit_parse(const char *text, Fit *fit);

typedef struct {
  char text[24];
} FitName;

// As model_name, but with the number for b.
FitName fit_name(const Fit *fit);
// Whether the first grows faster. Fitted powers must be clearly apart.
bool fit_is_worse(const Fit *fit, const Fit *than);
