// Decides which of the engine's nodes are frames.
#include "import/paths/folding.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "profile/runtimes.h"

static const PathEdge unknown_edge = {.caller = PROFILE_NONE, .callee = PROFILE_NONE, .kind = EDGE_START};

static uint64_t key_of(PathEdge edge) {
  const uint64_t words[] = {edge.site, (uint64_t)edge.caller << 32 | edge.callee, edge.kind};
  return hash_bytes(words, sizeof words);
}

static uint32_t intern_edge(Folding *folding, PathEdge edge) {
  uint64_t key = key_of(edge);
  for (uint64_t index; (index = map_get(&folding->edge_numbers, key)); key++) {
    const PathEdge *known = &folding->paths.edges.items[index];
    if (known->site == edge.site && known->caller == edge.caller && known->callee == edge.callee &&
        known->kind == edge.kind)
      return (uint32_t)index;
  }
  map_put(&folding->edge_numbers, key, folding->paths.edges.count);
  VECTOR_PUSH(&folding->paths.edges, edge);
  return (uint32_t)folding->paths.edges.count - 1;
}

static uint32_t function_at(Folding *folding, Location location, uint64_t *address) {
  if (location.space == PROFILE_NONE) return PROFILE_NONE;
  return folding->guesses ? guesses_find(folding->guesses, location, address)
                          : functions_find_exported(folding->functions, location, address);
}

// The dynamic linker is usually stripped, so its resolver is known by its last instruction, `jmp r11`.
static bool ends_resolver(const Space *space, uint64_t site) {
  if (!space->binary || strncmp(binary_name(space->binary), "ld-", 3) != 0) return false;
  size_t available;
  const uint8_t *bytes = binary_bytes_at(space->binary, site, &available);
  enum { JUMP_BYTES = 3, BND_PREFIX = 0xf2 };
  return bytes && available > JUMP_BYTES && memcmp(bytes + (*bytes == BND_PREFIX), "\x41\xff\xe3", JUMP_BYTES) == 0;
}

// HotSpot's lead to the middle of a method, past the check of its object's class.
static bool is_java_call_stub(const ProfileFunction *function) {
  return function->naming == NAMED_BY_PERF_MAP && !runtime_of_function(function) &&
         fnmatch("@(*I2C*|*table @(stub|chunks)*|*resolve_*call*|*ic_miss*|*wrong_method*|InlineCacheBuffer)",
                 function->names.name, FNM_EXTMATCH) == 0;
}

// V8's builtins jump from one to the next: for each bytecode, and on the way to each function.
static bool is_v8_builtin(const Profile *profile, const ProfileFunction *function) {
  const char *name = function->names.name;
  if (function->naming == NAMED_BY_PERF_MAP)
    return starts_with(name, "Builtin:") || starts_with(name, "BytecodeHandler:");
  return starts_with(name, "Builtins_") ||
         (function->naming == NAMED_BY_ADDRESS &&
          runtime_of_module(&profile->modules.items[function->module]) == RUNTIME_NODE);
}

static void note_relay(const Profile *profile, uint32_t caller, uint64_t target, Transfer *transfer) {
  // A Java method calls an interpreted one through a stub at its own end.
  enum { MAX_ENTRY_OFFSET = 96 };
  if (caller != PROFILE_NONE && caller == transfer->callee && runtime_of_function(&profile->functions.items[caller]))
    transfer->to_entry &= scripts_offset_in_part(target) <= MAX_ENTRY_OFFSET;
  if (caller == PROFILE_NONE || transfer->callee == PROFILE_NONE || caller == transfer->callee ||
      transfer->kind < STEP_TAIL_CALL || transfer->kind > STEP_LEAP)
    return;
  const ProfileFunction *stub = &profile->functions.items[caller];
  bool is_of_java = is_java_call_stub(stub);
  transfer->to_entry |= is_of_java && runtime_of_function(&profile->functions.items[transfer->callee]);
  transfer->relays = transfer->to_entry && (is_of_java || is_v8_builtin(profile, stub));
  transfer->switches_tier = strstr(stub->names.name, "OnStackReplacement") || strstr(stub->names.name, "LinePrologue");
}

