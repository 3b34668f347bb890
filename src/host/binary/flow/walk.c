// Follows every path from the entry, then takes up the code that none reached. Each instruction is visited once.
#include "binary/flow/walk.h"

#include <assert.h>

static Part add_part(Walk *walk, const Function *function) {
  Part part = {function, memory_zeroed(function->size, 1)};
  VECTOR_PUSH(&walk->parts, part);
  map_put(&walk->part_numbers, function->address, walk->parts.count);
  size_t known = walk->try_ranges.count;
  flow_add_try_ranges(walk->reader, function, &walk->try_ranges);
  if (walk->try_ranges.count > known) VECTOR_SORT(&walk->try_ranges, compare_addresses);
  return part;
}

// A cold part whose parent is not known is adopted by the function that jumps to it. Zeroed for other functions' code.
static Part part_at(Walk *walk, ElfAddress address) {
  if (address - walk->function->address < walk->function->size) return walk->parts.items[0];
  const Function *function = binary_function_at(walk->reader->binary, address);
  if (!flow_is_part(walk->reader, walk->function, function)) return (Part){0};
  uint64_t number = map_get(&walk->part_numbers, function->address);
  return number ? walk->parts.items[number - 1] : add_part(walk, function);
}

static uint8_t *mark_at(Part part, ElfAddress address) { return &part.marks[address - part.function->address]; }

static void reach(Walk *walk, ElfAddress address, const PathState *state, Mark extra) {
  Part part = part_at(walk, address);
  if (!part.function) return;
  uint8_t *mark = mark_at(part, address);
  if (!(*mark & (MARK_LEADER | MARK_VISITED))) VECTOR_PUSH(&walk->pending, (PendingPath){address, *state});
  *mark |= MARK_LEADER | extra;
}

static void sweep_new_parts(Walk *walk) {
  for (; walk->swept_parts < walk->parts.count; walk->swept_parts++) {
    Part part = walk->parts.items[walk->swept_parts];
    for (ElfAddress address = part.function->address; address - part.function->address < part.function->size;) {
      Instruction instruction;
      if (!flow_decode(walk->reader, part.function, address, &instruction)) {
        address++;
        continue;
      }
      *mark_at(part, address) |= MARK_SWEPT;
      const uint8_t *bytes = binary_bytes_from(walk->reader->binary, address).start;
      map_put(&walk->data, data_referred_to(&instruction, bytes, address), 1);
      address += instruction.length;
    }
  }
}

// An impossible case may point just past the end of a part.
static bool is_case(Walk *walk, ElfAddress target) {
  Part part = part_at(walk, target);
  sweep_new_parts(walk);
  if (part.function) return *mark_at(part, target) & (MARK_SWEPT | MARK_VISITED);
  const Function *before = binary_function_at(walk->reader->binary, target - 1);
  return before && map_get(&walk->part_numbers, before->address);
}

// In stripped code, a cold part without a frame looks like a function of its own.
static bool may_be_cold_part(Walk *walk, ElfAddress target) {
  const Function *function = binary_function_at(walk->reader->binary, target);
  return function && function->kind == FUNCTION_UNWIND;
}

// A table ends at its bound, at other data, or at an entry that is no instruction of this function.
static void follow_table(Walk *walk, JumpTable table, ElfAddress jump, const PathState *state) {
  if (!table.entry_size || binary_function_at(walk->reader->binary, table.address) == walk->function) return;
  uint64_t number = map_get(&walk->table_numbers, table.address);
  TableUse use = number ? walk->tables.items[number - 1] : (TableUse){table, 0};
  for (sweep_new_parts(walk); !table.bound || use.count < table.bound; use.count++) {
    ElfAddress target = jump_table_target(walk->reader->binary, &use.table, use.count);
    if (use.count && map_get(&walk->data, table.address + use.count * use.table.entry_size)) break;
    if (!is_case(walk, target) && !(table.bound && may_be_cold_part(walk, target))) break;
    reach(walk, target, state, 0);
  }
  if (!use.count) return;
  if (!number) {
    VECTOR_PUSH(&walk->tables, use);
    number = walk->tables.count;
  }
  walk->tables.items[number - 1] = use;
  map_put(&walk->table_numbers, table.address, number);
  map_put(&walk->table_numbers, jump, number);
}

