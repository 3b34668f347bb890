// Moves instructions until every door has room for a jump, or for a hop to one.
#include <string.h>
#include <sys/param.h>

#include "select/patch.h"

enum { MAX_LOCAL_ROUNDS = 24, MAX_WIDENINGS = 2 };

// Dead bytes that no door uses.
typedef struct {
  ElfAddress start, end;
} Gap;

typedef VECTOR(Gap) Gaps;

static uint32_t extent_of(const PatchStep *step) { return step->instruction.length + step->slack; }
static bool is_call(const PatchStep *step) { return flow_is_call(step->instruction.flow); }

// The step whose bytes come right after this one's, or NULL.
static PatchStep *adjoining(const PatchLayout *layout, const PatchStep *step) {
  size_t next = (size_t)(step - layout->steps.items) + 1;
  bool adjoins = next < layout->steps.count && layout->steps.items[next].address == step->address + extent_of(step);
  return adjoins ? &layout->steps.items[next] : NULL;
}

static uint32_t potential_room(const PatchLayout *layout, const PatchStep *step) {
  uint32_t room = 0;
  do room += extent_of(step);
  while (room < JUMP_BYTES && (step = adjoining(layout, step)) && !step->is_pinned && !step->is_fixed);
  return room;
}

bool patch_has_room(const PatchLayout *layout, uint32_t step, uint32_t size) {
  return !layout->steps.items[step].is_fixed && potential_room(layout, &layout->steps.items[step]) >= size;
}

// Whether code that stays can come to the step.
static bool is_entered(const PatchLayout *layout, const PatchStep *step) {
  return step->is_sealed || step->is_branched_to ||
         (step > layout->steps.items && step[-1].next == step - layout->steps.items && !step[-1].is_moved);
}

static bool is_door(const PatchLayout *layout, const PatchStep *step) {
  return step->is_moved && is_entered(layout, step);
}

// How many dead bytes a door has, up to what a jump needs. Sets `blocker` to the step that ends them, or to NULL.
static uint32_t room_of(const PatchLayout *layout, const PatchStep *step, PatchStep **blocker) {
  uint32_t room = extent_of(step);
  while ((*blocker = adjoining(layout, step)) && room < JUMP_BYTES && (*blocker)->is_moved &&
         !is_entered(layout, *blocker))
    room += extent_of(step = *blocker);
  return room;
}

// A step that is sealed stays a door once it has moved, whatever else moves.
static void prepare(PatchLayout *layout) {
  PatchStep *steps = layout->steps.items;
  VECTOR_EACH(step, &layout->steps) {
    step->is_moved = step->probes;
    step->is_sealed = step->is_pinned;
    step->is_closing = false;
    step->widenings = step->door = 0;
    step->stays = step->is_fixed || (step->is_pinned && !step->probes && potential_room(layout, step) < HOP_BYTES);
  }
  VECTOR_EACH(step, &layout->steps) {
    if (step->stays && step->next != NO_STEP) steps[step->next].is_sealed = true;
    if (step->stays && step->target != NO_STEP) steps[step->target].is_sealed = true;
  }
}

static void move_ways_to_closing_doors(PatchLayout *layout) {
  PatchStep *steps = layout->steps.items;
  VECTOR_EACH(step, &layout->steps) {
    step->is_moved |= (step->next != NO_STEP && steps[step->next].is_closing) ||
                      (step->target != NO_STEP && steps[step->target].is_closing);
    step->is_branched_to = false;
  }
  VECTOR_EACH(step, &layout->steps) {
    if (!step->is_moved && step->target != NO_STEP) steps[step->target].is_branched_to = true;
  }
}

// Returns whether anything changed. A call moves last of all, since its return is then mispredicted.
static bool make_room(PatchLayout *layout, PatchStep *door) {
  bool has_changed = false;
  PatchStep *blocker;
  while (room_of(layout, door, &blocker) < JUMP_BYTES) {
    bool can_yield = blocker && !blocker->stays && !blocker->is_sealed;
    if (can_yield && !is_call(blocker) && !is_entered(layout, blocker)) {
      has_changed = blocker->is_moved = true;
    } else if (!door->is_sealed) {
      return door->is_closing = true;
    } else if (can_yield) {
      return blocker->is_moved = blocker->is_closing = true;
    } else {
      break;
    }
  }
  return has_changed;
}

static bool may_move_freely(const PatchLayout *layout, const PatchStep *step, bool calls_too) {
  return !step->stays && (calls_too || !is_call(step)) &&
         (!step->is_sealed || potential_room(layout, step) >= JUMP_BYTES);
}

// Growth in small steps could take a round for each instruction, so after a few rounds all that can move does.
static void grow(PatchLayout *layout) {
  for (unsigned round = 0, has_changed = true; has_changed; round++) {
    if (round == MAX_LOCAL_ROUNDS)
      VECTOR_EACH(step, &layout->steps) step->is_moved |= may_move_freely(layout, step, false);
    move_ways_to_closing_doors(layout);
    has_changed = false;
    VECTOR_EACH(step, &layout->steps) if (is_door(layout, step)) has_changed |= make_room(layout, step);
  }
}

// Moves the code around a door, for the sake of its bytes.
static void widen(PatchLayout *layout, PatchStep *door) {
  bool calls_too = door->widenings++;
  PatchStep *step = door, *end = layout->steps.items + layout->steps.count;
  while (step > layout->steps.items && door->address - step[-1].address < HOP_REACH) step--;
  for (; step < end && step->address < door->address + HOP_REACH; step++)
    step->is_moved |= may_move_freely(layout, step, calls_too);
}

