// Searches a binary's bytes for branches, and confirms them by decoding.
#include "select/crossings.h"

#include <emmintrin.h>
#include <string.h>
#include <sys/param.h>

enum { CALL_OPCODE = 0xe8, JUMP_OPCODE = 0xe9, ESCAPE = 0x0f, BRANCH_OPCODES = 0x80, SHORT_REACH = 128 };
enum { CHUNK_BYTES = 16 };

static const uint8_t *code_of(const Binary *binary, const Function *function) {
  size_t available;
  const uint8_t *bytes = binary_bytes_at(binary, function->address, &available);
  return bytes && available >= function->size ? bytes : NULL;
}

// Bit N says that byte N could be the last of a branch's opcode. It reads the byte before them too.
static unsigned find_opcodes(const uint8_t *bytes) {
  typedef uint8_t Bytes __attribute__((vector_size(CHUNK_BYTES)));
  Bytes here, before;
  memcpy(&here, bytes, sizeof here);
  memcpy(&before, bytes - 1, sizeof before);
  return (unsigned)_mm_movemask_epi8((__m128i)((here == CALL_OPCODE) | (here == JUMP_OPCODE) |
                                               (((here & 0xf0) == BRANCH_OPCODES) & (before == ESCAPE))));
}

// For a chunk at any place in the code.
static unsigned find_opcodes_at(const uint8_t *bytes, size_t at, size_t size) {
  if (at && size - at >= CHUNK_BYTES) return find_opcodes(bytes + at);
  uint8_t copy[1 + CHUNK_BYTES] = {at ? bytes[at - 1] : 0};
  memcpy(copy + 1, bytes + at, MIN(size - at, CHUNK_BYTES));
  return find_opcodes(copy + 1);
}

void crossings_scan(Binary *binary, BranchVisitor *visit, void *context) {
  size_t count;
  const Function *functions = binary_functions(binary, &count), *last = functions + count - 1;
  for (const Function *function = functions; function < functions + count; function++) {
    const uint8_t *bytes = function->size > sizeof(int32_t) ? code_of(binary, function) : NULL;
    size_t size = bytes ? function->size - sizeof(int32_t) : 0;
    for (size_t chunk = 0; chunk < size; chunk += CHUNK_BYTES) {
      for (unsigned found = find_opcodes_at(bytes, chunk, size); found; found &= found - 1) {
        size_t at = chunk + (size_t)__builtin_ctz(found);
        int32_t displacement;
        memcpy(&displacement, bytes + at + 1, sizeof displacement);
        ElfAddress source = function->address + at, target = source + 1 + sizeof displacement + displacement;
        if (target - function->address >= function->size && target >= functions->address &&
            target < last->address + last->size)
          visit(context, function, source, target, bytes[at] == CALL_OPCODE);
      }
    }
  }
}

static void add(CrossingLists *lists, Binary *binary, ElfAddress source, ElfAddress target) {
  const Function *into = binary_function_at(binary, target);
  if (!into || into->address == target) return;
  VECTOR_PUSH(&lists->all, (Crossing){source, target, (uint32_t)map_get(&lists->last, into->address)});
  map_put(&lists->last, into->address, lists->all.count);
}

static void add_apparent(void *context, const Function *function, ElfAddress source, ElfAddress target, bool is_call) {
  (void)function;
  (void)is_call;
  Crossings *crossings = context;
  add(&crossings->apparent, crossings->binary, source, target);
}

static void add_real(Crossings *crossings, const Function *function) {
  if (map_get(&crossings->decoded, function->address)) return;
  map_put(&crossings->decoded, function->address, 1);
  const uint8_t *bytes = code_of(crossings->binary, function);
  for (size_t at = 0; bytes && at < function->size;) {
    Instruction instruction;
    if (decode(crossings->decoder, bytes + at, function->size - at, &instruction) != DECODE_OK) {
      at++;
      continue;
    }
    ElfAddress source = function->address + at, target = instruction_target(&instruction, source);
    if (flow_is_direct(instruction.flow) && target - function->address >= function->size)
      add(&crossings->real, crossings->binary, source, target);
    at += instruction.length;
  }
}

static void decode_neighbours(Crossings *crossings, const Function *function) {
  size_t count;
  const Function *first = binary_functions(crossings->binary, &count), *end = first + count;
  for (const Function *before = function; before > first && function->address - before->address <= SHORT_REACH;)
    add_real(crossings, --before);
  for (const Function *after = function + 1;
       after < end && after->address <= function->address + function->size + SHORT_REACH; after++)
    add_real(crossings, after);
}

const Crossing *crossings_into(Crossings *crossings, const Function *function) {
  if (!crossings->has_apparent && !crossings->skips_search) crossings_scan(crossings->binary, add_apparent, crossings);
  crossings->has_apparent = true;
  const Crossing *apparent = crossings->apparent.all.items;
  for (uint64_t next = map_get(&crossings->apparent.last, function->address); next; next = apparent[next - 1].previous)
    add_real(crossings, binary_function_at(crossings->binary, apparent[next - 1].source));
  decode_neighbours(crossings, function);
  uint64_t last = map_get(&crossings->real.last, function->address);
  return last ? &crossings->real.all.items[last - 1] : NULL;
}

const Crossing *crossings_previous(const Crossings *crossings, const Crossing *crossing) {
  return crossing->previous ? &crossings->real.all.items[crossing->previous - 1] : NULL;
}

static void find_pointers(Crossings *crossings) {
  size_t function_count, count;
  const Function *functions = binary_functions(crossings->binary, &function_count);
  ElfAddress low = functions->address,
             high = functions[function_count - 1].address + functions[function_count - 1].size;
  const Segment *segments = binary_segments(crossings->binary, &count);
  for (const Segment *segment = segments; segment < segments + count; segment++) {
    size_t available = 0;
    const uint8_t *bytes = binary_bytes_at(crossings->binary, ALIGN_UP(segment->address, sizeof low), &available);
    for (size_t at = 0; bytes && at + sizeof low <= available; at += sizeof low) {
      ElfAddress word;
      memcpy(&word, bytes + at, sizeof word);
      if (word >= low && word < high) map_put(&crossings->pointers, word, 1);
    }
  }
}

bool crossings_is_pointed_to(Crossings *crossings, ElfAddress address) {
  if (!crossings->has_pointers) find_pointers(crossings);
  crossings->has_pointers = true;
  return map_get(&crossings->pointers, address);
}

void crossings_free(Crossings *crossings) {
  VECTOR_FREE(&crossings->apparent.all);
  VECTOR_FREE(&crossings->real.all);
  map_free(&crossings->apparent.last);
  map_free(&crossings->real.last);
  map_free(&crossings->decoded);
  map_free(&crossings->pointers);
}
