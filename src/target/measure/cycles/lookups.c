// The model is that every instruction fetches its lines and then makes its accesses. Code is left out only for a fetch
// of the line that was fetched last, which changes nothing. So the events do not depend on where blocks begin and end.
#include "measure/cycles/lookups.h"

#include <limits.h>
#include <sys/param.h>

#include "engine/cpu.h"
#include "engine/switch.h"
#include "measure/access/reach.h"
#include "measure/cycles/borrowing.h"
#include "measure/cycles/first_level.h"
#include "measure/cycles/hierarchy.h"
#include "x86/operand.h"

#define NO_LINE UINT64_MAX

// An instruction whose accesses a callout works out.
typedef struct {
  Site site;
  Accesses accesses;
} Complex;

// One cache's part in the block that is being translated.
typedef struct {
  size_t offset;  // of the FirstLevel, from GS
  CacheKind kind;
  uint16_t ahead;
} Lookups;

static struct {
  Accesses accesses[MAX_BLOCK_INSTRUCTIONS];
  bool is_prefetch[MAX_BLOCK_INSTRUCTIONS];
  uint64_t fetched;
  Lookups code, data;
} block;

#define LEVEL(lookups, member) ((lookups)->offset + offsetof(FirstLevel, member))

static UseKind use_of(unsigned kinds) {
  return kinds & ACCESS_READ && !(kinds & ACCESS_WRITE && run.plan.geometry.modify_writes) ? USE_LOAD : USE_STORE;
}

// Callouts.

static void use_pieces(Thread *thread, uint32_t reference) {
  const Complex *complex = heap_pointer(reference);
  Pieces pieces;
  reach_find_pieces(thread, &complex->accesses, &pieces);
  Site site = complex->site;
  for (const Piece *piece = pieces.all; piece < pieces.all + pieces.count; piece++) {
    site.kind = use_of(piece->kinds);
    hierarchy_sweep(thread, &site, piece->address, piece->address + piece->size - 1);
  }
}

// The registers are those after the repetitions. The operands take turns, a page at a time.
static void use_string(Thread *thread, const Complex *complex, uint64_t flags) {
  Pieces pieces;
  reach_find_pieces(thread, &complex->accesses, &pieces);
  uint64_t repetitions = thread->rep_count - thread->registers.general[RCX];
  if (complex->accesses.operands->is_narrow) repetitions = (uint32_t)repetitions;
  uint64_t size = pieces.count ? repetitions * pieces.all->size : 0;
  Site site = complex->site;
  for (uint64_t done = 0; done < size; done += PAGE) {
    for (const Piece *piece = pieces.all; piece < pieces.all + pieces.count; piece++) {
      TargetAddress first = done + (flags & FLAG_DIRECTION ? piece->address + piece->size : piece->address - size);
      if (!run.plan.geometry.prefetches) site.kind = use_of(piece->kinds);
      hierarchy_sweep(thread, &site, first, first + MIN(size - done, PAGE) - 1);
    }
  }
}

static void end_string(Thread *thread, uint32_t reference) {
  use_string(thread, heap_pointer(reference), *(const uint64_t *)(thread->engine_rsp + CALLOUT_FLAGS));
}

static void read_fs_base(Thread *thread, uint32_t unused) {
  (void)unused;
  __asm__ volatile("rdfsbase %0" : "=r"(thread->registers.fs_base));
}

void lookups_cut(Thread *thread, const Unit *unit, const Point *point, uint16_t offset) {
  (void)unit, (void)offset;
  Core *core = core_of(thread);
  first_level_catch_up(&core->data, shape_of(CACHE_L1D));
  if (point->kind == POINT_REP && core->string) use_string(thread, heap_pointer(core->string), thread->registers.flags);
}

// Inserted code.

static void emit_stamp(Emitter *e, Lookups *lookups, Memory stamp, Register time, bool moves_clock) {
  emit_load(e, time, at_gs(LEVEL(lookups, clock)));
  emit_lea(e, time, at(time, ++lookups->ahead));
  emit_store(e, stamp, time);
  if (!moves_clock) return;
  emit_store(e, at_gs(LEVEL(lookups, clock)), time);
  lookups->ahead = 0;
}

