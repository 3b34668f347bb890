// Callees come from the call paths, or without those from direct calls and the names of PLT stubs.
#include "compare/pace/run_code.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "base/map.h"

enum { MAX_GLOB_BYTES = 128 };

static const struct {
  const char *names;
  Role role;
} ROLES[] = {
    {"time|clock|omp_get_wtime|MPI_Wtime|PMPI_Wtime|std::chrono::*_clock::now|std::__1::chrono::*_clock::now|time.Now|"
     "time.Since|time.Until|std::time::Instant::now|std::time::Instant::elapsed|<std::time::Instant>::now|"
     "<std::time::Instant>::elapsed|__vdso_time",
     ROLE_RETURNS_TIME},
    {"gettimeofday|__gettimeofday|__vdso_gettimeofday|timespec_get|times|ftime", ROLE_TIME_TO_FIRST},
    {"clock_gettime|__clock_gettime|getrusage", ROLE_TIME_TO_SECOND},
    {"sleep|usleep|nanosleep|clock_nanosleep|thrd_sleep|std::this_thread::sleep_for*|time.Sleep", ROLE_SLEEPS},
    {"runtime.*|v8::*|cppgc::*|heap::base::*|node::*|uv_*|Builtins_*|tokio::*|je_*|_rjem_*|mi_*|_mi_*|GC_*|__kmp*",
     ROLE_RUNTIME},
};

bool text_fits(const char *text, const char *globs) {
  for (const char *at = globs; *at; at += strcspn(at, "|"), at += *at == '|') {
    if (*at != '*' && *at != *text) continue;
    char glob[MAX_GLOB_BYTES];
    *(char *)mempcpy(glob, at, MIN(strcspn(at, "|"), sizeof glob - 1)) = '\0';
    if (fnmatch(glob, text, 0) == 0) return true;
  }
  return false;
}

bool name_fits(const char *name, const char *globs) {
  if (!strchr(name, '@')) return text_fits(name, globs);
  char *bare = memory_format("%.*s", (int)strcspn(name, "@"), name);
  bool fits = text_fits(bare, globs);
  free(bare);
  return fits;
}

bool module_is_interpreter(const ProfileModule *module) {
  return text_fits(module->name,
                   "python|python[0-9]*|libpython*|pypy|pypy[0-9]*|libpypy*|perl|perl[0-9]*|libperl*|ruby|ruby[0-9]*|"
                   "libruby*|lua|lua[0-9]*|luajit*|liblua*|php|php[0-9]*|libtcl*|libR.so|bash|zsh");
}

bool flow_next(FlowCursor *cursor) {
  const ProfileBlock *block = cursor->block;
  uint32_t at = cursor->offset += cursor->flow.length;
  return at < block->size && data_flow_of(block->bytes + at, block->size - at, block->address + at, &cursor->flow);
}

static uint32_t block_starting_at(const Profile *profile, uint32_t module, uint64_t address) {
  uint32_t function = profile_function_at(profile, module, address);
  if (function == PROFILE_NONE) return PROFILE_NONE;
  uint32_t block = profile_block_at(profile, &profile->functions.items[function], address);
  return block != PROFILE_NONE && profile->blocks.items[block].address == address ? block : PROFILE_NONE;
}

uint32_t run_code_entry_block(const RunCode *code, uint32_t function) {
  const ProfileFunction *own = &code->profile->functions.items[function];
  return own->block_count && code->profile->blocks.items[own->first_block].address == own->address ? own->first_block
                                                                                                   : PROFILE_NONE;
}

uint64_t run_code_entries(const RunCode *code, uint32_t function) {
  uint32_t block = run_code_entry_block(code, function);
  return block == PROFILE_NONE ? 0 : code->counts[block].executions;
}

bool run_code_is_own(const RunCode *code, uint32_t function) {
  const ProfileModule *module = &code->profile->modules.items[code->profile->functions.items[function].module];
  return code->functions[function].size && !code->functions[function].role && module->kind == MODULE_FILE &&
         (module->is_program || !module->is_system);
}

