// Answers the questions of control-flow recovery about single instructions.
#include "binary/flow/reader.h"

bool flow_decode(FlowReader *reader, const Function *function, ElfAddress address, Instruction *instruction) {
  Bytes code = binary_bytes_from(reader->binary, address);
  return decode(reader->decoder, code.start, code.size, instruction) == DECODE_OK &&
         address - function->address + instruction->length <= function->size;
}

ElfAddress flow_skip_padding(FlowReader *reader, const Function *function, ElfAddress address) {
  for (Instruction instruction; flow_decode(reader, function, address, &instruction); address += instruction.length) {
    const uint8_t *bytes = binary_bytes_from(reader->binary, address).start;
    bool is_endbr = bytes[0] == 0xf3;
    if (bytes[0] != 0xcc && (is_endbr || !(instruction.traits & TRAIT_NOP))) break;
  }
  return address;
}

void flow_add_try_ranges(const FlowReader *reader, const Function *function, TryRanges *ranges) {
  size_t after = count_up_to(reader->unwind.items, reader->unwind.count, sizeof(UnwindEntry), function->address);
  if (after && reader->unwind.items[after - 1].start == function->address)
    unwind_add_try_ranges(reader->binary, &reader->unwind.items[after - 1], ranges);
}

bool flow_is_part(const FlowReader *reader, const Function *function, const Function *part) {
  if (!part || part == function) return part;
  const Function *parent = binary_function_parent(reader->binary, part);
  return part->flags & FUNCTION_COLD && (parent ? parent == function : !(function->flags & FUNCTION_COLD));
}

Callee flow_callee(FlowReader *reader, const Instruction *instruction, ElfAddress address) {
  ElfAddress target = instruction_target(instruction, address);
  if (flow_is_direct(instruction->flow)) return (Callee){target, NULL};
  const Elf64_Rela *slot = instruction->traits & TRAIT_RIP_RELATIVE ? map_get_pointer(&reader->got, target) : NULL;
  if (!slot) return (Callee){0};
  if (ELF64_R_TYPE(slot->r_info) == R_X86_64_RELATIVE) return (Callee){(ElfAddress)slot->r_addend, NULL};
  const char *symbol = dynamic_symbol_name(&reader->dynamic, ELF64_R_SYM(slot->r_info));
  return (Callee){0, symbol[0] ? binary_demangle(reader->binary, symbol) : NULL};
}