static void emit_fixed(Assembler *a, Lookups *lookups, Site site, TargetAddress address, bool moves_clock) {
  Emitter *e = a->e;
  uint64_t line = address >> shape_of(lookups->kind)->line_bits, place = line % SLOTS * sizeof(uint64_t);
  Memory tag = at_gs(LEVEL(lookups, tags) + place);
  Borrowing borrowing = borrowing_open(a, 0);
  Register time = borrow(&borrowing);
  if (borrow_flags(&borrowing)) {
    emit_move_constant(e, time, tag_of(line));
    emit_operate_load(e, CMP, time, tag);
    emit_branch(e, IF_NOT_EQUAL, stub_emitter()->at);
  } else {
    borrow_rcx(&borrowing);
    emit_move_constant(e, time, 1 - tag_of(line));
    emit_load(e, RCX, tag);
    emit_lea(e, RCX, at_indexed(RCX, time, 0, 0));
    emit_stub_unless_one(e);
  }
  FixedSite fixed = {site, address};
  emit_stub_callout(e, hierarchy_use_fixed, heap_reference(arena_copy(&cache.arena, &fixed, sizeof fixed)));
  emit_stamp(e, lookups, at_gs(LEVEL(lookups, stamps) + place), time, moves_clock);
  borrowing_close(&borrowing);
}

// Returns the register that has it, which is not rcx.
static Register emit_address(Emitter *e, const MemoryOperand *operand, Register to, Register spare) {
  Memory memory = operand->memory;
  if (memory.base == NO_REGISTER && memory.index == NO_REGISTER)
    emit_move_constant(e, to, (uint64_t)memory.displacement);
  else if (memory.index != NO_REGISTER || memory.displacement || memory.base == RCX || memory.base == RSP ||
           operand->is_narrow || operand->segment)
    emit_lea(e, to, memory);
  else
    return memory.base;
  if (operand->is_narrow) emit_move_32(e, to, to);
  if (!operand->segment) return to;
  bool is_fs = operand->segment == SEGMENT_FS;
  emit_load(e, spare, at_gs(is_fs ? offsetof(Thread, registers.fs_base) : offsetof(Thread, registers.gs_base)));
  emit_lea(e, to, at_indexed(to, spare, 0, 0));
  return to;
}

static void emit_slot(Emitter *e, Register slot, Register address) {
  unsigned line_bits = shape_of(CACHE_L1D)->line_bits;
  if (cpu.has_bmi2) {
    emit_rorx_32(e, slot, address, (uint8_t)line_bits);
    emit_zero_extend_16(e, slot, slot);
    return;
  }
  emit_lea(e, slot, at_indexed(NO_REGISTER, address, TAG_BITS - (int)line_bits, 0));
  // The program may have the alignment check on, so the slot's two bytes go one further up.
  for (int bits = 0; bits < CHAR_BIT; bits += 2) emit_lea(e, slot, at_indexed(NO_REGISTER, slot, 2, 0));
  emit_store(e, at_gs(IN_CORE(scaled)), slot);
  emit_load_part(e, slot, at_gs(IN_CORE(scaled) + 2), 2);
}

// Finds the slot of a byte near the address. Returns a branch that is taken unless the slot has its line.
static CacheAddress emit_byte_test(Emitter *e, Register slot, Register address, int32_t offset) {
  int scale = TAG_BITS - (int)shape_of(CACHE_L1D)->line_bits;
  emit_lea(e, slot, at(address, offset));
  emit_slot(e, slot, slot);
  emit_load(e, RCX, in_table(LEVEL(&block.data, tags), slot, 3));
  emit_lea(e, RCX, at_indexed(RCX, address, scale, offset << scale));
  emit_move_constant_8(e, RCX, 0);
  CacheAddress is_there = emit_jrcxz(e), is_missing = emit_branch(e, ALWAYS, NULL);
  emit_label(e, is_there);
  return is_missing;
}

