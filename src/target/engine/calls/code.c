// A site only says which it is. The callee's port pushes the frame, finds the child node in one of its caller's slots,
// and calls out only if that holds another. A return pops the frame. All of it works in the two parked registers.
#include "engine/calls/code.h"

#include <assert.h>

#include "engine/cache/cache.h"
#include "engine/calls/calls.h"
#include "engine/calls/matching.h"
#include "engine/calls/shadow.h"
#include "engine/measure.h"
#include "engine/process.h"

#define STATE(field) at_gs(offsetof(Thread, call_words) + offsetof(PathState, field))
#define IN_FRAME(frame, field) at(frame, offsetof(Frame, field))

enum { FEW_DROPPED_BYTES = 64 };

// A return that leads to a function's entry is no call of it.
static bool is_step(SpotId site, SpotId callee) {
  return site != RAW_SITE_NONE || spot_of(callee)->kind == RAW_SPOT_GENERATED;
}

static void renew_if_spent(Thread *thread) {
  if (!tree_is_spent(thread, path_state(thread)->tree)) return;
  callout_lock(thread);
  calls_renew(thread);
  callout_unlock(thread);
}

// After a miss, which may have given the node a larger table.
static void update_slots(const PathState *state, Frame *frame) { frame->slots = tree_slots(state->tree, frame->node); }

static void descend(Thread *thread, SpotId callee) {
  PathState *state = path_state(thread);
  set_running(state, state->tree->cells->root.running);  // a new frame has no node yet
  if (!is_step(state->site, callee)) return;
  renew_if_spent(thread);
  shadow_descend(thread, state->site, callee);
  update_slots(state, state->top - 1);
}

static void tell_of_entry(Thread *thread, HeapReference answers) {
  if (path_state(thread)->site != RAW_SITE_NONE) watchers_tell_entry(thread, answers);
}

void calls_arrive(Thread *thread, Port port) {
  if (port == PORT_LOOKUP && !spots_is_stepped_to(thread->registers.rip)) return;
  SpotId callee = spots_callee(thread->registers.rip);
  if (spot_of(callee)->in_plt) return;
  descend(thread, callee);
  tell_of_entry(thread, spot_of(callee)->watches);
}

void calls_emit_site(Emitter *e, SpotId site) { emit_store_constant_32(e, STATE(site), site); }

// Calls out, away from the straight path, and comes back to `resume`.
static void emit_cold_callout(Callout *function, uint32_t argument, CacheAddress resume) {
  Emitter *stubs = &cache.areas[AREA_STUBS];
  emit_callout(stubs, function, argument);
  emit_branch(stubs, ALWAYS, resume);
}

// Leaves the new frame in SPARE, without its node.
static void emit_push_frame(Emitter *e) {
  emit_load(e, TARGET, at(RSP, 0));
  emit_store(e, at(RSP, 0), SPARE);
  CacheAddress retry = e->at;
  emit_load(e, SPARE, STATE(top));
  emit_lea(e, SPARE, at(SPARE, sizeof(Frame)));
  emit_operate_load(e, CMP, SPARE, STATE(limit));
  emit_branch(e, IF_ABOVE_OR_EQUAL, cache.areas[AREA_STUBS].at);
  emit_cold_callout(matching_make_room, 0, retry);
  emit_store(e, STATE(top), SPARE);
  emit_store(e, IN_FRAME(SPARE, landing), TARGET);
  emit_store(e, IN_FRAME(SPARE, rsp), RSP);
  if (watchers_await_returns) emit_store_constant_32(e, IN_FRAME(SPARE, tells_return), 0);  // and is_marked
}

// With the frame in SPARE, and its node in TARGET.
static void emit_set_node(Emitter *e) {
  emit_store_32(e, IN_FRAME(SPARE, node), TARGET);
  emit_load_32(e, TARGET, IN_NODE(TARGET, children));
  emit_store_32(e, IN_FRAME(SPARE, slots.table), TARGET);
  emit_load_32(e, TARGET, in_gs(at(TARGET, offsetof(Children, mask))));
  emit_store_32(e, IN_FRAME(SPARE, slots.mask), TARGET);
}

