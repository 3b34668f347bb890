// Memory is followed only where its address is known, so what goes through arrays and the heap is lost.
#include "compare/pace/values.h"

#include <sys/param.h>

#include "base/vector.h"

enum { WORD = 8, OBJECT_BYTES = 64, ARGUMENT_VECTORS = 4 };

static const uint64_t STACK_TOP = (uint64_t)1 << 40, STACK_BYTES = (uint64_t)1 << 32;

void values_begin(Values *values) {
  *values = (Values){0};
  for (Register reg = RAX; reg <= R15; reg++) values->holders[reg].address = STACK_TOP + (reg + 1) * STACK_BYTES;
  values->holders[RSP].address = STACK_TOP;
}

static bool overlaps(const struct Cell *cell, uint64_t address, uint64_t bytes) {
  return cell->address < address + bytes && address < cell->address + cell->bytes;
}

static void forget(Values *values, uint64_t address, uint64_t bytes) {
  size_t kept = 0;
  for (size_t i = 0; i < values->cell_count; i++)
    if (!overlaps(&values->cells[i], address, bytes)) values->cells[kept++] = values->cells[i];
  values->cell_count = kept;
}

void values_store(Values *values, uint64_t address, uint64_t bytes, Value value) {
  if (!address) return;
  forget(values, address, bytes);
  if ((value.origin || value.address) && values->cell_count < MAX_CELLS)
    values->cells[values->cell_count++] = (struct Cell){address, bytes, value};
}

static Value load(const Values *values, uint64_t address, uint64_t bytes, const Map *timed) {
  if (!address) return (Value){0};
  if (map_get(timed, address)) return (Value){.origin = ORIGIN_SPAN};
  Value value = {0};
  for (const struct Cell *cell = values->cells; cell < values->cells + values->cell_count; cell++) {
    if (!overlaps(cell, address, bytes)) continue;
    value.origin = MAX(value.origin, cell->value.origin);
    if (cell->address == address && bytes == WORD) value.address = cell->value.address;
  }
  return value;
}

static uint64_t address_of(const Values *values, const DataFlow *flow, uint32_t module) {
  if (!flow->has_memory || flow->is_indexed) return 0;
  if (flow->base == NO_HOLDER) return values_variable(module, flow->displacement);
  uint64_t base = values->holders[flow->base].address;
  return base ? base + (uint64_t)flow->displacement : 0;
}

// `times` counts the sources that are readings or spans.
static Value combine(const DataFlow *flow, Value sources, size_t times, uint64_t address, bool is_decided) {
  Origin computed = sources.origin == ORIGIN_DECISION ? ORIGIN_OTHER : sources.origin;  // then it was a counter's start
  switch (flow->action) {
    case DATA_COPIES:
    case DATA_PUSHES:
    case DATA_MASKS:
      return sources;
    case DATA_SETS: {
      bool is_flag = flow->constant == 1 || (int8_t)flow->constant == -1 || (!flow->constant && flow->writes_memory);
      return (Value){.origin = is_decided && is_flag ? ORIGIN_DECISION : ORIGIN_OTHER};
    }
    case DATA_LOCATES:
      return (Value){address, computed};
    case DATA_OFFSETS:
      return (Value){sources.address ? sources.address + (uint64_t)flow->constant : 0, computed};
    case DATA_SUBTRACTS:
      return (Value){.origin = times > 1 ? ORIGIN_SPAN : sources.origin};
    case DATA_SCRAMBLES:
      return (Value){0};
    case DATA_READS_TICKS:
      return (Value){.origin = ORIGIN_READING};
    default:
      return (Value){.origin = computed};
  }
}

static Value pop(Values *values, const Map *timed) {
  uint64_t *rsp = &values->holders[RSP].address;
  Value value = load(values, *rsp, WORD, timed);
  if (*rsp) *rsp += WORD;
  return value;
}

void values_step(Values *values, const DataFlow *flow, const Surroundings *around) {
  uint64_t address = address_of(values, flow, around->module), *rsp = &values->holders[RSP].address;
  Value sources = flow->reads_memory ? load(values, address, flow->bytes, around->timed) : (Value){0};
  size_t times = sources.origin >= ORIGIN_READING;
  for (uint64_t rest = flow->reads; rest; rest &= rest - 1) {
    Value value = values->holders[__builtin_ctzll(rest)];
    times += value.origin >= ORIGIN_READING;
    sources = (Value){MAX(sources.address, value.address), MAX(sources.origin, value.origin)};
  }
  Value result = combine(flow, sources, times, address, around->is_decided);
  if (flow->action == DATA_PUSHES && *rsp) values_store(values, *rsp -= WORD, WORD, result);
  if (flow->action == DATA_LEAVES) *rsp = values->holders[RBP].address;
  if (flow->action == DATA_POPS || flow->action == DATA_LEAVES) result = pop(values, around->timed);
  if (flow->writes_memory) values_store(values, address, flow->bytes, result);
  for (uint64_t rest = flow->writes; rest; rest &= rest - 1) values->holders[__builtin_ctzll(rest)] = result;
}

// A pointer keeps the first address that it was seen with, so a loop comes to rest.
static bool join(Value *value, Value other) {
  bool is_new = other.origin > value->origin;
  value->origin = MAX(value->origin, other.origin);
  return is_new;
}

bool values_join(Values *values, const Values *other) {
  bool is_new = false;
  for (size_t i = 0; i < HOLDERS; i++) is_new |= join(&values->holders[i], other->holders[i]);
  for (const struct Cell *cell = other->cells; cell < other->cells + other->cell_count; cell++) {
    size_t i = 0;
    while (i < values->cell_count && values->cells[i].address != cell->address) i++;
    if (i == MAX_CELLS || !cell->value.origin) continue;
    if (i == values->cell_count)
      values->cells[values->cell_count++] = (struct Cell){cell->address, .bytes = cell->bytes};
    is_new |= join(&values->cells[i].value, cell->value);
  }
  return is_new;
}

bool values_pass_time(const Values *values, const Map *timed) {
  static const Register ARGUMENTS[] = {RDI, RSI, RDX, RCX, RAX, RBX};  // the last two are Go's first
  for (size_t i = 0; i < COUNT_OF(ARGUMENTS); i++) {
    Value value = values->holders[ARGUMENTS[i]];
    if (value.origin || load(values, value.address, OBJECT_BYTES, timed).origin) return true;
  }
  for (size_t i = 0; i < ARGUMENT_VECTORS; i++)
    if (values->holders[HOLDER_VECTOR + i].origin) return true;
  return false;
}

void values_forget_scratch(Values *values) {
  static const uint64_t KEPT = 1 << RBX | 1 << RBP | 1 << RSP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15;
  for (size_t i = 0; i < HOLDERS; i++)
    if (!(KEPT >> i & 1)) values->holders[i] = (Value){0};
}

void values_drop_frames(Values *values) {
  uint64_t rsp = values->holders[RSP].address;
  if (rsp > STACK_BYTES) forget(values, rsp - STACK_BYTES, STACK_BYTES);
}
