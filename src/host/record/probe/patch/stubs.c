// Emits the stubs. They keep every register and flag, and the red zone. The stack holds only the program's own return
// addresses, so whatever unwinds it finds what it would natively.
#include "probe/patch/stubs.h"

#include <assert.h>
#include <string.h>

#include "x86/relocate.h"

enum { WORD = 8, MAX_PLT_INSTRUCTIONS = 2 };

// Where a moved instruction's stub can be entered.
typedef enum { LABEL_DOOR, LABEL_INSIDE, LABEL_PAST_MARK, LABEL_COUNT } Label;

typedef struct {
  CacheAddress displacement;
  uint32_t step;
  Label label;
} Link;

typedef struct {
  Stubs *stubs;
  Emitter *e;
  const StubbedFunction *of;
  const PatchStep *steps;
  CacheAddress (*labels)[LABEL_COUNT];
  VECTOR(Link) links;
  uint32_t via_entry;  // the step with such a door, or 0
} Writer;

static uint32_t offset_of(const Stubs *stubs, CacheAddress at) { return (uint32_t)(at - stubs->code); }
static ElfAddress end_of(const PatchStep *step) { return step->address + step->instruction.length; }

static Located locate(const Stubs *stubs, const Instruction *instruction, ElfAddress address) {
  size_t available;
  return (Located){instruction, binary_bytes_at(stubs->binary, address, &available), (uintptr_t)stubs->code + address};
}

static void note_fixup(Stubs *stubs, CacheAddress displacement) {
  VECTOR_PUSH(&stubs->fixups, offset_of(stubs, displacement));
}

static void emit_copy(Stubs *stubs, Located source) {
  Emitter *e = &stubs->emitter;
  if (!(source.instruction->traits & TRAIT_RIP_RELATIVE)) {
    emit_bytes(e, source.bytes, source.instruction->length);
    return;
  }
  note_fixup(stubs, e->at + source.instruction->modrm_offset + 1);
  e->overflowed |= !emit_reaches(e, relocate_operand_address(source)) || !relocate_near(e, source);
}

static void emit_branch_to_binary(Stubs *stubs, Condition condition, ElfAddress target) {
  note_fixup(stubs, emit_branch(&stubs->emitter, condition, stubs->code + target));
}

static void emit_address(Stubs *stubs, Register to, ElfAddress address) {
  emit_lea(&stubs->emitter, to, at_relative((uintptr_t)stubs->code + address));
  note_fixup(stubs, stubs->emitter.at - sizeof(int32_t));
}

static void emit_push_target(Stubs *stubs, Located branch) {
  Rewritten push;
  emit_copy(stubs, relocate_branch_as_push(branch, &push));
}

static bool uses_stack_pointer(const Stubs *stubs, Located branch) {
  Rewritten load;
  Instruction decoded;
  relocate_branch_operand(branch, RAX, &load);
  return decode(stubs->decoder, load.bytes, load.instruction.length, &decoded) != DECODE_OK || decoded.reads >> RSP & 1;
}

// `jump` is an indirect one whose target the agent is to know, or NULL.
static void emit_hook_call(Stubs *stubs, RawSite site, const Located *jump) {
  Emitter *e = &stubs->emitter;
  emit_lea(e, RSP, at(RSP, -RAW_RED_ZONE - (jump ? 0 : WORD)));
  if (jump && uses_stack_pointer(stubs, *jump))
    emit_push_constant(e, 0);
  else if (jump)
    emit_push_target(stubs, *jump);
  emit_push(e, RDI);
  emit_move_constant(e, RDI, stubs->sites.count);
  emit_call(e, stubs->code);
  emit_pop(e, RDI);
  emit_lea(e, RSP, at(RSP, RAW_RED_ZONE + WORD));
  VECTOR_PUSH(&stubs->sites, site);
}

static void emit_site(Writer *writer, const PatchStep *step, RawSite site, const Located *jump) {
  site.is_main = writer->of->is_main;
  site.function = (uint32_t)writer->of->function->address;
  site.function_size = writer->of->function->size;
  site.address = (uint32_t)step->address;
  emit_hook_call(writer->stubs, site, jump);
}

