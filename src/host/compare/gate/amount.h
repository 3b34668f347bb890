// A quantity as people type it: 2%, +0.5%, 1,000,000, 2.5e6, 30M, 64 MiB. It is kept exactly.
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct {
  int sign;  // 1 or -1 if one was typed; else 0
  bool is_percent;
  uint64_t value;  // of a percentage, in millionths of a percent
} Amount;

bool amount_parse(const char *text, Amount *amount, Error *err);

// The amount itself, or that percentage of a whole, rounded down.
uint64_t amount_of(Amount amount, uint64_t whole);