// The start of a stub. If the access spans two lines that are both there, it stamps the second and goes on with the
// code that is written next. Otherwise it falls through, with all as it was.
static void emit_spanning(Emitter *e, const Site *site, Register slot) {
  Emitter *stubs = stub_emitter();
  int32_t last = site->size - 1;
  Memory kept_rcx = at_gs(IN_CORE(kept_rcx));
  emit_store(stubs, kept_rcx, RCX);
  CacheAddress lacks_first = emit_byte_test(stubs, slot, site->holder, 0);
  CacheAddress lacks_last = emit_byte_test(stubs, slot, site->holder, last);
  emit_load(stubs, RCX, at_gs(LEVEL(&block.data, clock)));
  emit_lea(stubs, RCX, at(RCX, site->ahead));
  emit_store(stubs, in_table(LEVEL(&block.data, stamps), slot, 3), RCX);
  emit_load(stubs, RCX, kept_rcx);
  emit_slot(stubs, slot, site->holder);
  emit_branch(stubs, ALWAYS, e->at);
  patch_branch(lacks_last, stubs->at);
  emit_slot(stubs, slot, site->holder);
  patch_branch(lacks_first, stubs->at);
  emit_load(stubs, RCX, kept_rcx);
}

// The slot is the first byte's and the test is of the last, so an access that spans two lines fails it.
static void emit_computed(Assembler *a, Site site, const MemoryOperand *operand, bool moves_clock) {
  Emitter *e = a->e;
  int scale = TAG_BITS - (int)shape_of(CACHE_L1D)->line_bits, last = (operand->size - 1) << scale;
  Borrowing borrowing = borrowing_open(a, (1U << operand->memory.base | 1U << operand->memory.index) & ALL_REGISTERS);
  Register work = borrow(&borrowing), slot = borrow(&borrowing), address = emit_address(e, operand, work, slot);
  Memory tag = in_table(LEVEL(&block.data, tags), slot, 3);
  emit_slot(e, slot, address);
  site.holder = address;
  if (borrow_flags(&borrowing)) {
    emit_lea(e, work, at_indexed(NO_REGISTER, address, scale, last));
    emit_operate_load(e, ADD, work, tag);
    emit_compare_constant(e, work, 1 << TAG_BITS);
    emit_branch(e, IF_ABOVE_OR_EQUAL, stub_emitter()->at);
    if (address == work) emit_slot(stub_emitter(), slot, emit_address(stub_emitter(), operand, work, slot));
  } else {
    borrow_rcx(&borrowing);
    emit_load(e, RCX, tag);
    emit_lea(e, RCX, at_indexed(RCX, address, scale, last));
    emit_move_constant_8(e, RCX, 1);
    emit_stub_unless_one(e);
  }
  if (a->unit->kind == UNIT_HOT && operand->size > 1) emit_spanning(e, &site, slot);
  emit_stub_callout(e, hierarchy_use_computed, site_keep(site));
  emit_stamp(e, &block.data, in_table(LEVEL(&block.data, stamps), slot, 3), work, moves_clock);
  borrowing_close(&borrowing);
}

static void emit_access(Assembler *a, const MemoryOperand *operand, bool moves_clock) {
  Site site = site_at(a);
  site.ahead = block.data.ahead + 1;
  site.size = operand->size;
  site.kind = block.is_prefetch[a->index] ? USE_PREFETCH : use_of(operand->kinds);
  TargetAddress address = (TargetAddress)operand->memory.displacement;
  unsigned line_bits = shape_of(CACHE_L1D)->line_bits;
  if (operand->memory.base == NO_REGISTER && operand->memory.index == NO_REGISTER && !operand->segment &&
      !operand->is_narrow && address >> line_bits == (address + operand->size - 1) >> line_bits)
    emit_fixed(a, &block.data, site, address, moves_clock);
  else
    emit_computed(a, site, operand, moves_clock);
}

static bool is_inline(const Accesses *accesses) {
  unsigned line = 1U << shape_of(CACHE_L1D)->line_bits;
  return accesses->reach == REACH_WHOLE && MAX(accesses->operands[0].size, accesses->operands[1].size) <= line;
}

static bool inline_access_follows(const Assembler *a) {
  for (size_t i = a->index + 1U; i < a->block->count; i++)
    if (block.accesses[i].count) return is_inline(&block.accesses[i]);
  return false;
}