// The jump through the GOT that a PLT stub makes.
static bool find_plt_jump(const Stubs *stubs, ElfAddress address, Instruction *instruction, Located *jump) {
  const Function *stub = binary_function_at(stubs->binary, address);
  for (int i = 0; stub && stub->kind == FUNCTION_PLT && i < MAX_PLT_INSTRUCTIONS; i++, address += instruction->length) {
    size_t available;
    const uint8_t *bytes = binary_bytes_at(stubs->binary, address, &available);
    if (!bytes || decode(stubs->decoder, bytes, available, instruction) != DECODE_OK) break;
    *jump = locate(stubs, instruction, address);
    if (instruction->flow == FLOW_INDIRECT_JUMP) return true;
  }
  return false;
}

static void emit_tail_site(Writer *writer, const PatchStep *step, ElfAddress target) {
  Instruction instruction;
  Located jump;
  if (find_plt_jump(writer->stubs, target, &instruction, &jump))
    emit_site(writer, step, (RawSite){.kind = RAW_SITE_JUMP}, &jump);
  else
    emit_site(writer, step, (RawSite){RAW_SITE_JUMP, .target = (uint32_t)target}, NULL);
}

// Threads and forked children share the counter.
static void emit_count(Writer *writer) {
  Emitter *e = writer->e;
  emit_lea(e, RSP, at(RSP, -RAW_RED_ZONE));
  emit_push(e, RAX);
  emit_save_flags(e);
  emit_atomic_inc(e, at_relative((uintptr_t)e->at));
  VECTOR_PUSH(&writer->stubs->counter_uses, e->at - sizeof(int32_t));
  emit_restore_flags(e);
  emit_pop(e, RAX);
  emit_lea(e, RSP, at(RSP, RAW_RED_ZONE));
}

static Label label_for(const Writer *writer, const PatchStep *from, const PatchStep *to) {
  const FlowBlock *blocks = writer->of->graph->blocks.items;
  bool stays_in_loop = !writer->of->marks_blocks && blocks[from->block].loop == blocks[to->block].loop;
  return stays_in_loop ? LABEL_PAST_MARK : LABEL_INSIDE;
}

// `to` is the step at the address, or NO_STEP.
static void emit_transfer(Writer *writer, const PatchStep *from, Condition condition, uint32_t to, ElfAddress address) {
  if (to == NO_STEP || !writer->steps[to].is_moved)
    emit_branch_to_binary(writer->stubs, condition, address);
  else
    VECTOR_PUSH(&writer->links,
                (Link){emit_branch(writer->e, condition, NULL), to, label_for(writer, from, &writer->steps[to])});
}

static void emit_taken(Writer *writer, const PatchStep *step) {
  ElfAddress target = instruction_target(&step->instruction, step->address);
  if (step->probes & PROBE_TAKEN) emit_count(writer);
  if (step->probes & PROBE_EXIT) emit_tail_site(writer, step, target);
  emit_transfer(writer, step, ALWAYS, step->target, target);
}

static void emit_conditional(Writer *writer, const PatchStep *step, Located source) {
  Emitter *e = writer->e;
  Condition condition = condition_of(source.bytes, source.instruction);
  CacheAddress not_taken;
  if (step->instruction.flow == FLOW_COUNT_BRANCH) {
    CacheAddress taken = emit_count_branch(e, source.bytes, source.instruction);
    not_taken = emit_short_branch(e, ALWAYS);
    emit_label(e, taken);
  } else if (step->probes & (PROBE_TAKEN | PROBE_EXIT)) {
    not_taken = emit_short_branch(e, condition ^ 1);
  } else {
    emit_transfer(writer, step, condition, step->target, instruction_target(&step->instruction, step->address));
    return;
  }
  emit_taken(writer, step);
  emit_label(e, not_taken);
}

// The callee returns to the original code. A real call keeps the processor's stack of return addresses in step, so only
// that one return is mispredicted.
static void emit_moved_call(Writer *writer, const PatchStep *step, Located source) {
  Emitter *e = writer->e;
  bool is_direct = step->instruction.flow == FLOW_CALL;
  if (!is_direct) emit_push_target(writer->stubs, source);
  emit_call(e, e->at + JUMP_BYTES + 1);  // processors make an exception of a call to the next instruction
  emit_nops(e, 1);
  if (is_direct) {
    emit_push(e, RAX);
  } else {
    emit_store(e, at(RSP, 0), RAX);
    emit_load(e, RAX, at(RSP, WORD));
    emit_store(e, at(RSP, -WORD), RAX);
  }
  emit_address(writer->stubs, RAX, end_of(step));
  emit_store(e, at(RSP, WORD), RAX);
  emit_pop(e, RAX);
  if (is_direct)
    emit_branch_to_binary(writer->stubs, ALWAYS, instruction_target(&step->instruction, step->address));
  else
    emit_jump_memory(e, at(RSP, -2 * WORD));
}

