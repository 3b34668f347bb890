// A query's metrics by block, by instruction and by source line, in the chosen scopes.
#pragma once

#include "query/query.h"
#include "x86/decode.h"

// A metric that was asked for, or a term of one that is derived.
typedef struct {
  const Metric *metric;
  uint64_t weight;
  size_t value;  // an index in CodeCosts.values
  bool is_in_blocks;
} CodeTerm;

// An amount that belongs to one instruction, besides what each execution of it adds.
typedef struct {
  uint32_t function;
  uint32_t block;    // PROFILE_NONE if no block holds the address
  uint64_t address;  // 0 if only the function is known
  uint64_t amount;
  const CodeTerm *term;
} CodeSite;

typedef struct {
  Query *query;
  size_t metric_count;
  uint64_t *values;  // for each metric: those of the block, instruction or line at hand
  const BlockCount *counts;
  VECTOR(CodeTerm) terms;  // this and the rest are private to query/
  VECTOR(CodeSite) sites;
  Decoder *decoder;
} CodeCosts;

// Borrows the query and the metrics, all of which must add up.
CodeCosts code_costs_new(Query *query, const Metric *metrics, size_t metric_count);
void code_costs_free(CodeCosts *costs);

// Whether any of `values` is not 0.
bool code_costs_are_some(const CodeCosts *costs);
// Sets `values` to those of a block. False if they are all 0. Only code that is chosen counts.
bool code_costs_of_block(CodeCosts *costs, uint32_t block);
bool code_costs_of_any_block(CodeCosts *costs, uint32_t block);  // chosen or not

typedef struct {
  uint64_t address;
  const uint8_t *bytes;
  Instruction instruction;  // only a length, for bytes that are no instruction
  CodeCosts *costs;         // private, as is the rest
  uint32_t block, next;
  size_t site;
} InstructionReader;

// for (InstructionReader reader = code_read_block(costs, block); code_next_instruction(&reader);) use(costs->values);
InstructionReader code_read_block(CodeCosts *costs, uint32_t block);
bool code_next_instruction(InstructionReader *reader);

// A part of the cost of one source line. The parts of one function come together.
typedef struct {
  uint32_t function;
  const ProfileLine *line;  // borrowed for the visit; NULL for code that has none
  uint64_t address;
  uint32_t size;  // how many different instructions ran in this part
  const uint64_t *values;
} LineCost;

typedef void LineVisitor(void *context, const LineCost *cost);
// `functions` has a flag for each of those to visit whole. With NULL, it visits the code that was chosen.
void code_visit_lines(CodeCosts *costs, const bool *functions, LineVisitor *visit, void *context);

// The line of a call: the user's own, if a library's header was inlined there. Its file may be PROFILE_NONE.
ProfileLine query_line_of_call(Query *query, uint32_t function, uint64_t address);