static EdgeKind kind_of(const Transfer *transfer) {
  if (transfer->kind == STEP_CALL) return EDGE_CALL;
  if (transfer->kind < STEP_TAIL_CALL || transfer->kind > STEP_LEAP) return EDGE_START;
  return transfer->to_entry ? EDGE_TAIL_CALL : EDGE_JUMP;
}

static Transfer interpret(Folding *folding, const TreeStep *raw) {
  Functions *functions = folding->functions;
  const Space *spaces = functions->spaces->all.items;
  uint64_t site = 0, target = 0;
  uint32_t caller = function_at(folding, raw->site, &site);
  Transfer transfer = {.callee = function_at(folding, raw->callee, &target),
                       .kind = (uint8_t)raw->kind,
                       .to_entry = raw->kind != STEP_JUMP && raw->kind != STEP_LEAP};
  if (transfer.callee != PROFILE_NONE) {
    Outline callee = folding->guesses ? guesses_outline(folding->guesses, transfer.callee)
                                      : outline_of(functions, transfer.callee, raw->callee);
    transfer.to_cold_part = raw->kind != STEP_CALL && callee.is_cold;
    if (callee.starts_at_address) transfer.to_entry = target == callee.address && !transfer.to_cold_part;
    bool is_jump = raw->kind == STEP_TAIL_CALL || raw->kind == STEP_LEAP;
    if (callee.is_in_perf_map && is_jump)
      transfer.to_entry =
          caller != PROFILE_NONE && caller != transfer.callee && functions_start_at(functions, raw->callee);
    if (callee.parent != PROFILE_NONE) {
      transfer.callee = callee.parent;
      transfer.to_cold_part = transfer.to_entry = false;
    }
  }
  // The dynamic linker loads rsp as it starts the program, but stays on the same stack.
  const Binary *binary = transfer.callee == PROFILE_NONE ? NULL : spaces[raw->callee.space].binary;
  if (raw->kind == STEP_STACK && binary && target == binary_entry(binary)) transfer.kind = STEP_START;
  if (caller == PROFILE_NONE) site = 0;
  transfer.binds = caller != PROFILE_NONE && raw->kind != STEP_CALL && ends_resolver(&spaces[raw->site.space], site);
  if (raw_reader_header(folding->trees->reader)->plan.script_frames)
    note_relay(functions->sources.profile, caller, target, &transfer);
  transfer.edge = intern_edge(folding, (PathEdge){site, caller, transfer.callee, kind_of(&transfer)});
  return transfer;
}

Folding folding_new(const Trees *trees, Functions *functions) {
  Folding folding = {.trees = trees, .functions = functions};
  VECTOR_PUSH(&folding.paths.edges, unknown_edge);
  return folding;
}

static void rename_function(uint32_t *function, const uint32_t *functions) {
  if (*function != PROFILE_NONE) *function = functions[*function];
}

void folding_rename(Folding *folding, const uint32_t *functions) {
  VECTOR_EACH(edge, &folding->paths.edges) {
    rename_function(&edge->caller, functions);
    rename_function(&edge->callee, functions);
  }
  VECTOR_EACH(transfer, &folding->transfers) rename_function(&transfer->callee, functions);
}

void folding_resume(Folding *folding) {
  folding->guesses = NULL;
  map_clear(&folding->edge_numbers);
  for (size_t i = 1; i < folding->paths.edges.count; i++) {
    uint64_t key = key_of(folding->paths.edges.items[i]);
    while (map_get(&folding->edge_numbers, key)) key++;
    map_put(&folding->edge_numbers, key, i);
  }
}

void folding_free(Folding *folding) {
  paths_free(&folding->paths);
  map_free(&folding->edge_numbers);
  VECTOR_FREE(&folding->transfers);
}

uint32_t folding_marker(Folding *folding, EdgeKind kind) {
  PathEdge edge = unknown_edge;
  edge.kind = kind;
  return intern_edge(folding, edge);
}

static inline FoldedFrame child(Folding *folding, FoldedFrame parent, uint32_t edge, uint32_t function) {
  if (parent.depth < folding->max_depth)
    return (FoldedFrame){trie_child(folding->trie, parent.node, edge), function, parent.depth + 1};
  folding->was_too_deep = true;
  return parent;
}