static HeapReference keep_complex(const Assembler *a) {
  Complex complex = {site_at(a), block.accesses[a->index]};
  complex.site.kind = USE_STRING;
  reach_prepare(&complex.accesses);
  return heap_reference(arena_copy(&cache.arena, &complex, sizeof complex));
}

static void emit_accesses(Assembler *a) {
  const Accesses *accesses = &block.accesses[a->index];
  if (accesses->reach == REACH_REPEATED)
    emit_store_constant_32(a->e, at_gs(IN_CORE(string)), keep_complex(a));
  else if (!is_inline(accesses))
    emit_callout(a->e, use_pieces, keep_complex(a));
  else
    for (size_t i = 0; i < accesses->count; i++)
      emit_access(a, &accesses->operands[i], i + 1 == accesses->count && !inline_access_follows(a));
}

static uint64_t code_line(TargetAddress address) { return address >> shape_of(CACHE_L1I)->line_bits; }

// The line in which all the ways to the block end, or NO_LINE.
static uint64_t line_before(const Graph *graph, const Block *wanted) {
  if (wanted->arcs[RAW_ARC_ENTRY].exists) return NO_LINE;
  uint16_t index = graph_index(graph, wanted);
  uint64_t line = code_line(wanted->address);
  for (const Block *each = graph->blocks; each < graph->blocks + graph->block_count; each++)
    if ((each->taken.block == index || each->next.block == index) && code_line(each->address + each->size - 1) != line)
      return NO_LINE;
  return line;
}

static bool describe_prefetch(Located source, Accesses *accesses) {
  const Instruction *instruction = source.instruction;
  const uint8_t *opcode = source.bytes + instruction->prefix_length;
  if (!run.plan.geometry.prefetches || instruction->length < instruction->prefix_length + 3 || opcode[0] != 0x0f ||
      (opcode[1] != 0x18 && opcode[1] != 0x0d) || opcode[2] >= 0xc0 || (opcode[2] >> 3 & 7) > 3 ||
      (instruction->traits & (TRAIT_RIP_RELATIVE | TRAIT_NOP)) || operand_segment(source))
    return false;
  accesses->operands[0] =
      (MemoryOperand){operand_memory(source), 1, ACCESS_READ, SEGMENT_FLAT, instruction->traits & TRAIT_ADDRESS_32};
  accesses->count = 1;
  return true;
}

static void begin_block(const Assembler *a) {
  for (size_t i = 0, offset = 0; i < a->block->count; offset += a->block->instructions[i++].length) {
    Located source = {&a->block->instructions[i], a->block->bytes + offset, a->block->address + offset};
    block.accesses[i] = (Accesses){0};
    block.is_prefetch[i] = describe_prefetch(source, &block.accesses[i]);
    if (!block.is_prefetch[i] && (source.instruction->traits & TRAIT_MAY_FAULT))
      accesses_of(source, &block.accesses[i]);
  }
  block.fetched = line_before(a->graph, a->block);
  block.code = (Lookups){IN_CORE(code), .kind = CACHE_L1I};
  block.data = (Lookups){IN_CORE(data), .kind = CACHE_L1D};
}

void lookups_emit(Assembler *a, Located instruction) {
  if (!a->index) begin_block(a);
  Site site = site_at(a);
  site.kind = USE_FETCH;
  site.ahead = 1;
  const TargetAddress ends[] = {instruction.address, instruction.address + instruction.instruction->length - 1};
  for (size_t i = 0; i < COUNT_OF(ends); i++) {
    if (code_line(ends[i]) != block.fetched) emit_fixed(a, &block.code, site, ends[i], true);
    block.fetched = code_line(ends[i]);
  }
  emit_accesses(a);
}

void lookups_emit_after(Assembler *a, Located instruction) {
  (void)instruction;
  if (block.accesses[a->index].reach == REACH_REPEATED) emit_callout(a->e, end_string, keep_complex(a));
  if (block.accesses[a->index].sets_fs) emit_callout(a->e, read_fs_base, 0);
}