ElfAddress walk_landing_pad(const Walk *walk, ElfAddress address) {
  size_t after = count_up_to(walk->try_ranges.items, walk->try_ranges.count, sizeof(TryRange), address);
  return after && address < walk->try_ranges.items[after - 1].end ? walk->try_ranges.items[after - 1].landing_pad : 0;
}

bool walk_falls_through(const Walk *walk, const Function *part, const Instruction *instruction, ElfAddress address) {
  Flow flow = instruction->flow;
  if (flow_is_call(flow)) return flow_call_returns(walk->reader, part, instruction, address);
  return flow != FLOW_JUMP && flow != FLOW_INDIRECT_JUMP && flow != FLOW_RETURN && flow != FLOW_FAR &&
         flow != FLOW_TRAP;
}

static void follow_transfer(Walk *walk, const Instruction *instruction, const uint8_t *bytes, const PendingPath *path) {
  Flow flow = instruction->flow;
  if (flow_is_conditional(flow) || flow == FLOW_JUMP || flow == FLOW_XBEGIN) {
    PathState taken = path_taken(&path->state, instruction, bytes);
    reach(walk, instruction_target(instruction, path->address), &taken, 0);
  } else if (flow_is_call(flow)) {
    ElfAddress pad = walk_landing_pad(walk, path->address);
    if (pad) reach(walk, pad, &path->state, MARK_LANDING_PAD);
  } else if (flow == FLOW_INDIRECT_JUMP) {
    PathState after = path->state;
    path_step(&after, instruction, bytes, path->address);
    follow_table(walk, jump_table_of(&path->state, instruction, bytes), path->address, &after);
  }
}

static void follow(Walk *walk, PendingPath path) {
  Part part = part_at(walk, path.address);
  assert(part.function);
  for (Mark leader = MARK_LEADER; path.address - part.function->address < part.function->size;) {
    uint8_t *mark = mark_at(part, path.address);
    *mark |= *mark & MARK_VISITED ? MARK_LEADER : leader;
    Instruction instruction;
    if (*mark & MARK_VISITED || !flow_decode(walk->reader, part.function, path.address, &instruction)) return;
    *mark |= MARK_VISITED;
    for (size_t i = 0; i < instruction.length; i++) mark[i] |= MARK_COVERED;
    const uint8_t *bytes = binary_bytes_from(walk->reader->binary, path.address).start;
    leader = instruction.flow == FLOW_NONE ? 0 : MARK_LEADER;
    if (leader) follow_transfer(walk, &instruction, bytes, &path);
    if (leader && !walk_falls_through(walk, part.function, &instruction, path.address)) return;
    path_step(&path.state, &instruction, bytes, path.address);
    path.address += instruction.length;
  }
}

static void follow_pending(Walk *walk) {
  while (walk->pending.count) follow(walk, walk->pending.items[--walk->pending.count]);
}

static void take_up_unreached(Walk *walk, Part part) {
  ElfAddress end = part.function->address + part.function->size;
  for (ElfAddress address = part.function->address; address < end; address++) {
    if (*mark_at(part, address) & MARK_COVERED) continue;
    ElfAddress code = flow_skip_padding(walk->reader, part.function, address);
    while (address < code && !(*mark_at(part, address) & MARK_COVERED)) address++;
    if (address < code) address = code - 1;
    if (address != code || code == end || *mark_at(part, code) & MARK_COVERED) continue;
    reach(walk, code, &(PathState){0}, MARK_UNREACHED);
    follow_pending(walk);
  }
}

Walk walk_function(FlowReader *reader, const Function *function) {
  Walk walk = {.reader = reader, .function = function};
  add_part(&walk, function);
  const Function *functions = reader->binary->functions;
  for (uint32_t next = function->parent ? 0 : reader->next_part[function - functions]; next;
       next = reader->next_part[next - 1])
    add_part(&walk, &functions[next - 1]);
  reach(&walk, function->address, &(PathState){0}, 0);
  follow_pending(&walk);
  for (size_t i = 0; i < walk.parts.count; i++) take_up_unreached(&walk, walk.parts.items[i]);
  return walk;
}

void walk_free(Walk *walk) {
  VECTOR_EACH(part, &walk->parts) free(part->marks);
  VECTOR_FREE(&walk->parts);
  VECTOR_FREE(&walk->try_ranges);
  VECTOR_FREE(&walk->tables);
  VECTOR_FREE(&walk->pending);
  map_free(&walk->part_numbers);
  map_free(&walk->table_numbers);
  map_free(&walk->data);
}