// Replaces tree_slot_offset in TARGET with what that slot holds, for the frame at this distance from SPARE.
static void emit_read_slot(Emitter *e, int32_t frame) {
  emit_mask_32(e, TARGET, at(SPARE, frame + (int32_t)offsetof(Frame, slots.mask)));
  emit_load_32(e, SPARE, at(SPARE, frame + (int32_t)offsetof(Frame, slots.table)));
  emit_load_32(e, TARGET, in_gs(at_indexed(SPARE, TARGET, 0, offsetof(Children, slots))));
}

// A jump back into the middle of the parent's function has no node, so it is never in a slot.
static void emit_way_back(SpotId function, CacheAddress found) {
  Emitter *stubs = &cache.areas[AREA_STUBS];
  emit_load_32(stubs, TARGET, running_node());
  emit_load_32(stubs, TARGET, IN_NODE(TARGET, children));
  emit_load_32(stubs, TARGET, in_gs(at(TARGET, offsetof(Children, back))));
  emit_operate_memory(stubs, CMP, IN_NODE(TARGET, callee), sizeof function, (int32_t)function);
  emit_branch(stubs, IF_EQUAL, found);
}

// With the top frame in SPARE.
static void emit_descend(Emitter *e, SpotId callee, Port port) {
  CacheAddress miss = cache.areas[AREA_STUBS].at;
  emit_load_32(e, TARGET, STATE(site));
  emit_lea(e, TARGET, at(TARGET, (int32_t)tree_slot_offset(0, callee)));
  emit_read_slot(e, port_is_call(port) ? -(int32_t)sizeof(Frame) : 0);
  emit_load_32(e, SPARE, STATE(site));
  emit_compare_32(e, IN_NODE(TARGET, site), SPARE);
  emit_branch(e, IF_NOT_EQUAL, miss);
  emit_operate_memory(e, CMP, IN_NODE(TARGET, callee), sizeof callee, (int32_t)callee);
  emit_branch(e, IF_NOT_EQUAL, miss);
  emit_inc(e, IN_NODE(TARGET, calls));
  if (port == PORT_TAIL && spot_of(callee)->kind == RAW_SPOT_MIDDLE) emit_way_back(spot_of(callee)->function, e->at);
  emit_load(e, SPARE, STATE(top));
  emit_store_32(e, running_node(), TARGET);
  emit_set_node(e);
  emit_cold_callout(descend, callee, e->at);
}

// Returns what emit_give_flags_back must restore.
static RegisterSet emit_borrow_flags(Emitter *e, RegisterSet dead) {
  if ((dead & ALL_FLAGS) == ALL_FLAGS) return 0;
  RegisterSet spilled = 1 << RAX & ~dead;
  if (spilled) emit_spill(e, RAX);
  emit_save_flags(e);
  return spilled | ALL_FLAGS;
}

static void emit_give_flags_back(Emitter *e, RegisterSet saved) {
  if (saved) emit_restore_flags(e);
  emit_restore(e, saved);
}

void calls_emit_port(Emitter *e, const TargetAddress *address, Port port, RegisterSet dead) {
  SpotId callee = address && (port != PORT_LOOKUP || spots_is_stepped_to(*address)) ? spots_callee(*address) : 0;
  bool pushes = port_is_call(port), descends = callee && !spot_of(callee)->in_plt;
  if (!pushes && !descends) return;
  HeapReference watches = descends ? spot_of(callee)->watches : 0;
  RegisterSet saved = emit_borrow_flags(e, watches ? dead & ALL_FLAGS : dead);
  if (pushes)
    emit_push_frame(e);
  else
    emit_load(e, SPARE, STATE(top));
  if (descends) {
    emit_descend(e, callee, port);
  } else {
    emit_load_32(e, TARGET, running_node());
    emit_set_node(e);
  }
  emit_give_flags_back(e, saved);
  if (watches) emit_callout(e, tell_of_entry, watches);
}

bool calls_may_be_frameless(void) {
  return !watcher_count && !run.keeps_clock && !measures_emit_before && !measures_emit_after && !time_measure;
}

static void descend_without_frame(Thread *thread, SpotId callee) {
  PathState *state = path_state(thread);
  if (state->real_top) matching_make_room(thread, 0);
  renew_if_spent(thread);
  state->frameless_node = tree_descend(thread, state->tree, state->top->node, state->site, callee);
  update_slots(state, state->top);
}

