// These run in callouts, where the vector registers are still the target's, and so they call nothing in the C library.
#include "measure/access/reach.h"

#include <cpuid.h>
#include <sys/param.h>

#include "base/kernel.h"
#include "engine/cpu.h"
#include "engine/reuse/kept.h"
#include "engine/switch.h"
#include "measure/access/stream.h"

enum { STATE_COMPONENTS = 32, FIRST_EXTENDED = 2, STATE_ALIGNMENT = 64, VECTOR_BYTES = 64 };

typedef union {
  uint8_t bytes[VECTOR_BYTES];
  int32_t narrow[VECTOR_BYTES / 4];
  int64_t wide[VECTOR_BYTES / 8];
} Vector;

// In registers.S.
void registers_read_vector(Vector *to, unsigned bank, unsigned number);

KEPT static struct { unsigned size, offset, flags, unused; } components[STATE_COMPONENTS];

void reach_prepare(const Accesses *accesses) {
  KEPT static bool is_known;
  if (is_known || accesses->reach < REACH_STATE) return;
  for (unsigned i = FIRST_EXTENDED; i < STATE_COMPONENTS; i++)
    if (cpu.vector_features >> i & 1)
      __cpuid_count(0xd, i, components[i].size, components[i].offset, components[i].flags, components[i].unused);
  is_known = true;
}

