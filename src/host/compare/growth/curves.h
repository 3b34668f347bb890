// The growth curves of some runs. growth.h fits them.
#pragma once

#include "compare/diff/comparison.h"

typedef struct {
  const char *param;     // NULL for the one that varies
  const char *argument;  // NULL for each function's most telling one
  Filter filter;         // without metrics, inclusive instructions are fitted, or own ones if there are no call paths
} GrowthOptions;

typedef VECTOR(FitPoint) FitPoints;

typedef struct GrowthCurve {
  const CostItem *item;  // in Growth.costs
  const char *variable;  // the name of the param or of the argument
  FitPoints points;      // by rising size
  Fit fit;
  Fit own_fit;               // of the own cost, where that of the points is inclusive
  struct GrowthCurve *next;  // that of the next metric, or NULL
} GrowthCurve;

typedef struct {
  const Profile *profile;
  const char *name;
} GrowthRun;

// Borrows the profiles and the options' texts.
typedef struct {
  GrowthOptions options;
  VECTOR(GrowthRun) runs;
  // From growth_finish on:
  CostNames names;                // of what was fitted
  RunCosts costs;                 // of the run with the largest size, else of the last; its items have their fits
  GrowthCurve whole;              // the whole run's; it has no points when sizes are arguments
  VECTOR(GrowthCurve) functions;  // the costliest first
  Table table;                    // a row for each of those, and the notes
} Growth;

// Whether the profile has calls with arguments, so that it can be fitted alone.
static inline bool growth_has_arguments(const Profile *profile) {
  return profile->traces.count && profile->parameters.count;
}