static void read_block(RunCode *code, uint32_t index, Decoder *decoder) {
  const Profile *profile = code->profile;
  const ProfileBlock *block = &profile->blocks.items[index];
  BlockFacts *facts = &code->blocks[index];
  *facts = (BlockFacts){.flow = FLOW_TRAP, .callee = PROFILE_NONE, .next = PROFILE_NONE, .target = PROFILE_NONE};
  if (!code->counts[index].executions) return;
  code->functions[block->function].size += block->instruction_count;
  Instruction last = {0};
  for (size_t at = 0; at < block->size; at += last.length) {
    if (decode(decoder, block->bytes + at, block->size - at, &last) != DECODE_OK) return;
    facts->reads_ticks |= (last.traits & TRAIT_READS_TICKS) != 0;
  }
  uint32_t module = profile->functions.items[block->function].module;
  uint64_t end = block->address + block->size;
  facts->flow = last.flow;
  bool is_followed =
      index + 1 < profile->blocks.count && block[1].function == block->function && block[1].address == end;
  facts->next = is_followed ? index + 1 : PROFILE_NONE;
  if (!flow_is_direct(last.flow)) return;
  facts->target = block_starting_at(profile, module, instruction_target(&last, end - last.length));
  uint32_t function = facts->target == PROFILE_NONE ? PROFILE_NONE : profile->blocks.items[facts->target].function;
  if (function == PROFILE_NONE || flow_is_conditional(last.flow)) return;
  bool is_other = function != block->function && profile->functions.items[function].parent == PROFILE_NONE;
  if (last.flow == FLOW_CALL || (is_other && facts->target == run_code_entry_block(code, function)))
    facts->callee = function;
}

static void find_cases(RunCode *code) {
  size_t count = code->profile->blocks.count;
  uint64_t *arrivals = memory_zeroed(count, sizeof *arrivals);
  for (size_t i = 0; i < count; i++) {
    const BlockFacts *facts = &code->blocks[i];
    if (!code->counts[i].executions || facts->flow == FLOW_RETURN || facts->flow == FLOW_INDIRECT_JUMP) continue;
    uint64_t all = code->counts[i].executions, taken = flow_is_conditional(facts->flow) ? code->counts[i].taken : 0;
    if (facts->flow == FLOW_JUMP) taken = all;
    if (facts->target != PROFILE_NONE) arrivals[facts->target] += taken;
    if (facts->next != PROFILE_NONE) arrivals[facts->next] += all - taken;
  }
  for (uint32_t i = 0; i < count; i++)
    code->blocks[i].is_case = code->counts[i].executions > arrivals[i] &&
                              i != run_code_entry_block(code, code->profile->blocks.items[i].function);
  free(arrivals);
}

static void resolve_stubs(RunCode *code) {
  const Profile *profile = code->profile;
  Map by_symbol = {0};
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    const ProfileFunction *function = &profile->functions.items[i];
    if (code->functions[i].size && function->naming == NAMED_BY_SYMBOL)
      map_put(&by_symbol, hash_bytes(function->names.symbol, strcspn(function->names.symbol, "@")), i + 1);
  }
  for (BlockFacts *facts = code->blocks; facts < code->blocks + profile->blocks.count; facts++) {
    if (facts->callee == PROFILE_NONE || code->functions[facts->callee].role) continue;
    const ProfileFunction *stub = &profile->functions.items[facts->callee];
    if (stub->naming != NAMED_BY_PLT) continue;
    uint64_t found = map_get(&by_symbol, hash_bytes(stub->names.symbol, strcspn(stub->names.symbol, "@")));
    if (found) facts->callee = (uint32_t)found - 1;
  }
  map_free(&by_symbol);
}

static uint32_t block_of_site(const Profile *profile, const PathEdge *edge) {
  return edge->caller == PROFILE_NONE || edge->kind == EDGE_JUMP
             ? PROFILE_NONE
             : profile_block_at(profile, &profile->functions.items[edge->caller], edge->site);
}

static void find_indirect_callees(RunCode *code) {
  Paths paths;
  if (!paths_open_edges(code->profile, &paths)) paths.edges.count = 0;
  VECTOR_EACH(edge, &paths.edges) {
    uint32_t block = block_of_site(code->profile, edge);
    if (block != PROFILE_NONE && code->blocks[block].callee == PROFILE_NONE &&
        !flow_is_conditional(code->blocks[block].flow))
      code->blocks[block].callee = edge->callee;
  }
  paths_free(&paths);
}

