// Writes the sequences that transfers.h describes. None of them changes a live flag.
#include "engine/translate/transfers.h"

#include <assert.h>
#include <string.h>

#include "engine/cache/lookup.h"
#include "engine/calls/code.h"
#include "engine/calls/shadow.h"
#include "engine/calls/watchers.h"
#include "engine/cpu.h"
#include "engine/measure.h"
#include "engine/process.h"
#include "engine/switch.h"
#include "engine/translate/counting.h"
#include "engine/translate/guesses.h"
#include "engine/translate/operands.h"
#include "engine/translate/parking.h"

// As the top byte of a comparison's addend, this matches only an address that no code can have.
enum { NEVER_EQUAL = 0x7f };

typedef struct {
  CacheAddress miss;  // the displacement that is followed when the two differ
  CacheAddress top_byte;
} Comparison;

static Memory kept_return_address(void) { return at_gs(offsetof(Thread, return_address)); }
static Memory ring_slot(Register index) { return at_gs_array(offsetof(Thread, ring), index); }

// Without rorx, only every eighth slot is used.
static void emit_ring_index(Emitter *e, Register index) {
  if (cpu.has_bmi2) emit_rorx_32(e, index, RSP, 4);
  emit_zero_extend_8(e, index, cpu.has_bmi2 ? index : RSP);
}

static void emit_lookup(Emitter *e) { emit_jump_memory(e, lookup_emit_slot(e, PORT_LOOKUP, TARGET, SPARE)); }

static void emit_keep_rcx(Emitter *e) { emit_move(e, SPARE, RCX); }

static void emit_restore_rcx(Emitter *e, RegisterSet dead) {
  if (!(dead >> RCX & 1)) emit_move(e, RCX, SPARE);
}

// Falls through if TARGET holds the address. Moves rcx to SPARE, and keeps the flags: the real target may need them.
static Comparison emit_compare_target(Emitter *e, TargetAddress address, CacheAddress miss) {
  emit_keep_rcx(e);
  uint64_t addend = cpu.has_fast_loop - address;
  if (fits_int32(addend))
    emit_lea_wide(e, RCX, TARGET, (int32_t)addend);
  else
    emit_move_constant_64(e, RCX, addend);
  Comparison result = {.top_byte = e->at - 1};
  if (!fits_int32(addend)) emit_lea(e, RCX, at_indexed(RCX, TARGET, 0, 0));
  if (cpu.has_fast_loop) {
    result.miss = emit_loop_far(e, miss);
    return result;
  }
  CacheAddress equal = emit_jrcxz(e);
  emit_align_patch(e, branch_opcode_size(ALWAYS));
  result.miss = emit_branch(e, ALWAYS, miss);
  emit_label(e, equal);
  return result;
}

// Plain moves: `pop` and `push` with memory operands defeat the processor's tracking of stack slots.
static void emit_ring_port(Emitter *e) {
  emit_load(e, TARGET, at(RSP, 0));
  emit_store(e, at(RSP, 0), SPARE);
  emit_ring_index(e, SPARE);
  emit_store(e, ring_slot(SPARE), TARGET);
}

// What a port does once it knows that it is the right one.
static void emit_port_work(Emitter *e, const Entry *entry, Port port, RegisterSet dead) {
  if (port >= PORT_LOOKUP) emit_restore_rcx(e, watcher_count ? 0 : dead);
  if (port == PORT_CALL_LOOKUP) emit_load(e, SPARE, kept_return_address());
  if (run.follows_calls)
    calls_emit_port(e, entry ? &entry->address : NULL, port, dead);
  else if (port_is_call(port))
    emit_ring_port(e);
}

CacheAddress emit_port(Emitter *e, const Entry *entry, Port port, RegisterSet dead) {
  CacheAddress miss = NULL;
  if (port >= PORT_LOOKUP) miss = emit_compare_target(e, entry->address, cache.lookup_miss + KEEP_RCX_BYTES).miss;
  emit_port_work(e, entry, port, dead);
  return miss;
}

// The destination is left to bind_far_jump.
static CacheAddress emit_far_jump(Emitter *e) {
  const char *destination = NULL;
  CacheAddress literal = e->at;
  emit_bytes(e, &destination, sizeof destination);
  CacheAddress jump = e->at;
  emit_jump_memory(e, at_relative((uint64_t)literal));
  emit_nops(e, -(uintptr_t)e->at % sizeof destination);
  return jump;
}

static void bind_far_jump(CacheAddress jump, const char *destination) {
  memcpy(jump - sizeof destination, &destination, sizeof destination);
}

void transfers_bind_shared(void) {
  bind_far_jump(cache.leave, switch_leave);
  bind_far_jump(cache.callout, switch_callout);
}