static void emit_fall_through(Writer *writer, const PatchStep *step) {
  const PatchStep *next = step->next == NO_STEP ? NULL : &writer->steps[step->next];
  if (next == step + 1 && next->is_moved) {
    bool passes_mark = label_for(writer, step, next) == LABEL_PAST_MARK;
    if (!(next->probes & (PROBE_ENTER | PROBE_NOTICE | PROBE_LAND | (passes_mark ? PROBE_MARK : 0)))) return;
  }
  emit_transfer(writer, step, ALWAYS, step->next, end_of(step));
}

static void emit_instruction(Writer *writer, const PatchStep *step, Located source) {
  Flow flow = step->instruction.flow;
  if (flow_is_conditional(flow))
    emit_conditional(writer, step, source);
  else if (flow == FLOW_JUMP)
    emit_taken(writer, step);
  else if (flow_is_call(flow))
    emit_moved_call(writer, step, source);
  else
    emit_copy(writer->stubs, source);
  if (step->falls_through && !flow_is_call(flow)) emit_fall_through(writer, step);
}

// A block's counters follow one another, since its instructions are written in order.
static void emit_block_count(Writer *writer, const PatchStep *step) {
  const FlowBlock *block = &writer->of->graph->blocks.items[step->block];
  bool counts_taken = step[block->instruction_count - 1].probes & PROBE_TAKEN;
  VECTOR_PUSH(&writer->stubs->blocks,
              (RawCountedBlock){(uint32_t)block->address, (uint16_t)block->size, 1 + counts_taken});
  const uint8_t *bytes = locate(writer->stubs, &step->instruction, step->address).bytes;
  for (uint32_t i = 0; i < block->size; i++) VECTOR_PUSH(&writer->stubs->block_bytes, bytes[i]);
  emit_count(writer);
}

// Sends a thread on that came to the entry from a DOOR_VIA_ENTRY. Nothing below rsp is live at either place.
static void emit_fork(Writer *writer, uint32_t door) {
  Emitter *e = writer->e;
  emit_push(e, RCX);
  emit_move(e, RCX, RSP);
  emit_not(e, RCX);
  emit_lea(e, RCX, at_indexed(RBP, RCX, 0, 1 - WORD));  // rbp less rsp, with the flags left alone
  CacheAddress has_frame = emit_jrcxz(e), enters = emit_short_branch(e, ALWAYS);
  emit_label(e, has_frame);
  emit_pop(e, RCX);
  VECTOR_PUSH(&writer->links, (Link){emit_branch(e, ALWAYS, NULL), door, LABEL_DOOR});
  emit_label(e, enters);
  emit_pop(e, RCX);
}

static void emit_step(Writer *writer, const PatchStep *step) {
  const StubbedFunction *of = writer->of;
  CacheAddress *labels = writer->labels[step - writer->steps];
  Located source = locate(writer->stubs, &step->instruction, step->address);
  labels[LABEL_DOOR] = writer->e->at;
  if (step == writer->steps && writer->via_entry) emit_fork(writer, writer->via_entry);
  if (step->probes & PROBE_ENTER) emit_site(writer, step, (RawSite){RAW_SITE_ENTER, .timeable = of->timeable}, NULL);
  if (step->probes & PROBE_NOTICE) emit_site(writer, step, (RawSite){.kind = of->notice}, NULL);
  if (step->probes & PROBE_LAND) emit_site(writer, step, (RawSite){.kind = RAW_SITE_LAND}, NULL);
  if (step->probes & PROBE_COUNT && of->counts_calls) emit_block_count(writer, step);
  labels[LABEL_INSIDE] = writer->e->at;
  if (step->probes & PROBE_MARK)
    emit_site(writer, step, (RawSite){RAW_SITE_MARK, .timeable = of->marks[step->block]}, NULL);
  labels[LABEL_PAST_MARK] = writer->e->at;
  if (step->probes & PROBE_COUNT && !of->counts_calls) emit_block_count(writer, step);
  if (step->probes & PROBE_EXIT && step->instruction.flow == FLOW_RETURN)
    emit_site(writer, step, (RawSite){.kind = RAW_SITE_RETURN}, NULL);
  if (step->probes & PROBE_EXIT && step->instruction.flow == FLOW_INDIRECT_JUMP)
    emit_site(writer, step, (RawSite){.kind = RAW_SITE_JUMP}, &source);
  VECTOR_PUSH(&writer->stubs->points,
              (RawPoint){(uint32_t)step->address, offset_of(writer->stubs, labels[LABEL_INSIDE]),
                         offset_of(writer->stubs, writer->e->at), step->door != DOOR_NONE});
  emit_instruction(writer, step, source);
}

