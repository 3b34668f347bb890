// Classifies types as section 3.2.3 of the System V x86-64 ABI does, and classes as the Itanium C++ ABI does.
#include "binary/dwarf/convention.h"

#include "x86/decode.h"

enum { MAX_STEPS = 20000, MAX_DEPTH = 64, VECTOR_REGISTERS = 8, MAX_REGISTER_BYTES = 16 };

// In the order in which they win when two share an eightbyte.
typedef enum { CLASS_NONE, CLASS_VECTOR_UPPER, CLASS_VECTOR, CLASS_X87, CLASS_INTEGER } Class;

typedef struct {
  Class classes[2];
  uint64_t size;
  uint64_t alignment;
  bool in_memory;
  bool by_reference;  // it cannot be copied trivially
  bool has_x87;
  bool is_unknown;
  size_t steps;
} Layout;

static void add_scalar(Layout *layout, uint64_t offset, uint64_t size, Class class) {
  if (size > layout->alignment) layout->alignment = size;
  layout->has_x87 |= class == CLASS_X87;
  if (!size || offset % size || offset >= MAX_REGISTER_BYTES || size > MAX_REGISTER_BYTES - offset) {
    layout->in_memory = true;
    return;
  }
  for (uint64_t i = offset / 8; i <= (offset + size - 1) / 8; i++) {
    Class part = class == CLASS_VECTOR && i > offset / 8 ? CLASS_VECTOR_UPPER : class;
    if (part > layout->classes[i]) layout->classes[i] = part;
  }
}

static void add_base_type(Layout *layout, Dwarf_Die *type, uint64_t offset, uint64_t size) {
  uint64_t encoding = die_number(type, DW_AT_encoding, DW_ATE_signed);
  const char *name = die_name(type);
  bool is_complex = encoding == DW_ATE_complex_float;
  if (is_complex) size /= 2;
  Class class =
      is_complex || encoding == DW_ATE_float || encoding == DW_ATE_decimal_float ? CLASS_VECTOR : CLASS_INTEGER;
  if (class == CLASS_VECTOR && size == 16 && !(name && strstr(name, "128"))) class = CLASS_X87;
  layout->is_unknown |= encoding >= DW_ATE_lo_user;
  add_scalar(layout, offset, size, class);
  if (is_complex) add_scalar(layout, offset + size, size, class);
}

// Whether a member function is the copy or the move constructor.
static bool is_copier(Dwarf_Die *method, Dwarf_Die *class) {
  const char *name = die_name(method);
  const char *class_name = die_name(class);
  size_t length = class_name ? strcspn(class_name, "<") : 0;
  if (!name || !class_name || strlen(name) != length || strncmp(name, class_name, length) != 0) return false;
  Dwarf_Die child;
  Dwarf_Die type;
  EACH_CHILD(&child, method) {
    if (dwarf_tag(&child) != DW_TAG_formal_parameter || die_flag(&child, DW_AT_artificial)) continue;
    int tag = type_of(&child, &type) ? dwarf_tag(&type) : 0;
    if ((tag != DW_TAG_reference_type && tag != DW_TAG_rvalue_reference_type) || !type_of(&type, &type)) return false;
    return type.addr == class->addr;
  }
  return false;
}

// GCC does not say how a class is passed. Implicit and defaulted methods are as trivial as those of the members.
static void check_methods(Layout *layout, Dwarf_Die *class) {
  size_t deleted = 0;
  size_t trivial = 0;
  Dwarf_Die child;
  EACH_CHILD(&child, class) {
    layout->by_reference |= die_number(&child, DW_AT_virtuality, DW_VIRTUALITY_none) != DW_VIRTUALITY_none;
    const char *name = dwarf_tag(&child) == DW_TAG_subprogram ? die_name(&child) : NULL;
    if (!name || (name[0] != '~' && !is_copier(&child, class))) continue;
    bool is_deleted = die_flag(&child, DW_AT_deleted);
    bool is_default = die_number(&child, DW_AT_defaulted, 0) == DW_DEFAULTED_in_class;
    layout->by_reference |= !is_deleted && !is_default && !die_flag(&child, DW_AT_artificial);
    if (name[0] != '~') *(is_deleted ? &deleted : &trivial) += 1;
  }
  layout->by_reference |= deleted && !trivial;
}

static void add_type_of(Layout *layout, Dwarf_Die *die, uint64_t offset, size_t depth);

static void add_members(Layout *layout, Dwarf_Die *type, uint64_t offset, size_t depth) {
  uint64_t passing = die_number(type, DW_AT_calling_convention, 0);
  if (!passing) check_methods(layout, type);
  layout->by_reference |= passing == DW_CC_pass_by_reference;
  Dwarf_Die child;
  EACH_CHILD(&child, type) {
    int tag = dwarf_tag(&child);
    if (layout->by_reference || layout->is_unknown) break;
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || dwarf_hasattr(&child, DW_AT_declaration)) continue;
    uint64_t at = offset + die_number(&child, DW_AT_data_member_location, 0);
    uint64_t bits = die_number(&child, DW_AT_bit_size, 0);
    uint64_t first_bit = die_number(&child, DW_AT_data_bit_offset, 0);
    if (bits) add_scalar(layout, at + first_bit / 8, 1, CLASS_INTEGER);
    if (bits) add_scalar(layout, at + (first_bit + bits - 1) / 8, 1, CLASS_INTEGER);
    if (!bits) add_type_of(layout, &child, at, depth + 1);
  }
  if (passing == DW_CC_pass_by_value && layout->by_reference) layout->is_unknown = true;
}