// Leaves the cache for want of a port.
static CacheAddress emit_missing_port(Emitter *e, Port port) {
  CacheAddress start = e->at;
  if (port >= PORT_LOOKUP) {
    emit_keep_rcx(e);
    emit_store(e, at_gs(offsetof(Thread, registers.rip)), TARGET);
    emit_store_constant_32(e, at_gs(offsetof(Thread, exit)), EXIT_LOOKUP);
  }
  emit_store_constant_32(e, at_gs(offsetof(Thread, wanted_port)), port);
  if (port_is_call(port)) emit_port_work(e, NULL, port, 0);
  if (port == PORT_LOOKUP) emit_restore_rcx(e, 0);
  emit_branch(e, ALWAYS, cache.leave);
  return start;
}

// Every landing starts so. It leaves the stack as a real return does.
enum { LANDING_START_BYTES = 5 };
static void emit_landing_start(Emitter *e) { emit_store(e, at(RSP, -8), TARGET); }

// Acts as cache.return_unpaired does, but has an address of its own.
static CacheAddress emit_missed_landing(Emitter *e) {
  CacheAddress landing = e->at;
  emit_landing_start(e);
  assert(e->at == landing + LANDING_START_BYTES);
  emit_branch(e, ALWAYS, cache.return_miss);
  return landing;
}

void transfers_emit_shared(void) {
  Emitter *e = &cache.areas[AREA_TRACES];
  cache.leave = emit_far_jump(e);
  cache.callout = emit_far_jump(e);
  transfers_bind_shared();
  cache.leave_for[PORT_JUMP] = cache.leave;
  cache.leave_for[PORT_CALL] = emit_missing_port(e, PORT_CALL);
  cache.leave_for[PORT_TAIL] = emit_missing_port(e, PORT_TAIL);
  cache.lookup_miss = emit_missing_port(e, PORT_LOOKUP);
  cache.call_lookup_miss = emit_missing_port(e, PORT_CALL_LOOKUP);

  cache.return_unpaired = e->at;
  emit_landing_start(e);
  cache.return_miss = e->at;
  emit_keep_rcx(e);
  emit_restore_rcx(e, 0);
  if (run.follows_calls) calls_emit_return_miss(e);
  emit_lookup(e);
  if (run.follows_calls) {
    cache.return_inlined = emit_missed_landing(e);
    shadow_cache_flushed(emit_missed_landing(&cache.areas[AREA_HOT]));
    emit_nops(e, -(uintptr_t)e->at % CACHE_LINE);
    cache.measured_return = e->at;
    calls_emit_return(e);
    emit_push(e, SPARE);
    emit_return(e);
  }
  MEASURES_TELL(cache_flushed, );
}

static void assemble_landing(Assembler *a) {
  Emitter *e = a->e;
  Successor next = a->block->next;
  RegisterSet dead = assembler_dead_at(a, next);
  emit_landing_start(e);
  Comparison comparison = emit_compare_target(e, next.address, cache.return_miss + KEEP_RCX_BYTES);
  assembler_mark_patch(a, comparison.top_byte, POINT_LANDING, a->block, NEVER_EQUAL);
  emit_restore_rcx(e, dead);
  if (next.block != OUTSIDE) emit_count(e, &a->graph->blocks[next.block].arcs[RAW_ARC_ENTRY], dead | PARKED);
  emit_unpark(e, assembler_held_at(a, next));
  assembler_go(a, next);
}

// Leaves the unit, and has it dropped, unless TARGET holds the address.
static void assemble_guard(Assembler *a, TargetAddress address, RegisterSet dead) {
  Emitter *stubs = &cache.areas[AREA_STUBS];
  emit_compare_target(a->e, address, stubs->at);
  emit_restore_rcx(a->e, dead);
  emit_restore_rcx(stubs, 0);
  unit_emit_cut_exit(stubs, a->unit, assembler_place(a, POINT_CLEAN, 0), EXIT_STALE);
}

// Loads the target of an indirect jump or call.
static void assemble_target_load(Assembler *a, Located branch) {
  Rewritten load;
  operands_copy(a, relocate_branch_operand(branch, TARGET, &load), true);
  if (model_measure) model_measure->emit_target(a);
}

static void assemble_direct_call(Assembler *a, TargetAddress callee) {
  Emitter *e = a->e;
  emit_move_constant(e, SPARE, a->block->next.address);
  emit_align_patch(e, branch_opcode_size(ALWAYS));
  CacheAddress call = e->at;
  entry_link(entry_get(callee), PORT_CALL, emit_call(e, NULL), heap_reference(a->unit));
  assembler_mark(a, call, POINT_PROXY, 0);
  assemble_landing(a);
}