static void add_patch(Stubs *stubs, RawPatchKind kind, ElfAddress address, uint32_t to) {
  RawPatch patch = {(uint32_t)address, to, .kind = kind};
  size_t available;
  memcpy(patch.original, binary_bytes_at(stubs->binary, address, &available), raw_patch_size(&patch));
  VECTOR_PUSH(&stubs->patches, patch);
}

static void add_door(Stubs *stubs, const PatchStep *step, CacheAddress stub) {
  bool hops = step->door == DOOR_HOP || step->door == DOOR_SHARED_HOP;
  if (hops || step->door == DOOR_VIA_ENTRY) add_patch(stubs, RAW_PATCH_HOP, step->address, (uint32_t)step->hop);
  if (step->door == DOOR_VIA_ENTRY) return;
  add_patch(stubs, step->door == DOOR_TRAP ? RAW_PATCH_TRAP : RAW_PATCH_JUMP, hops ? step->hop : step->address,
            offset_of(stubs, stub));
}

void stubs_add(Stubs *stubs, const StubbedFunction *function) {
  const PatchLayout *layout = function->layout;
  Writer writer = {stubs, &stubs->emitter, function, .steps = layout->steps.items};
  writer.labels = memory_zeroed(layout->steps.count, sizeof *writer.labels);
  VECTOR_EACH(step, &layout->steps) {
    if (step->door == DOOR_VIA_ENTRY) writer.via_entry = (uint32_t)(step - writer.steps);
  }
  VECTOR_EACH(step, &layout->steps) {
    if (step->is_moved) emit_step(&writer, step);
    if (step->door) add_door(stubs, step, writer.labels[step - layout->steps.items][LABEL_DOOR]);
  }
  VECTOR_EACH(link, &writer.links) patch_branch(link->displacement, writer.labels[link->step][link->label]);
  VECTOR_FREE(&writer.links);
  free(writer.labels);
}

Stubs stubs_new(Binary *binary, Decoder *decoder) {
  uint8_t *code = memory_resize(NULL, RAW_MAX_PLAN_BYTES, 1);  // not zeroed, so only what is written costs anything
  Emitter e = {code, code + RAW_MAX_PLAN_BYTES, false};
  emit_push(&e, RSI);
  emit_lea(&e, RSI, at_relative((uintptr_t)code));
  assert(e.at == code + RAW_HOOK_JUMP_AT);
  emit_jump_memory(&e, at(RSI, 0));
  emit_nops(&e, JUMP_BYTES);  // a rewritten file has a longer jump
  return (Stubs){binary, decoder, code, .emitter = e};
}

uint32_t stubs_add_start(Stubs *stubs, RawSiteKind kind, ElfAddress address) {
  uint32_t offset = offset_of(stubs, stubs->emitter.at);
  emit_hook_call(stubs, (RawSite){.kind = kind}, NULL);
  emit_branch_to_binary(stubs, ALWAYS, address);
  return offset;
}

size_t stubs_finish(Stubs *stubs) {
  size_t size = offset_of(stubs, stubs->emitter.at);
  CacheAddress link = stubs->code + raw_whole_pages(size), counter = link + RAW_PAGE;
  patch_branch(stubs->code + RAW_HOOK_JUMP_AT - sizeof(int32_t), link);
  for (size_t i = 0; i < stubs->counter_uses.count; i++) patch_branch(stubs->counter_uses.items[i], counter + i * WORD);
  return size;
}

void stubs_free(Stubs *stubs) {
  free(stubs->code);
  VECTOR_FREE(&stubs->fixups);
  VECTOR_FREE(&stubs->sites);
  VECTOR_FREE(&stubs->patches);
  VECTOR_FREE(&stubs->points);
  VECTOR_FREE(&stubs->block_bytes);
  VECTOR_FREE(&stubs->blocks);
  VECTOR_FREE(&stubs->counter_uses);
}