static PathEdge edge_to(const Folding *folding, uint32_t node) {
  return folding->paths.edges.items[folding->trie->nodes.items[node].label];
}

static FoldedFrame parent_of(const Folding *folding, FoldedFrame frame) {
  uint32_t parent = folding->trie->nodes.items[frame.node].parent;
  return (FoldedFrame){parent, edge_to(folding, parent).callee, frame.depth - 1};
}

static inline Placement place_call(Folding *folding, FoldedFrame parent, const Transfer *transfer) {
  if (transfer->callee == PROFILE_NONE || transfer->callee != parent.function) {
    FoldedFrame frame = child(folding, parent, transfer->edge, transfer->callee);
    return (Placement){.frame = frame, .called = frame.node};
  }
  if (!transfer->to_entry) return (Placement){.frame = parent};
  PathEdge edge = folding->paths.edges.items[transfer->edge];
  edge.kind = EDGE_RECURSION;
  return (Placement){.frame = parent, .called = child(folding, parent, intern_edge(folding, edge), edge.callee).node};
}

// A jump back into a function that was itself left by a jump ends the detour.
static Placement place_jump(Folding *folding, FoldedFrame parent, const Transfer *transfer) {
  if (transfer->to_cold_part && parent.depth) return (Placement){.frame = parent};
  for (FoldedFrame frame = parent; frame.depth; frame = parent_of(folding, frame)) {
    if (frame.function == transfer->callee) return (Placement){.frame = frame};
    uint32_t kind = edge_to(folding, frame.node).kind;
    if (kind != EDGE_TAIL_CALL && kind != EDGE_JUMP) break;
  }
  return (Placement){.frame = child(folding, parent, transfer->edge, transfer->callee)};
}

// The function is called from where the resolver was, just as it will be from now on.
static Placement place_bound(Folding *folding, FoldedFrame resolver, const Transfer *transfer) {
  PathEdge edge = edge_to(folding, resolver.node);
  edge.callee = transfer->callee;
  Transfer direct = {intern_edge(folding, edge), edge.callee, .to_entry = true};
  return place_call(folding, parent_of(folding, resolver), &direct);
}

// A function that jumps to a stub comes back in another tier, which is no call.
static Placement place_relayed(Folding *folding, FoldedFrame stub, const Transfer *transfer) {
  FoldedFrame outer = parent_of(folding, stub);
  bool comes_back =
      outer.function == transfer->callee && (transfer->switches_tier || edge_to(folding, stub.node).kind != EDGE_CALL);
  return comes_back ? (Placement){.frame = outer} : place_bound(folding, stub, transfer);
}

static Placement place_under_marker(Folding *folding, FoldedFrame parent, const Transfer *transfer, EdgeKind kind) {
  FoldedFrame marker = child(folding, parent, folding_marker(folding, kind), PROFILE_NONE);
  FoldedFrame frame = child(folding, marker, transfer->edge, transfer->callee);
  return (Placement){frame, kind == EDGE_STACK && !transfer->to_entry ? 0 : frame.node, marker.node};
}

Placement folding_place(Folding *folding, FoldedFrame parent, uint32_t step) {
  while (folding->transfers.count <= step)
    VECTOR_PUSH(&folding->transfers, interpret(folding, &folding->trees->steps.items[folding->transfers.count]));
  const Transfer *transfer = &folding->transfers.items[step];
  switch (transfer->kind) {
    case STEP_TAIL_CALL:
    case STEP_JUMP:
    case STEP_LEAP:
      if (transfer->binds && parent.depth) return place_bound(folding, parent, transfer);
      if (transfer->relays && parent.depth && parent.function == folding->paths.edges.items[transfer->edge].caller)
        return place_relayed(folding, parent, transfer);
      return transfer->to_entry ? place_call(folding, parent, transfer) : place_jump(folding, parent, transfer);
    case STEP_SIGNAL:
      return place_under_marker(folding, parent, transfer, EDGE_SIGNAL);
    case STEP_STACK:
      return place_under_marker(folding, parent, transfer, EDGE_STACK);
    default:
      return place_call(folding, parent, transfer);
  }
}