static void copy(void *to, const void *from, size_t size) {
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static TargetAddress address_of(const Registers *registers, const MemoryOperand *operand, int64_t more) {
  Memory memory = operand->memory;
  uint64_t address = (uint64_t)(memory.displacement + more);
  if (memory.base != NO_REGISTER) address += registers->general[memory.base];
  if (memory.index != NO_REGISTER) address += registers->general[memory.index] << memory.scale_log2;
  if (operand->is_narrow) address = (uint32_t)address;
  return address + (operand->segment == SEGMENT_FS ? registers->fs_base : operand->segment ? registers->gs_base : 0);
}

// One bit for each lane.
static uint64_t read_mask(const Accesses *accesses) {
  Vector mask;
  registers_read_vector(&mask, accesses->mask.bank, accesses->mask.number);
  if (accesses->mask.bank == BANK_OPMASK) return (uint64_t)mask.wide[0] & UINT64_MAX >> (64 - accesses->lanes);
  uint64_t bits = 0;
  for (size_t lane = 0; lane < accesses->lanes; lane++)
    bits |= (uint64_t)(mask.bytes[(lane + 1) * accesses->element_bytes - 1] >> 7) << lane;
  return bits;
}

static void add_piece(Thread *thread, Pieces *pieces, const MemoryOperand *operand, int64_t offset, uint64_t size) {
  if (size)
    pieces->all[pieces->count++] = (Piece){address_of(&thread->registers, operand, offset), size, operand->kinds};
}

static void add_masked(Thread *thread, Pieces *pieces, const Accesses *accesses) {
  unsigned elements = accesses->operands->size / accesses->element_bytes;
  uint64_t lanes = read_mask(accesses), chosen = 0;
  for (unsigned first = 0; first < accesses->lanes; first += elements) chosen |= lanes >> first;
  chosen &= UINT64_MAX >> (64 - elements);
  while (chosen) {
    uint64_t after = chosen + (chosen & -chosen);
    int first = __builtin_ctzll(chosen), end = after ? __builtin_ctzll(after) : 64;
    add_piece(thread, pieces, accesses->operands, (int64_t)first * accesses->element_bytes,
              (uint64_t)(end - first) * accesses->element_bytes);
    chosen &= after;
  }
}

static void add_packed(Thread *thread, Pieces *pieces, const Accesses *accesses) {
  uint64_t size = 0;
  for (uint64_t lanes = read_mask(accesses); lanes; lanes &= lanes - 1) size += accesses->element_bytes;
  add_piece(thread, pieces, accesses->operands, 0, size);
}

static void add_scattered(Thread *thread, Pieces *pieces, const Accesses *accesses) {
  Vector indexes;
  registers_read_vector(&indexes, accesses->indexes.bank, accesses->indexes.number);
  for (uint64_t lanes = read_mask(accesses); lanes; lanes &= lanes - 1) {
    int lane = __builtin_ctzll(lanes);
    uint64_t index = (uint64_t)(accesses->index_bytes == 4 ? indexes.narrow[lane] : indexes.wide[lane]);
    add_piece(thread, pieces, accesses->operands, (int64_t)(index << accesses->operands->memory.scale_log2),
              accesses->element_bytes);
  }
}

static void add_bit(Thread *thread, Pieces *pieces, const Accesses *accesses) {
  int size = accesses->operands->size, unused_bits = 64 - 8 * size;
  int64_t bit = (int64_t)(thread->registers.general[accesses->bit_register] << unused_bits) >> unused_bits;
  add_piece(thread, pieces, accesses->operands, bit >> 3 & -size, (uint64_t)size);
}

// All from the area's start to the end of the last component, though the processor may skip parts.
static void add_state(Thread *thread, Pieces *pieces, const Accesses *accesses) {
  uint64_t wanted = thread->registers.general[RAX] & cpu.vector_features, size = VECTOR_HEADER + VECTOR_HEADER_BYTES;
  uint64_t packed = accesses->reach == REACH_PACKED_STATE ? wanted : 0;
  TargetAddress form = address_of(&thread->registers, accesses->operands, VECTOR_HEADER + sizeof packed);
  if (accesses->reach == REACH_RESTORED_STATE && kernel_can_read(form))
    copy(&packed, (const void *)form, sizeof packed);
  for (unsigned i = FIRST_EXTENDED; i < STATE_COMPONENTS; i++) {
    if (packed >> i & 1) size = (components[i].flags & 2 ? ALIGN_UP(size, STATE_ALIGNMENT) : size) + components[i].size;
    if (!packed && (wanted >> i & 1)) size = MAX(size, components[i].offset + components[i].size);
  }
  add_piece(thread, pieces, accesses->operands, 0, size);
}

void reach_find_pieces(Thread *thread, const Accesses *accesses, Pieces *pieces) {
  pieces->count = 0;
  switch ((Reach)accesses->reach) {
    case REACH_MASKED:
      return add_masked(thread, pieces, accesses);
    case REACH_PACKED:
      return add_packed(thread, pieces, accesses);
    case REACH_SCATTERED:
      return add_scattered(thread, pieces, accesses);
    case REACH_BIT:
      return add_bit(thread, pieces, accesses);
    case REACH_TABLE:
      return add_piece(thread, pieces, accesses->operands, (uint8_t)thread->registers.general[RAX], 1);
    case REACH_STATE:
    case REACH_PACKED_STATE:
    case REACH_RESTORED_STATE:
      return add_state(thread, pieces, accesses);
    default:
      for (size_t i = 0; i < accesses->count; i++)
        add_piece(thread, pieces, &accesses->operands[i], 0, accesses->operands[i].size);
  }
}

static uint64_t repetitions_left(const Thread *thread, const Step *step) {
  uint64_t count = thread->registers.general[RCX];
  return step->accesses.operands->is_narrow ? (uint32_t)count : count;
}

// How many of the bytes from an address on, or from just below it down, can be read.
static uint64_t readable_bytes(TargetAddress address, uint64_t size, bool goes_down) {
  uint64_t done = 0;
  while (done < size && kernel_can_read(goes_down ? address - done - 1 : address + done))
    done += goes_down ? (address - done - 1) % PAGE + 1 : PAGE - (address + done) % PAGE;
  return MIN(done, size);
}

static uint8_t *room_for_old_values(Thread *thread, size_t size) {
  PendingAccess *pending = &thread->accesses->pending;
  if (size > pending->old_capacity) {
    callout_lock(thread);
    free(pending->old_values);
    pending->old_values = heap_private(pending->old_capacity = size, 1);
    callout_unlock(thread);
  }
  return pending->old_values;
}

// Where memory cannot be read, the instruction is about to fault.
static void keep_old_values(Thread *thread, const PendingAccess *pending) {
  size_t size = 0;
  for (size_t i = 0; i < pending->pieces.count; i++) size += pending->pieces.all[i].size;
  uint8_t *next = room_for_old_values(thread, size);
  for (const Piece *piece = pending->pieces.all; piece < pending->pieces.all + pending->pieces.count;
       next += piece++->size)
    if (piece->kinds & ACCESS_WRITE)
      copy(next, (const void *)piece->address, readable_bytes(piece->address, piece->size, false));
}

// Those of a REP instruction are in the order of their addresses.
static void keep_old_string(Thread *thread, PendingAccess *pending) {
  for (const Piece *piece = pending->pieces.all; piece < pending->pieces.all + pending->pieces.count; piece++) {
    if (!(piece->kinds & ACCESS_WRITE)) continue;
    TargetAddress edge = piece->address + (pending->goes_down ? piece->size : 0);
    uint64_t size =
        readable_bytes(edge, MIN(pending->repetitions, (uint64_t)1 << 48) * piece->size, pending->goes_down);
    size = ALIGN_DOWN(size, piece->size);
    copy(room_for_old_values(thread, size), (const void *)(pending->goes_down ? edge - size : edge), size);
    pending->kept_bytes = size;
  }
}

void reach_before(Thread *thread, uint32_t reference) {
  PendingAccess *pending = &thread->accesses->pending;
  const Step *step = pending->step = heap_pointer(reference);
  if (!step) return;
  reach_find_pieces(thread, &step->accesses, &pending->pieces);
  bool keeps_values = records_have_values && (step->interest.reads || step->interest.writes);
  if (step->accesses.reach == REACH_REPEATED) {
    pending->repetitions = repetitions_left(thread, step);
    pending->goes_down = *(const uint64_t *)(thread->engine_rsp + CALLOUT_FLAGS) & FLAG_DIRECTION;
    if (keeps_values) keep_old_string(thread, pending);
  } else if (keeps_values) {
    keep_old_values(thread, pending);
  }
}

// The two pointers are for its values.
static void append(Thread *thread, Shape shape, TargetAddress address, const void *value, const void *old_value) {
  if (!shape.consumers) return;
  Record *record = stream_begin_record(thread, shape, address);
  size_t value_records = shape_value_records(shape);
  if (value_records) copy(record + 1, value, shape.size);
  if (value_records && shape.kind == CENSUS_WRITE) copy(record + 1 + value_records, old_value, shape.size);
  stream_commit(thread, record, shape);
}

static Shape shape_of(const Step *step, unsigned kind, uint64_t size) {
  Consumers consumers = kind == CENSUS_READ ? step->interest.reads : step->interest.writes;
  return (Shape){.place = step->place, .size = (uint16_t)size, .kind = kind, .consumers = consumers};
}

static void append_pieces(Thread *thread, const PendingAccess *pending, unsigned kind) {
  size_t kept = 0;
  for (const Piece *piece = pending->pieces.all; piece < pending->pieces.all + pending->pieces.count;
       kept += piece++->size) {
    for (uint64_t at = 0; at < piece->size && (piece->kinds & kind); at += MAX_ACCESS_BYTES) {
      const uint8_t *now = (const uint8_t *)piece->address + at, *old = pending->old_values + kept + at;
      bool is_overwritten = kind == CENSUS_READ && (piece->kinds & ACCESS_WRITE);
      append(thread, shape_of(pending->step, kind, MIN(piece->size - at, MAX_ACCESS_BYTES)), piece->address + at,
             is_overwritten ? old : now, old);
    }
  }
}

// A copy that overlaps itself goes in parts that do not, so that each part is read after the one before is written.
static uint64_t string_part_bytes(const PendingAccess *pending) {
  const Piece *pieces = pending->pieces.all;
  if (pending->pieces.count < 2 || pieces[0].kinds == pieces[1].kinds) return MAX_ACCESS_BYTES;
  uint64_t distance = MAX(pieces[0].address, pieces[1].address) - MIN(pieces[0].address, pieces[1].address);
  return distance && distance < MAX_ACCESS_BYTES ? MAX(ALIGN_DOWN(distance, pieces->size), pieces->size)
                                                 : MAX_ACCESS_BYTES;
}

// The part from `done` bytes along the string. What a copy read is what it wrote.
static void append_string_part(Thread *thread, const PendingAccess *pending, uint64_t done, uint64_t size) {
  int64_t offset = (int64_t)(pending->goes_down ? pending->pieces.all->size - done - size : done);
  const Piece *end = pending->pieces.all + pending->pieces.count, *written = NULL;
  for (const Piece *piece = pending->pieces.all; piece < end; piece++)
    if (piece->kinds & ACCESS_WRITE) written = piece;
  for (const Piece *piece = pending->pieces.all; piece < end; piece++)
    if (piece != written)
      append(thread, shape_of(pending->step, CENSUS_READ, size), piece->address + offset,
             (const uint8_t *)(written ? written : piece)->address + offset, NULL);
  if (!written) return;
  const uint8_t *now = (const uint8_t *)written->address + offset;
  bool is_kept = done + size <= pending->kept_bytes;  // or another thread has mapped it meanwhile
  append(thread, shape_of(pending->step, CENSUS_WRITE, size), (TargetAddress)now, now,
         is_kept ? pending->old_values + (pending->goes_down ? pending->kept_bytes - done - size : done) : now);
}

static void append_string(Thread *thread, const PendingAccess *pending) {
  uint64_t size = (pending->repetitions - repetitions_left(thread, pending->step)) * pending->pieces.all->size;
  uint64_t part = string_part_bytes(pending);
  for (uint64_t done = 0; done < size; done += part) append_string_part(thread, pending, done, MIN(size - done, part));
}

void reach_after(Thread *thread, uint32_t reference) {
  PendingAccess *pending = &thread->accesses->pending;
  const Step *step = heap_pointer(reference);
  if (!step) return;
  if (step->accesses.sets_fs) __asm__ volatile("rdfsbase %0" : "=r"(thread->registers.fs_base));
  append(
      thread,
      (Shape){
          .place = step->place, .size = step->length, .kind = CENSUS_EXECUTE, .consumers = step->interest.executions},
      step->address, NULL, NULL);
  if (step->accesses.reach == REACH_REPEATED) {
    append_string(thread, pending);
  } else {
    append_pieces(thread, pending, CENSUS_READ);
    append_pieces(thread, pending, CENSUS_WRITE);
  }
  pending->step = NULL;
}

void reach_cut(Thread *thread) {
  PendingAccess *pending = &thread->accesses->pending;
  if (pending->step && pending->step->accesses.reach == REACH_REPEATED) append_string(thread, pending);
  pending->step = NULL;
}