static void add_array(Layout *layout, Dwarf_Die *type, uint64_t offset, uint64_t size, size_t depth) {
  Dwarf_Die element;
  Dwarf_Word step;
  if (die_flag(type, DW_AT_GNU_vector)) {
    layout->is_unknown |= size > MAX_REGISTER_BYTES || size < 8;  // that depends on the compiler's options
    add_scalar(layout, offset, size, CLASS_VECTOR);
  } else if (type_of(type, &element) && dwarf_aggregate_size(&element, &step) == 0 && step) {
    for (uint64_t at = 0; at < size && at < MAX_REGISTER_BYTES; at += step)
      add_type_of(layout, type, offset + at, depth + 1);
  }
}

static uint64_t size_of(Dwarf_Die *type) {
  Dwarf_Die member;
  Dwarf_Word size;
  if (dwarf_tag(type) == DW_TAG_unspecified_type) return 8;  // nullptr_t
  if (dwarf_tag(type) == DW_TAG_ptr_to_member_type)
    return type_of(type, &member) && dwarf_tag(&member) == DW_TAG_subroutine_type ? 16 : 8;
  return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

static void add_type_of(Layout *layout, Dwarf_Die *die, uint64_t offset, size_t depth) {
  Dwarf_Die type;
  if (depth > MAX_DEPTH || ++layout->steps > MAX_STEPS || !type_of(die, &type) ||
      dwarf_hasattr(&type, DW_AT_declaration)) {
    layout->is_unknown = true;
    return;
  }
  uint64_t size = size_of(&type);
  if (!depth) layout->size = size;
  uint64_t alignment = die_number(&type, DW_AT_alignment, die_number(die, DW_AT_alignment, 0));
  if (alignment > layout->alignment) layout->alignment = alignment;
  int tag = dwarf_tag(&type);
  if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type) {
    add_members(layout, &type, offset, depth);
  } else if (tag == DW_TAG_array_type) {
    add_array(layout, &type, offset, size, depth);
  } else if (tag == DW_TAG_base_type) {
    add_base_type(layout, &type, offset, size);
  } else {
    add_scalar(layout, offset, size > 8 ? 8 : size, CLASS_INTEGER);
    if (size > 8) add_scalar(layout, offset + 8, 8, CLASS_INTEGER);
  }
}

static Layout layout_of(Dwarf_Die *die) {
  Layout layout = {.alignment = 8};
  add_type_of(&layout, die, 0, 0);
  if (layout.by_reference && !layout.is_unknown)
    return (Layout){{CLASS_INTEGER}, .size = 8, .alignment = 8, .by_reference = true};
  layout.in_memory |= layout.size > MAX_REGISTER_BYTES;
  layout.is_unknown |= layout.size > UINT32_MAX || layout.alignment > UINT16_MAX ||
                       (layout.alignment > 8 && layout.size % layout.alignment);  // packed
  return layout;
}

Convention convention_start(Dwarf_Die *function) {
  Dwarf_Die type;
  if (!type_of(function, &type) || dwarf_tag(&type) == DW_TAG_base_type) return (Convention){0};
  Layout layout = layout_of(function);
  bool is_mixed_x87 = layout.has_x87 && (layout.classes[0] != CLASS_X87 || layout.classes[1] != CLASS_X87);
  return (Convention){.registers = layout.by_reference || layout.in_memory,
                      .is_lost = layout.is_unknown || (is_mixed_x87 && !layout.in_memory)};
}

ValueLocation convention_next(Convention *convention, Dwarf_Die *parameter) {
  static const Register REGISTERS[] = {RDI, RSI, RDX, RCX, R8, R9};
  Layout layout = layout_of(parameter);
  convention->is_lost |= layout.is_unknown;
  if (convention->is_lost) return (ValueLocation){0};
  unsigned registers = (layout.classes[0] == CLASS_INTEGER) + (layout.classes[1] == CLASS_INTEGER);
  unsigned vectors = (layout.classes[0] == CLASS_VECTOR) + (layout.classes[1] == CLASS_VECTOR) +
                     (layout.classes[0] == CLASS_INTEGER && layout.classes[1] == CLASS_VECTOR_UPPER);
  if (layout.in_memory || layout.has_x87 || convention->registers + registers > COUNT_OF(REGISTERS) ||
      convention->vectors + vectors > VECTOR_REGISTERS) {
    // Compilers disagree on whether an __int128 may straddle the last register and the stack, and on its alignment.
    convention->is_lost = registers == 2 && layout.alignment == 16 && !layout.in_memory;
    uint64_t offset = ALIGN_UP(convention->stack_bytes, layout.alignment);
    convention->stack_bytes = offset + ALIGN_UP(layout.size, 8);
    return (ValueLocation){.place = PLACE_STACK, .at = 8 + offset};
  }
  ValueLocation location = {0};
  if (vectors) location = (ValueLocation){.place = PLACE_XMM, .at = convention->vectors};
  if (registers) location = (ValueLocation){.place = PLACE_REGISTER, .at = REGISTERS[convention->registers]};
  convention->registers += registers;
  convention->vectors += vectors;
  return location;
}