void run_code_read_paths(RunCode *code) {
  Paths paths = {0};
  if (!code->has_read_paths && paths_open(code->profile, code->chosen, &paths, &(Error){0})) {
    uint64_t *costs = memory_zeroed(paths.edges.count, sizeof *costs);
    paths_sum_subtrees(&paths, paths.instructions);
    for (uint32_t node = 1; node < paths.nodes.count; node++) {
      const PathNode *own = &paths.nodes.items[node];
      uint32_t callee = paths_edge(&paths, node)->callee;
      costs[own->edge] += paths.instructions[node];
      if (callee != PROFILE_NONE && paths_edge(&paths, own->parent)->kind == EDGE_SIGNAL)
        code->functions[callee].is_handler = true;
    }
    VECTOR_EACH(edge, &paths.edges) {
      uint32_t block = block_of_site(code->profile, edge);
      if (block != PROFILE_NONE) code->blocks[block].call_cost += costs[edge - paths.edges.items];
    }
    free(costs);
  }
  code->has_read_paths = true;
  paths_free(&paths);
}

static void find_roles(RunCode *code) {
  const Profile *profile = code->profile;
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    const ProfileFunction *function = &profile->functions.items[i];
    FunctionFacts *facts = &code->functions[i];
    for (size_t row = 0; facts->size && !facts->role && row < COUNT_OF(ROLES); row++)
      if (name_fits(function->names.name, ROLES[row].names)) facts->role = ROLES[row].role;
    const ProfileModule *module = &profile->modules.items[function->module];
    if (facts->size && !facts->role &&
        (module_is_interpreter(module) || text_fits(module->name, "libjvm.so|libcoreclr.so")))
      facts->role = ROLE_RUNTIME;
    facts->distance = facts->role != ROLE_NONE && facts->role < ROLE_SLEEPS;
  }
}

bool run_code_reads_clock(const RunCode *code, uint32_t block) {
  const BlockFacts *facts = &code->blocks[block];
  return facts->reads_ticks || (facts->callee != PROFILE_NONE && code->functions[facts->callee].distance);
}

static void find_distances(RunCode *code) {
  for (int distance = 1; distance <= NEAR_CLOCK; distance++) {
    for (uint32_t i = 0; i < code->profile->blocks.count; i++) {
      const BlockFacts *block = &code->blocks[i];
      FunctionFacts *caller = &code->functions[code->profile->blocks.items[i].function];
      bool is_near =
          block->reads_ticks || (block->callee != PROFILE_NONE && code->functions[block->callee].distance == distance);
      if (is_near && !caller->distance && !caller->role) caller->distance = (uint8_t)(distance + 1);
    }
  }
}

RunCode run_code_open(const Profile *profile, const bool *chosen) {
  RunCode code = {profile, chosen, memory_zeroed(profile->scopes.count, sizeof(bool)),
                  .functions = memory_zeroed(profile->functions.count, sizeof(FunctionFacts)),
                  .blocks = memory_zeroed(profile->blocks.count, sizeof(BlockFacts))};
  bool *processes = memory_zeroed(profile->processes.count, sizeof *processes);
  for (size_t i = 0; i < profile->scopes.count; i++) {
    processes[profile->scopes.items[i].process] |= chosen[i];
    code.instructions += chosen[i] ? profile->scopes.items[i].instructions : 0;
  }
  for (size_t i = 0; i < profile->scopes.count; i++) code.scopes[i] = processes[profile->scopes.items[i].process];
  free(processes);
  code.counts = selection_block_counts(profile, &(Selection){.scopes = code.scopes});
  Decoder *decoder = decoder_new();
  for (uint32_t i = 0; i < profile->blocks.count; i++) read_block(&code, i, decoder);
  decoder_free(decoder);
  find_cases(&code);
  find_roles(&code);
  resolve_stubs(&code);
  find_indirect_callees(&code);
  find_distances(&code);
  return code;
}

void run_code_close(RunCode *code) {
  free(code->scopes);
  free(code->counts);
  free(code->functions);
  free(code->blocks);
}