void calls_emit_frameless_call(Emitter *e, SpotId site, TargetAddress address, RegisterSet dead) {
  Emitter *stubs = &cache.areas[AREA_STUBS];
  SpotId callee = spots_callee(address);
  RegisterSet saved = emit_borrow_flags(e, dead);
  emit_load(e, SPARE, STATE(top));
  emit_move_constant(e, TARGET, tree_slot_offset(site, callee));
  emit_read_slot(e, 0);
  static_assert(offsetof(RawNode, callee) == offsetof(RawNode, site) + sizeof site, "one load must get both");
  emit_move_constant(e, SPARE, (uint64_t)callee << 32 | site);
  emit_operate_load(e, SUB, SPARE, IN_NODE(TARGET, site));
  emit_operate_load(e, OR, SPARE, STATE(real_top));  // after a load of rsp, the frames must be matched first
  emit_branch(e, IF_NOT_EQUAL, stubs->at);
  emit_inc(e, IN_NODE(TARGET, calls));
  emit_store_32(e, frameless_node(), TARGET);
  calls_emit_site(stubs, site);
  emit_cold_callout(descend_without_frame, callee, e->at);
  emit_store(e, STATE(frameless_rsp), RSP);
  emit_give_flags_back(e, saved);
}

Memory frameless_node(void) { return STATE(frameless_node); }

void calls_give_frame(Thread *thread, int64_t owed) {
  PathState *state = path_state(thread);
  tree_node(state->tree, state->top->node)->instructions += (uint64_t)owed;
  if (state->top + 1 >= state->limit) shadow_grow(thread);
  *++state->top = (Frame){.landing = cache.return_inlined, .rsp = state->frameless_rsp};
  set_running(state, state->frameless_node);
}

static void tell_of_return(Thread *thread, uint32_t unused) {
  (void)unused;
  WATCHERS_TELL(returned, thread, thread->registers.general[RSP]);
}

// The frame keeps its landing, so the return is still predicted.
static void emit_telling_of_return(Emitter *e) {
  emit_move(e, SPARE, RCX);
  emit_load(e, TARGET, STATE(top));
  emit_load_part(e, RCX, IN_FRAME(TARGET, tells_return), sizeof(uint16_t));
  CacheAddress is_plain = emit_jrcxz(e);
  emit_callout(e, tell_of_return, 0);
  emit_label(e, is_plain);
  emit_move(e, RCX, SPARE);
}

// Pops the top frame on trust, and changes no flag.
void calls_emit_return(Emitter *e) {
  if (watchers_await_returns) emit_telling_of_return(e);
  emit_load(e, TARGET, STATE(top));
  emit_lea(e, TARGET, at(TARGET, -(int32_t)sizeof(Frame)));
  emit_store(e, STATE(top), TARGET);
  emit_load_32(e, SPARE, IN_FRAME(TARGET, node));
  emit_store_32(e, running_node(), SPARE);
  emit_load(e, SPARE, at(TARGET, sizeof(Frame) + offsetof(Frame, landing)));
  emit_pop(e, TARGET);
}

void calls_emit_return_miss(Emitter *e) { emit_callout(e, matching_return_missed, 0); }

void calls_emit_before_stack_load(Emitter *e) { emit_spill(e, RSP); }

// A load that only drops a few words of the running frame, as after aligning the stack, is as good as an addition.
void calls_emit_stack_load(Emitter *e, Register scratch) {
  Emitter *stubs = &cache.areas[AREA_STUBS];
  if (scratch == NO_REGISTER) {
    emit_callout(e, shadow_stack_loaded, 0);
    return;
  }
  RegisterSet saved = emit_borrow_flags(e, 0);
  emit_move(e, scratch, RSP);
  emit_operate_load(e, SUB, scratch, spill_slot(RSP));
  emit_compare_constant(e, scratch, FEW_DROPPED_BYTES);
  emit_branch(e, IF_ABOVE, stubs->at);
  emit_load(e, scratch, STATE(top));
  emit_operate_load(e, CMP, RSP, IN_FRAME(scratch, rsp));
  emit_branch(e, IF_ABOVE, stubs->at);
  emit_cold_callout(shadow_stack_loaded, 0, e->at);
  emit_give_flags_back(e, saved);
}

void calls_emit_jump_on_new_stack(Emitter *e) { emit_callout(e, matching_jumped, 0); }
