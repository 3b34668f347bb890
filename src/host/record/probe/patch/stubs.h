// Writes the stubs of one binary: copies of the instructions that moved, with their probes.
#pragma once

#include "raw/probes.h"
#include "select/patch.h"
#include "x86/emit.h"

// The parts of a RawProbePlan that grow with each function. Code is written as if the binary's address 0 were at
// `code`.
typedef struct {
  Binary *binary;
  Decoder *decoder;
  uint8_t *code;
  Emitter emitter;
  VECTOR(uint32_t) fixups;
  VECTOR(RawSite) sites;
  VECTOR(RawPatch) patches;
  VECTOR(RawPoint) points;
  VECTOR(RawCountedBlock) blocks;
  VECTOR(uint8_t) block_bytes;
  VECTOR(CacheAddress) counter_uses;  // for each counter, the displacement that names it
} Stubs;

// A function whose layout is solved.
typedef struct {
  const Function *function;
  const FlowGraph *graph;
  const PatchLayout *layout;
  uint32_t timeable;
  RawSiteKind notice;     // what PROBE_NOTICE stands for
  const uint32_t *marks;  // by block: the timeable of its PROBE_MARK
  bool is_main;
  bool counts_calls;  // its PROBE_COUNT is passed by as PROBE_ENTER is
  bool marks_blocks;  // else a branch within one loop passes its target's mark by
} StubbedFunction;

Stubs stubs_new(Binary *binary, Decoder *decoder);
void stubs_add(Stubs *stubs, const StubbedFunction *function);
// Adds a stub that has a site of this kind and goes on to the address. Returns its offset.
uint32_t stubs_add_start(Stubs *stubs, RawSiteKind kind, ElfAddress address);
// Places the link and the counters, and returns the size of the code.
size_t stubs_finish(Stubs *stubs);
void stubs_free(Stubs *stubs);
