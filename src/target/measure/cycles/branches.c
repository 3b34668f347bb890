// The predictor's inserted code, and its callouts. A target is kept as 1 less its low half, so that a sum tests it.
#include "measure/cycles/branches.h"

#include "measure/cycles/accounts.h"
#include "measure/cycles/borrowing.h"

#define PREDICTOR(member) at_gs(IN_CORE(predictor.member))

enum { LONGEST_LOOP = 64, RETURN_BYTES = 8, STRONG_BIAS = 3 };

static uint32_t hash_of(TargetAddress address) { return (uint32_t)(address * 0x9e3779b97f4a7c15 >> 32); }
static int32_t first_slot(TargetAddress address) { return (int32_t)(hash_of(address) % SLOTS & ~1U); }
static uint16_t tag_of_branch(TargetAddress address) { return (uint16_t)(hash_of(address) / SLOTS | 1); }
static size_t side_entry(uint64_t key) { return hash_of(key) / SLOTS % SIDE_TABLE_ENTRIES; }

// What follows a branch that was mispredicted starts afresh, so its first miss overlaps nothing.
static void mispredict(Thread *thread, HeapReference site, Event event) {
  core_of(thread)->window_end = 0;
  accounts_count(thread, heap_pointer(site), 1U << event);
}

static void miss_return(Thread *thread, HeapReference site) { mispredict(thread, site, EVENT_RETURN_MISS); }

static bool follows_bias(uint8_t *bias, bool is_taken) {
  bool was_right = (*bias > STRONG_BIAS / 2) == is_taken;
  *bias = (uint8_t)(is_taken ? *bias + (*bias < STRONG_BIAS) : *bias - (*bias > 0));
  return was_right;
}

static bool ends_loop(BranchNote *note, unsigned run) {
  bool is_again = run && run < LONGEST_LOOP && run == note->last_run, is_known = is_again && note->repeats;
  note->repeats = is_again;
  note->last_run = (uint8_t)run;
  return is_known;
}

// The slot is in rcx.
static void settle_direction(Thread *thread, uint32_t reference) {
  const Site *site = heap_pointer(reference);
  Predictor *predictor = &core_of(thread)->predictor;
  size_t slot = thread->registers.general[RCX];
  accounts_expect(thread, site);
  BranchNote *note = &predictor->notes[slot / 2];
  uint16_t *taken_way = &predictor->runs[slot], *other_way = &predictor->runs[slot ^ 1];
  bool was_right = true, turns = true;
  if (note->tag != tag_of_branch(site->address)) {
    *note = (BranchNote){.tag = tag_of_branch(site->address)};
    was_right = follows_bias(&predictor->biases[side_entry(site->address)], slot & 1);
  } else if (*other_way) {  // else the count has only wrapped
    was_right = ends_loop(note, *other_way - 1U);
    turns = *other_way == 1;
  }
  *taken_way = turns;
  *other_way = !turns;
  if (!was_right) mispredict(thread, reference, EVENT_BRANCH_MISS);
}

static void emit_direction(Assembler *a, Located branch) {
  Emitter *e = a->e;
  Borrowing borrowing = borrowing_open(a, 0);
  Register slot = borrow(&borrowing);
  borrow_rcx(&borrowing);
  Memory run = in_table(IN_CORE(predictor.runs), slot, 1);
  emit_load_32(e, slot, PREDICTOR(history));
  emit_move_constant(e, RCX, 0);
  emit_set(e, condition_of(branch.bytes, branch.instruction), RCX);
  emit_lea(e, slot, at_indexed(RCX, slot, 1, 0));
  emit_store_32(e, PREDICTOR(history), slot);
  emit_lea(e, slot, at(slot, first_slot(branch.address)));
  emit_zero_extend_16(e, slot, slot);
  emit_load_part(e, RCX, run, 2);
  emit_jump_if_rcx_zero(e, stub_emitter()->at);
  emit_lea(e, RCX, at(RCX, 1));
  emit_store_16(e, run, RCX);
  emit_move(stub_emitter(), RCX, slot);
  emit_stub_callout(e, settle_direction, site_keep(site_at(a)));
  borrowing_close(&borrowing);
}