static void assemble_inlined_call(Assembler *a, Successor callee) {
  Emitter *e = a->e;
  const Block *block = a->block, *head = callee.block == OUTSIDE ? NULL : &a->graph->blocks[callee.block];
  TargetAddress return_address = block->next.address;
  if (!fits_int32(return_address)) emit_move_constant(e, SPARE, return_address);
  CacheAddress push = e->at;
  if (fits_int32(return_address))
    emit_push_constant(e, (int32_t)return_address);
  else
    emit_push(e, SPARE);
  assembler_mark(a, push, POINT_PROXY, 0);
  if (head && head->callee) {
    RegisterSet dead = assembler_dead_at(a, callee);
    assembler_mark_patch(a, e->at, POINT_CALLER, &a->graph->blocks[block->next.block], head->callee);
    calls_emit_frameless_call(e, block->site, callee.address, dead);
    emit_count(e, &head->arcs[RAW_ARC_ENTRY], dead | PARKED);
  }
  emit_unpark(e, assembler_held_at(a, callee));
  assembler_go(a, callee);
}

static void assemble_known_call(Assembler *a) {
  const Block *block = a->block;
  const Block *source = graph_call_source(a->graph, block);
  if (source->guessed) {
    assemble_target_load(a, block_last(source));
    assemble_guard(a, source->taken.address, 0);
  }
  if (block->inlined)
    assemble_inlined_call(a, source->taken);
  else
    assemble_direct_call(a, source->taken.address);
}

static void assemble_indirect_call(Assembler *a) {
  Emitter *e = a->e;
  assemble_target_load(a, block_last(a->block));
  if (a->unit->kind == UNIT_TRACE) guesses_emit_note(e, &a->graph->span, a->block);
  emit_move_constant(e, SPARE, a->block->next.address);
  emit_store(e, kept_return_address(), SPARE);
  Memory slot = lookup_emit_slot(e, PORT_CALL_LOOKUP, TARGET, SPARE);
  CacheAddress call = e->at;
  emit_call_memory(e, slot);
  assembler_mark(a, call, POINT_PROXY, 0);
  assemble_landing(a);
}

static void assemble_indirect_jump(Assembler *a) {
  const Block *block = a->block;
  assemble_target_load(a, block_last(block));
  if (run.follows_calls && block_switches_stack(block)) calls_emit_jump_on_new_stack(a->e);
  emit_lookup(a->e);
}

static void assemble_inlined_return(Assembler *a) {
  Emitter *e = a->e;
  if (!a->block->is_certain) {
    CacheAddress load = e->at;
    emit_load(e, TARGET, at(RSP, 0));
    assembler_mark(a, load, POINT_PROXY, 0);
    assemble_guard(a, a->block->taken.address, assembler_dead_at(a, a->block->taken));
  }
  emit_lea(e, RSP, at(RSP, 8));
  emit_unpark(e, assembler_held_at(a, a->block->taken));
  assembler_go(a, a->block->taken);
}

static void assemble_return(Assembler *a) {
  Emitter *e = a->e;
  const Block *block = a->block;
  Located last = block_last(block);
  if (block->inlined) {
    assemble_inlined_return(a);
    return;
  }
  uint16_t popped = 0;
  if (last.instruction->length > last.instruction->prefix_length + 1)
    memcpy(&popped, last.bytes + last.instruction->length - sizeof popped, sizeof popped);
  // A return just after a load of rsp has no call to pair with, and its stack may be read-only.
  bool paired =
      popped % sizeof(uint64_t) == 0 && !(block->count > 1 && instruction_switches_stack(block, block->count - 2));
  if (paired && !run.follows_calls) emit_ring_index(e, SPARE);
  CacheAddress pop = e->at;
  if (run.follows_calls)
    emit_load(e, TARGET, at(RSP, 0));
  else
    emit_pop(e, TARGET);
  assembler_mark(a, pop, POINT_PROXY, 0);
  if (model_measure) model_measure->emit_target(a);
  if (run.follows_calls && paired && !popped) {
    emit_branch(e, ALWAYS, cache.measured_return);
    return;
  }
  if (run.follows_calls) calls_emit_return(e);
  if (run.follows_calls && !paired) calls_emit_return_miss(e);
  if (popped) emit_lea(e, RSP, at(RSP, popped));
  if (!paired) {
    emit_lookup(e);
    return;
  }
  if (!run.follows_calls) emit_load(e, SPARE, ring_slot(SPARE));
  if (popped) {  // the word below the stack is an argument, which must stay
    emit_lea(e, SPARE, at(SPARE, LANDING_START_BYTES));
    emit_jump_register(e, SPARE);
    return;
  }
  emit_push(e, SPARE);
  emit_return(e);
}

void transfer_assemble(Assembler *a) {
  const Block *block = a->block;
  if (block->site && !block->inlined) calls_emit_site(a->e, block->site);
  if (block->flow == FLOW_CALL || block->guessed) {
    assemble_known_call(a);
  } else if (block->flow == FLOW_RETURN) {
    assemble_return(a);
  } else if (block->flow == FLOW_INDIRECT_JUMP) {
    assemble_indirect_jump(a);
  } else {
    assemble_indirect_call(a);
  }
}
