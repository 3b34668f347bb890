// Reads DWARF types for people, and as kinds of value.
#include "binary/dwarf/types.h"

// Bounds the work on one type, whose links may form a cycle in a damaged file.
enum { MAX_STEPS = 64 };

static bool written_type_of(Dwarf_Die *die, Dwarf_Die *type) {
  Dwarf_Attribute attribute;
  if (!die_follow(die_attribute(die, DW_AT_type, &attribute), type)) return false;
  return !dwarf_attr(type, DW_AT_signature, &attribute) || die_follow(&attribute, type);
}

bool type_of(Dwarf_Die *die, Dwarf_Die *type) {
  *type = *die;
  for (size_t step = 0; step < MAX_STEPS && written_type_of(type, type); step++) {
    int tag = dwarf_tag(type);
    if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
        tag != DW_TAG_restrict_type && tag != DW_TAG_atomic_type)
      return true;
  }
  return false;
}

static const char *sign_of(int tag) {
  return tag == DW_TAG_pointer_type            ? "*"
         : tag == DW_TAG_reference_type        ? "&"
         : tag == DW_TAG_rvalue_reference_type ? "&&"
         : tag == DW_TAG_ptr_to_member_type    ? "::*"
                                               : NULL;
}

static const char *keyword_of(Dwarf_Die *type) {
  int tag = die_is_in_c(type) || !die_name(type) ? dwarf_tag(type) : 0;
  return tag == DW_TAG_structure_type     ? "struct "
         : tag == DW_TAG_union_type       ? "union "
         : tag == DW_TAG_enumeration_type ? "enum "
                                          : "";
}

static const char *spell(Binary *binary, Dwarf_Die *die, const char *declarator, size_t *steps);

static const char *spell_parameters(Binary *binary, Dwarf_Die *function, size_t *steps) {
  const char *list = "";
  Dwarf_Die child;
  EACH_CHILD(&child, function) {
    if (*steps >= MAX_STEPS) break;
    const char *type = dwarf_tag(&child) == DW_TAG_formal_parameter ? spell(binary, &child, "", steps) : "...";
    list = binary_join(binary, list, list[0] ? ", " : "", type);
    ++*steps;
  }
  return binary_join(binary, "(", list, ")");
}

// As C declares it: `declarator` is what has been built so far around the absent name.
static const char *spell(Binary *binary, Dwarf_Die *die, const char *declarator, size_t *steps) {
  Dwarf_Die type;
  const char *space = declarator[0] ? " " : "";
  if (++*steps > MAX_STEPS) return "...";
  if (!written_type_of(die, &type)) return binary_join(binary, "void", space, declarator);
  int tag = dwarf_tag(&type);
  const char *name = die_name(&type);
  if (!name && sign_of(tag)) return spell(binary, &type, binary_join(binary, sign_of(tag), declarator, ""), steps);
  if (tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type) return spell(binary, &type, declarator, steps);
  if (tag == DW_TAG_const_type || tag == DW_TAG_volatile_type) {
    const char *qualifier = tag == DW_TAG_const_type ? "const" : "volatile";
    Dwarf_Die qualified;
    if (written_type_of(&type, &qualified) && sign_of(dwarf_tag(&qualified)))
      return spell(binary, &type, binary_join(binary, qualifier, space, declarator), steps);
    return binary_join(binary, qualifier, " ", spell(binary, &type, declarator, steps));
  }
  if (tag == DW_TAG_array_type || tag == DW_TAG_subroutine_type) {
    if (declarator[0]) declarator = binary_join(binary, "(", declarator, ")");
    const char *suffix = tag == DW_TAG_array_type ? "[]" : spell_parameters(binary, &type, steps);
    return spell(binary, &type, binary_join(binary, declarator, suffix, ""), steps);
  }
  return binary_join(binary, binary_join(binary, keyword_of(&type), name ? name : "{...}", ""), space, declarator);
}

const char *type_spell(Binary *binary, Dwarf_Die *die) { return spell(binary, die, "", &(size_t){0}); }

static bool is_plain_char(Dwarf_Die *type) {
  const char *name = dwarf_tag(type) == DW_TAG_base_type && dwarf_bytesize(type) == 1 ? die_name(type) : NULL;
  return name && strcmp(name, "char") == 0;
}

static ValueKind kind_of_encoding(uint64_t encoding, int size) {
  if (size != 1 && size != 2 && size != 4 && size != 8) return VALUE_OTHER;
  if (encoding == DW_ATE_float) return size >= 4 ? VALUE_FLOAT : VALUE_OTHER;
  if (encoding == DW_ATE_boolean) return VALUE_BOOL;
  if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char) return VALUE_SIGNED;
  bool is_unsigned = encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char || encoding == DW_ATE_UTF;
  return is_unsigned ? VALUE_UNSIGNED : VALUE_OTHER;
}

static void describe_enum(Binary *binary, Dwarf_Die *type, Parameter *parameter) {
  Dwarf_Die base;
  int size = dwarf_bytesize(type);
  uint64_t encoding = die_number(type_of(type, &base) ? &base : type, DW_AT_encoding, DW_ATE_signed);
  parameter->location = (ValueLocation){.kind = kind_of_encoding(encoding, size), .size = (uint8_t)size};
  if (parameter->location.kind == VALUE_OTHER) return;
  VECTOR(Enumerator) enumerators = {0};
  Dwarf_Die child;
  EACH_CHILD(&child, type) {
    uint64_t value = die_number(&child, DW_AT_const_value, 0) & UINT64_MAX >> (64 - 8 * size);
    if (dwarf_tag(&child) == DW_TAG_enumerator && die_name(&child))
      VECTOR_PUSH(&enumerators, (Enumerator){die_name(&child), value});
  }
  parameter->enumerators = (const Enumerator *)BINARY_KEEP(binary, &enumerators).start;
  parameter->enumerator_count = enumerators.count;
  VECTOR_FREE(&enumerators);
}

void type_describe(Binary *binary, Dwarf_Die *die, Parameter *parameter) {
  Dwarf_Die type;
  Dwarf_Die pointee;
  int tag = type_of(die, &type) ? dwarf_tag(&type) : 0;
  if (tag == DW_TAG_enumeration_type) {
    describe_enum(binary, &type, parameter);
  } else if (tag == DW_TAG_base_type) {
    int size = dwarf_bytesize(&type);
    ValueKind kind = is_plain_char(&type) ? VALUE_CHAR : kind_of_encoding(die_number(&type, DW_AT_encoding, 0), size);
    parameter->location = (ValueLocation){.kind = kind, .size = (uint8_t)size};
  } else if (sign_of(tag) && tag != DW_TAG_ptr_to_member_type) {
    bool is_string = tag == DW_TAG_pointer_type && type_of(&type, &pointee) && is_plain_char(&pointee);
    parameter->location = (ValueLocation){.kind = is_string ? VALUE_STRING : VALUE_POINTER, .size = 8};
  }
}
