// What is inserted at calls, returns and jumps between functions.
//
// The work is done at the callee's ports and at each return, so a call site is no longer than without paths. A port
// finds the child node in one of its parent's slots, and calls out only if that holds another.
#include "measure/paths.h"

#include "engine/callout.h"
#include "engine/process.h"
#include "engine/translate/transfers.h"
#include "measure/bounds.h"
#include "measure/shadow.h"

const PathObserver *path_observer;
const CallInterceptor *call_interceptor;

#define STATE(field) at_gs(offsetof(Thread, measure_words) + offsetof(PathState, field))
#define IN_FRAME(frame, field) at(frame, offsetof(Frame, field))
#define IN_NODE(node, field) in_gs(at(node, TREE_MEMORY + offsetof(RawNode, field)))

static Memory running_node(void) { return at_gs(TREE_MEMORY + offsetof(RawNode, key)); }
static Memory thread_clock(void) { return at_gs(offsetof(Thread, clock)); }
static Memory clock_taken(void) { return at_gs(offsetof(Thread, clock_taken)); }
static bool keeps_whole_clock(void) { return run.plan.keeps_calls || run.plan.reproducible; }

static void descend(Thread *thread, CalleeId callee) {
  Site site = (Site)thread->registers.general[SPARE];
  PathState *state = path_state(thread);
  state->top->node = (NodeOffset)state->tree->nodes->key;  // a new frame has none yet
  if (site != NO_SITE) shadow_descend(thread, site, callee);
}

static void enter_watched(Thread *thread, uint32_t reference) {
  const Callee *callee = heap_pointer(reference);
  Site site = path_state(thread)->site;
  if (site == NO_SITE) return;
  shadow_charge(thread);
  shadow_descend(thread, site, callee->function);
  path_observer->entered(thread, callee->watch, shadow_watch(thread));
}

static void *describe_file(int descriptor, TargetAddress start, uint64_t offset) {
  return bounds_read(descriptor, start, offset);
}

static bool read_transfer(const CodeSpan *span, Located transfer) {
  Flow flow = transfer.instruction->flow;
  if (!flow_is_call(flow) && bounds_in_plt(span->notes, transfer.address)) return false;
  if (flow_is_direct(flow) && flow != FLOW_CALL) {
    TargetAddress target = instruction_target(transfer.instruction, transfer.address);
    bool stays = span->notes ? target >= span->start && target < span->end : !edges_is_in_module(target);
    if (stays && bounds_function(span->notes, target) == bounds_function(span->notes, transfer.address)) return false;
  }
  edges_add_site(span, transfer);
  return !flow_is_call(flow);
}

static void emit_leaving(Emitter *e, Located jump) { emit_store_constant_32(e, STATE(site), site_of(jump)); }

// Calls out, away from the straight path, and comes back to `resume`.
static void emit_cold_callout(Callout *function, uint32_t argument, CacheAddress resume) {
  Emitter *stubs = &cache.areas[AREA_STUBS];
  emit_callout(stubs, function, argument);
  emit_branch(stubs, ALWAYS, resume);
}

// Leaves the new frame in `frame`, without its node.
static void emit_push_frame(Emitter *e, Register frame, Register scratch) {
  CacheAddress retry = e->at;
  emit_load(e, frame, STATE(top));
  emit_lea(e, frame, at(frame, sizeof(Frame)));
  emit_operate_load(e, CMP, frame, STATE(limit));
  emit_branch(e, IF_ABOVE_OR_EQUAL, cache.areas[AREA_STUBS].at);
  emit_cold_callout(shadow_make_room, 0, retry);
  emit_store(e, STATE(top), frame);
  emit_load(e, scratch, at(RSP, 0));
  emit_store(e, at(RSP, 0), SPARE);
  emit_store(e, IN_FRAME(frame, landing), scratch);
  emit_store(e, IN_FRAME(frame, rsp), RSP);
  if (call_interceptor) emit_store_constant(e, IN_FRAME(frame, tells_return), 0);  // and is_marked
}

// With the site in SPARE.
static void emit_descend(Emitter *e, CalleeId callee, Register a, Register b) {
  emit_load_32(e, a, running_node());
  emit_load(e, b, thread_clock());
  emit_operate_store(e, ADD, IN_NODE(a, instructions), b);
  if (keeps_whole_clock()) emit_operate_store(e, ADD, clock_taken(), b);
  emit_store_constant(e, thread_clock(), 0);

  emit_lea(e, b, at(SPARE, (int32_t)tree_slot_offset(0, callee)));
  emit_mask_32(e, b, IN_NODE(a, children.mask));
  emit_operate_load(e, ADD, b, IN_NODE(a, children.slots));
  emit_load_32(e, a, at(b, 0));
  CacheAddress miss = cache.areas[AREA_STUBS].at;
  Memory key = IN_NODE(a, key);
  emit_compare_32(e, key, SPARE);
  emit_branch(e, IF_NOT_EQUAL, miss);
  key.displacement += sizeof(Site);
  emit_operate_memory(e, CMP, key, sizeof callee, (int32_t)callee);
  emit_branch(e, IF_NOT_EQUAL, miss);
  emit_inc(e, IN_NODE(a, calls));
  emit_load(e, b, STATE(top));
  emit_store_32(e, IN_FRAME(b, node), a);
  emit_store_32(e, running_node(), a);
  emit_cold_callout(descend, callee, e->at);
}

// The program nearly always writes rax between two calls, so spilling it does not chain one call to the next.
static Register choose_third_register(RegisterSet dead, bool saves_flags) {
  RegisterSet free = dead & ~PARKED & ~(saves_flags ? 1U << RAX : 0);
  return any_register(free) != NO_REGISTER ? any_register(free) : saves_flags ? RCX : RAX;
}