static void add_gap(Gaps *gaps, ElfAddress start, ElfAddress end) {
  if (start >= end) return;
  if (gaps->count && gaps->items[gaps->count - 1].end == start)
    gaps->items[gaps->count - 1].end = end;
  else
    VECTOR_PUSH(gaps, (Gap){start, end});
}

static void choose_doors(PatchLayout *layout, Gaps *gaps) {
  static const uint32_t sizes[] = {[DOOR_JUMP] = JUMP_BYTES, [DOOR_HOP] = HOP_BYTES, [DOOR_TRAP] = 1};
  ElfAddress used_to = 0;
  VECTOR_EACH(step, &layout->steps) {
    PatchStep *blocker;
    uint32_t room = is_door(layout, step) ? room_of(layout, step, &blocker) : 0;
    step->door = room >= JUMP_BYTES ? DOOR_JUMP : room >= HOP_BYTES ? DOOR_HOP : room ? DOOR_TRAP : DOOR_NONE;
    used_to = MAX(used_to, step->address + (step->is_moved ? sizes[step->door] : step->instruction.length));
    add_gap(gaps, used_to, step->address + extent_of(step));
  }
}

// Doors come in rising order, so each takes the lowest place that it can reach.
static bool place_hop(PatchStep *door, Gaps *gaps, size_t *first) {
  ElfAddress from = door->address + HOP_BYTES, lowest = from - MIN(from, HOP_REACH);
  for (; *first < gaps->count && gaps->items[*first].start < from + HOP_REACH; ++*first) {
    Gap *gap = &gaps->items[*first];
    door->hop = MAX(gap->start, lowest);
    if (door->hop + JUMP_BYTES > gap->end) continue;
    gap->start = door->hop + JUMP_BYTES;
    return true;
  }
  return false;
}

// A door of one byte can still be a hop, if the byte after it happens to serve as the distance.
static bool place_shared_hop(const PatchLayout *layout, PatchStep *door, Gaps *gaps) {
  enum { JUMP_OPCODE = 0xe9 };
  const PatchStep *after = adjoining(layout, door);
  if (!after || (after->is_moved && after->door != DOOR_JUMP)) return false;
  door->hop = door->address + HOP_BYTES + (int8_t)(after->is_moved ? JUMP_OPCODE : after->first_byte);
  VECTOR_EACH(gap, gaps) {
    if (gap->start > door->hop || gap->end < door->hop + JUMP_BYTES) continue;
    size_t index = (size_t)(gap - gaps->items);
    VECTOR_PUSH(gaps, (Gap){0});
    memmove(gaps->items + index + 1, gaps->items + index, (gaps->count - index - 1) * sizeof(Gap));
    gaps->items[index].end = door->hop;
    gaps->items[index + 1].start = door->hop + JUMP_BYTES;
    return true;
  }
  return false;
}

// Returns false if more code has moved, and all is to be done again.
static bool place_doors(PatchLayout *layout) {
  Gaps gaps = {0};
  choose_doors(layout, &gaps);
  bool is_settled = true;
  VECTOR_EACH(step, &layout->steps) {
    if (step->door != DOOR_TRAP) continue;
    if (place_shared_hop(layout, step, &gaps)) {
      step->door = DOOR_SHARED_HOP;
    } else if (step->widenings < MAX_WIDENINGS) {
      widen(layout, step);
      is_settled = false;
    }
  }
  size_t first = 0;
  VECTOR_EACH(step, &layout->steps) {
    if (step->door != DOOR_HOP || place_hop(step, &gaps, &first)) continue;
    step->hop = layout->loan;
    if (step->hop && step == &layout->steps.items[layout->entry]) continue;
    step->door = DOOR_TRAP;
    if (step->widenings == MAX_WIDENINGS) continue;
    widen(layout, step);
    is_settled = false;
  }
  VECTOR_FREE(&gaps);
  return is_settled;
}

// Unoptimised code has no padding, and a function that only makes a call has room for one jump alone.
static void lead_via_entry(PatchLayout *layout) {
  const PatchStep *entry = &layout->steps.items[layout->entry];
  if (!layout->has_empty_frame || entry->door != DOOR_JUMP) return;
  VECTOR_EACH(step, &layout->steps) {
    PatchStep *blocker;
    if (step->door != DOOR_TRAP || !is_call(step - 1) || room_of(layout, step, &blocker) < HOP_BYTES ||
        step->address + HOP_BYTES - entry->address > HOP_REACH)
      continue;
    step->door = DOOR_VIA_ENTRY;
    step->hop = entry->address;
    return;
  }
}

PatchFit patch_solve(PatchLayout *layout, uint32_t *tight) {
  for (*tight = 0; *tight < layout->steps.count; ++*tight)
    if (layout->steps.items[*tight].probes && layout->steps.items[*tight].is_fixed) return FIT_NONE;
  prepare(layout);
  do grow(layout);
  while (!place_doors(layout));
  lead_via_entry(layout);
  for (*tight = 0; *tight < layout->steps.count; ++*tight)
    if (layout->steps.items[*tight].door == DOOR_TRAP) return FIT_TRAPS;
  return FIT_JUMPS;
}