static void emit_push_return(Assembler *a) {
  Emitter *e = a->e;
  Borrowing borrowing = borrowing_open(a, 0);
  Register top = borrow(&borrowing);
  emit_load_32(e, top, PREDICTOR(return_top));
  emit_store_constant_32(e, in_table(IN_CORE(predictor.returns), top, 0), 1 - (uint32_t)a->block->next.address);
  emit_lea(e, top, at(top, RETURN_BYTES));
  emit_zero_extend_8(e, top, top);
  emit_store_32(e, PREDICTOR(return_top), top);
  borrowing_close(&borrowing);
}

void branches_emit(Assembler *a, Located instruction) {
  Flow flow = instruction.instruction->flow;
  if (!run.plan.geometry.predicts) return;
  if (flow == FLOW_BRANCH) emit_direction(a, instruction);
  if (flow == FLOW_INDIRECT_CALL || (flow == FLOW_CALL && instruction.instruction->relative)) emit_push_return(a);
}

static void emit_target_test(Emitter *e, Memory predicted, Callout *settle, Site site) {
  emit_load_32(e, RCX, predicted);
  emit_lea_32(e, RCX, at_indexed(RCX, TARGET, 0, 0));
  emit_stub_unless_one(e);
  emit_stub_callout(e, settle, site_keep(site));
}

static void emit_pop_return(Assembler *a) {
  Emitter *e = a->e;
  emit_move(e, SPARE, RCX);
  emit_load_32(e, RCX, PREDICTOR(return_top));
  emit_lea(e, RCX, at(RCX, -RETURN_BYTES));
  emit_zero_extend_8(e, RCX, RCX);
  emit_store_32(e, PREDICTOR(return_top), RCX);
  emit_target_test(e, in_table(IN_CORE(predictor.returns), RCX, 0), miss_return, site_at(a));
  emit_move(e, RCX, SPARE);
}

// The slot is in SPARE.
static void settle_target(Thread *thread, uint32_t reference) {
  const Site *site = heap_pointer(reference);
  Predictor *predictor = &core_of(thread)->predictor;
  size_t slot = thread->registers.general[SPARE];
  uint32_t target = (uint32_t)thread->registers.general[TARGET], key = hash_of(site->address) + predictor->last_target;
  TargetNote *successor = &predictor->successors[side_entry(key)];
  uint32_t *latest = &predictor->latest_targets[side_entry(site->address)];
  bool was_right = predictor->target_tags[slot] != tag_of_branch(site->address) &&
                   (successor->key == key ? successor->target : *latest) == target;
  predictor->target_tags[slot] = tag_of_branch(site->address);
  predictor->targets[slot] = 1 - target;
  *successor = (TargetNote){key, *latest = target};
  if (!was_right) mispredict(thread, reference, EVENT_TARGET_MISS);
}

static void emit_shift_in(Emitter *e, Memory history, int bits) {
  emit_load_32(e, RCX, history);
  emit_lea(e, RCX, at_indexed(SPARE, RCX, bits, 0));
  emit_store_32(e, history, RCX);
}

// A pointer beside the code, as in the GOT, seldom changes. So such a branch neither uses the history nor adds to it.
static void emit_indirect(Assembler *a, Located branch) {
  Emitter *e = a->e;
  bool has_history = !(branch.instruction->traits & TRAIT_RIP_RELATIVE);
  emit_spill(e, RCX);
  if (has_history) {
    emit_load_32(e, SPARE, PREDICTOR(history));  // whole, or the processor would not pass it straight from its store
    emit_zero_extend_8(e, SPARE, SPARE);
    emit_load_32(e, RCX, PREDICTOR(path));
    emit_lea(e, SPARE, at_indexed(RCX, SPARE, 3, first_slot(branch.address)));
    emit_zero_extend_16(e, SPARE, SPARE);
  } else {
    emit_move_constant(e, SPARE, (uint64_t)first_slot(branch.address));
  }
  emit_target_test(e, in_table(IN_CORE(predictor.targets), SPARE, 2), settle_target, site_at(a));
  if (has_history) {
    emit_store_32(e, PREDICTOR(last_target), TARGET);
    emit_move_constant(e, SPARE, 0);
    emit_crc_32(e, SPARE, TARGET);
    emit_shift_in(e, PREDICTOR(path), 2);
    emit_shift_in(e, PREDICTOR(history), 1);
  }
  emit_unspill(e, RCX);
}

void branches_emit_target(Assembler *a) {
  if (!run.plan.geometry.predicts) return;
  if (a->block->flow == FLOW_RETURN)
    emit_pop_return(a);
  else
    emit_indirect(a, block_last(a->block));
}
