// The two sources of growth curves, and what they share.
#pragma once

#include "compare/growth/curves.h"

typedef struct {
  double size, cost;
} Sample;

typedef VECTOR(Sample) Samples;

// Sorts the samples, and makes one point of those that have one size. The caller frees the result.
FitPoints samples_to_points(Samples *samples);

// Sets growth->costs to those of one run, and gives a flag for each of its functions that the filters choose.
// The caller frees that. NULL, with err set, on failure.
bool *growth_take_reference(Growth *growth, const GrowthRun *run, Error *err);

// Makes a run's costs and pairs them, as the old side, with growth->costs. Fails if they are not comparable. Free both
// either way.
bool growth_compare(Growth *growth, const GrowthRun *run, RunCosts *costs, Comparison *comparison, Error *err);

// Each fills in growth->costs and the curves, with their fits.
bool growth_by_param(Growth *growth, Error *err);
bool growth_by_argument(Growth *growth, Error *err);
