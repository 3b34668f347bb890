// The machine that --cycles models: the sizes of its caches, the events that the engine counts, and what each costs.
#pragma once

#include "base/geometry.h"
#include "base/option.h"

// A line that a level lacks is one of three events: the core waits for it, or it is on its way beside another, or the
// prefetcher had asked for it. The first and last levels also tell reads from writes and fetches.
typedef enum {
  EVENT_L1I_MISS,
  EVENT_L1D_MISS,
  EVENT_L1D_WRITE_MISS,
  EVENT_L1D_STREAMED,
  EVENT_L2_MISS,
  EVENT_L2_OVERLAPPED,
  EVENT_L2_STREAMED,
  EVENT_LL_MISS,
  EVENT_LL_OVERLAPPED,
  EVENT_LL_STREAMED,
  EVENT_LL_WRITE_MISS,
  EVENT_LL_FETCH_MISS,
  EVENT_TLB_MISS,
  EVENT_BRANCH_MISS,  // of a conditional one
  EVENT_TARGET_MISS,  // of an indirect jump or call
  EVENT_RETURN_MISS,
  EVENT_PAGE_FAULT,
  EVENT_SYSCALL,
  EVENT_SLOW_SYSCALL,
  EVENT_SPAWN,
  EVENT_COPIED_LINE,
  EVENT_KINDS,
} Event;

// Bit N stands for event N.
typedef uint32_t Events;
enum {
  L1D_MISSES = 1 << EVENT_L1D_MISS | 1 << EVENT_L1D_WRITE_MISS | 1 << EVENT_L1D_STREAMED,
  L2_MISSES = 1 << EVENT_L2_MISS | 1 << EVENT_L2_OVERLAPPED,
  LL_READ_MISSES = 1 << EVENT_LL_MISS | 1 << EVENT_LL_OVERLAPPED,
  LL_MISSES = LL_READ_MISSES | 1 << EVENT_LL_WRITE_MISS | 1 << EVENT_LL_FETCH_MISS,
  BRANCH_MISSES = 1 << EVENT_BRANCH_MISS | 1 << EVENT_TARGET_MISS | 1 << EVENT_RETURN_MISS,
};

// The first weights are those of the events. All before WEIGHT_INSTRUCTION are whole cycles.
typedef enum {
  WEIGHT_L2_LATENCY = EVENT_KINDS,
  WEIGHT_LL_LATENCY,
  WEIGHT_MEMORY_LATENCY,
  WEIGHT_WALK_LATENCY,
  WEIGHT_INSTRUCTION,
  WEIGHT_LOAD,
  WEIGHT_STORE,
  WEIGHT_TAKEN_BRANCH,
  WEIGHT_BLOCK_LATENCY,
  WEIGHT_LOOP_LATENCY,
  WEIGHT_LOCKED,
  WEIGHT_REP,
  WEIGHT_REP_LINE,
  WEIGHT_KINDS,
} Weight;

enum { CENTICYCLES = 100 };

typedef struct {
  uint64_t of[WEIGHT_KINDS];  // in hundredths of a cycle
} Weights;

static const Geometry USUAL_GEOMETRY = {
    {{64, 8, 6}, {64, 8, 6}, {1024, 8, 6}, {4096, 16, 6}, {256, 8, 12}}, .prefetches = true, .predicts = true};

// Applies one value of --cache.
bool geometry_set(Geometry *geometry, const char *text, Error *err);
// Whether geometry_set could have made it.
bool geometry_is_sound(const Geometry *geometry);

Weights weights_usual(void);
// Stands for all that a run's options leave unsaid about its cycles. Never 0.
uint32_t machine_model_id(void);
// Applies the lines of a file of weights.
bool weights_read_file(Weights *weights, const char *path, Error *err);

// These append a word, for a profile's options, for each part that is not the usual one.
void geometry_spell(const Geometry *geometry, Words *words, Arena *arena);
void weights_spell(const Weights *weights, Words *words, Arena *arena);
bool word_is_weight(const char *word);
bool word_is_of_machine(const char *word);  // a weight or a cache
// The weights that a profile's options stand for.
Weights weights_read_words(const char *const *words, size_t count);