static void emit_path_port(Emitter *e, const Entry *entry, Port port, RegisterSet dead) {
  CalleeId id = entry ? edges_callee_at(entry->address) : 0;
  Callee callee = id ? *edges_callee(id) : (Callee){.in_plt = true};
  bool pushes = port_is_call(port), enters = !callee.in_plt && (port != PORT_LOOKUP || callee.is_entry);
  bool descends = enters && !callee.watch, saves_flags = (pushes || descends) && (dead & ALL_FLAGS) != ALL_FLAGS;
  if (callee.watch || callee.interception) dead = 0;  // the observer sees the registers
  Register a = TARGET, b = choose_third_register(dead, saves_flags);
  RegisterSet spilled = ((saves_flags ? 1 << RAX : 0) | (pushes || descends ? 1U << b : 0)) & ~dead;
  for (RegisterSet rest = spilled; rest; rest &= rest - 1) emit_spill(e, any_register(rest));
  if (saves_flags) emit_save_flags(e);

  if (pushes || descends) {
    if (pushes) emit_push_frame(e, b, a);
    if (!pushes) emit_load_32(e, SPARE, STATE(site));
    if (descends) {
      emit_descend(e, id, a, b);
    } else {
      emit_load_32(e, a, running_node());
      emit_store_32(e, IN_FRAME(b, node), a);
      emit_store_32(e, STATE(site), SPARE);
    }
  }
  if (saves_flags) emit_restore_flags(e);
  emit_restore(e, spilled);
  if (enters && !descends) {
    callee.function = id;
    emit_callout(e, enter_watched, heap_reference(arena_copy(&cache.arena, &callee, sizeof callee)));
  }
  if (enters && callee.interception) emit_callout(e, call_interceptor->entered, callee.interception);
}

static void arrived(Thread *thread, Port port) {
  Site site = path_state(thread)->site;
  if (site == NO_SITE || (port == PORT_LOOKUP && !edges_is_entry(thread->registers.rip))) return;
  CalleeId callee = edges_callee_at(thread->registers.rip);
  if (!edges_callee(callee)->in_plt) shadow_enter(thread, site, callee);
  uint32_t interception = edges_callee(callee)->interception;
  if (interception) call_interceptor->entered(thread, interception);
}

static void tell_of_return(Thread *thread, uint32_t unused) {
  (void)unused;
  call_interceptor->returned(thread, thread->registers.general[RSP]);
}

// The frame keeps its landing, so the return is still predicted.
static void emit_interception_of_return(Emitter *e) {
  emit_move(e, SPARE, RCX);
  emit_load(e, TARGET, STATE(top));
  emit_load_32(e, RCX, IN_FRAME(TARGET, tells_return));
  CacheAddress is_plain = emit_jrcxz(e);
  emit_callout(e, tell_of_return, 0);
  emit_label(e, is_plain);
  emit_move(e, RCX, SPARE);
}

// Pops the top frame on trust, and changes no flag.
static void emit_path_return(Emitter *e) {
  if (call_interceptor) emit_interception_of_return(e);
  if (keeps_whole_clock()) {
    emit_load(e, TARGET, thread_clock());
    emit_load(e, SPARE, clock_taken());
    emit_lea(e, SPARE, at_indexed(SPARE, TARGET, 0, 0));
    emit_store(e, clock_taken(), SPARE);
  }
  emit_load_32(e, TARGET, running_node());
  emit_load(e, TARGET, IN_NODE(TARGET, instructions));
  emit_load(e, SPARE, thread_clock());
  emit_lea(e, SPARE, at_indexed(SPARE, TARGET, 0, 0));
  emit_load_32(e, TARGET, running_node());
  emit_store(e, IN_NODE(TARGET, instructions), SPARE);
  emit_store_constant(e, thread_clock(), 0);

  emit_load(e, TARGET, STATE(top));
  emit_lea(e, TARGET, at(TARGET, -(int32_t)sizeof(Frame)));
  emit_store(e, STATE(top), TARGET);
  emit_load_32(e, SPARE, IN_FRAME(TARGET, node));
  emit_store_32(e, running_node(), SPARE);
  emit_load(e, SPARE, at(TARGET, sizeof(Frame) + offsetof(Frame, landing)));
  emit_pop(e, TARGET);
}

static void emit_return_miss(Emitter *e) { emit_callout(e, shadow_return_missed, 0); }
static void emit_stack_switch(Emitter *e) { emit_callout(e, shadow_stack_loaded, 0); }
static void emit_jump_on_new_stack(Emitter *e) { emit_callout(e, shadow_jumped, 0); }

static void cache_flushed(void) {
  Emitter *e = &cache.areas[AREA_HOT];  // which is empty
  shadow_cache_flushed(e->at);
  emit_branch(e, ALWAYS, cache.return_unpaired);
}

static void thread_forked(Thread *thread) {
  thread->clock = 0;
  shadow_change_tree(thread);
}

const Measure PATHS = {
    .thread_started = shadow_start,
    .thread_lost = shadow_abandon,
    .thread_forked = thread_forked,
    .thread_ended = shadow_end,
    .handler_entered = shadow_enter_handler,
    .handler_returned = shadow_leave_handler,
    .region_changed = shadow_change_region,
    .cache_flushed = cache_flushed,
    .cache_caught_up = shadow_forget_landings,
    .describe_file = describe_file,
    .read_transfer = read_transfer,
    .emit_leaving = emit_leaving,
    .emit_port = emit_path_port,
    .arrived = arrived,
    .emit_return = emit_path_return,
    .emit_return_miss = emit_return_miss,
    .emit_stack_switch = emit_stack_switch,
    .emit_jump_on_new_stack = emit_jump_on_new_stack,
};
