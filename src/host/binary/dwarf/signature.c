// Locates parameters from two sources. The calling convention holds unless the compiler was free to change it; the
// DWARF locations that are valid at the entry are used when it was, or when they contradict the convention.
#include <stdio.h>

#include "binary/dwarf/convention.h"
#include "binary/dwarf/signature.h"
#include "binary/dwarf/unit.h"
#include "x86/decode.h"

enum { MAX_PARAMETERS = 256, MAX_ORIGINS = 8, DWARF_XMM0 = 17 };

typedef struct {
  Dwarf_Die declared;
  Dwarf_Die located;  // the entry in the function's own code; its address is NULL without one
  ValueLocation by_convention;
  ValueLocation by_dwarf;
} Slot;

typedef VECTOR(Slot) Slots;

typedef struct {
  Binary *binary;
  const Function *function;
  Dwarf_Die die;
  Slots slots;
  bool is_variadic;
  bool is_gcc;
  bool marks_passed_constants;  // else a constant may be what the first statement assigns
  bool is_optimised;
  bool is_clone;
  bool has_c_convention;
  bool promotes_floats;  // it is an old-style C definition
} Subprogram;

static Dwarf_Die origin_of(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  Dwarf_Die origin;
  for (size_t i = 0; i < MAX_ORIGINS && die_follow(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &origin); i++)
    die = origin;
  return die;
}

static void add_slot(Slots *slots, Dwarf_Die *die) {
  if (dwarf_tag(die) != DW_TAG_formal_parameter || slots->count >= MAX_PARAMETERS) return;
  Dwarf_Die declared = origin_of(*die);
  bool is_result = die_flag(&declared, DW_AT_variable_parameter) && die_is_in_go(die);
  if (!is_result) VECTOR_PUSH(slots, (Slot){.declared = declared, .located = *die});
}

static Slots list_parameters(Dwarf_Die *function, bool *is_variadic) {
  Slots slots = {0};
  Dwarf_Die child;
  Dwarf_Die packed;
  EACH_CHILD(&child, function) {
    add_slot(&slots, &child);
    *is_variadic |= dwarf_tag(&child) == DW_TAG_unspecified_parameters;
    if (dwarf_tag(&child) != DW_TAG_GNU_formal_parameter_pack) continue;
    EACH_CHILD(&packed, &child) add_slot(&slots, &packed);
  }
  return slots;
}

// The abstract function has all the parameters in order; a clone's own entries may be fewer, and in any order.
static void find_parameters(Subprogram *subprogram) {
  Dwarf_Die origin = origin_of(subprogram->die);
  Slots own = list_parameters(&subprogram->die, &subprogram->is_variadic);
  Slots all = list_parameters(&origin, &subprogram->is_variadic);
  size_t matched = 0;
  size_t kept = 0;
  VECTOR_EACH(slot, &all) {
    slot->located.addr = NULL;
    VECTOR_EACH(candidate, &own) {
      if (candidate->declared.addr == slot->declared.addr && !slot->located.addr) slot->located = candidate->located;
    }
    matched += slot->located.addr != NULL;
    // Each variant of a constructor takes only some of the hidden parameters that follow `this`.
    if (slot->located.addr || !kept || !die_flag(&slot->declared, DW_AT_artificial)) all.items[kept++] = *slot;
  }
  all.count = kept;
  subprogram->slots = matched == own.count ? all : own;
  free(matched == own.count ? own.items : all.items);
}

static bool has_clone_suffix(const char *symbol) {
  const char *suffix = strchr(symbol, '.');
  if (suffix && strncmp(suffix, ".lto_priv.", strlen(".lto_priv.")) == 0)
    suffix = strchr(strchr(suffix + 1, '.') + 1, '.');
  return suffix;
}

// Clang leaves some unused parameters out of the debug data, which only a mangled name reveals.
static bool lacks_parameters(Subprogram *subprogram) {
  const char *name = binary_function_names(subprogram->binary, subprogram->function)->full_name;
  const char *at = strrchr(name, ')');
  if (!at || at == name || at[-1] == '(') return false;
  size_t mangled = 1;
  for (size_t depth = 1; depth && --at > name;) {
    depth += (*at == ')' || *at == '>') - (*at == '(' || *at == '<');
    mangled += depth == 1 && *at == ',';
  }
  size_t described = subprogram->is_variadic;
  VECTOR_EACH(slot, &subprogram->slots) described += !die_flag(&slot->declared, DW_AT_artificial);
  return described < mangled;
}

static void read_compiler(Subprogram *subprogram) {
  Dwarf_Die *die = &subprogram->die;
  Dwarf_Die unit;
  Dwarf_Attribute attribute;
  if (!dwarf_diecu(die, &unit, NULL, NULL)) return;
  const char *producer = dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute));
  if (!producer) return;
  const char *level = NULL;
  for (const char *at = producer; (at = strstr(at, " -O")); at++) level = at + strlen(" -O");
  subprogram->marks_passed_constants = strncmp(producer, "GNU C", 5) == 0;
  subprogram->is_gcc = subprogram->marks_passed_constants || strncmp(producer, "GNU GIMPLE", 10) == 0;
  subprogram->is_optimised = strncmp(producer, "GNU ", 4) == 0
                                 ? level && level[0] != '0'
                                 : die_flag(die, DW_AT_call_all_calls) || die_flag(die, DW_AT_GNU_all_call_sites);
  subprogram->is_clone = subprogram->function->kind != FUNCTION_SYMBOL ||
                         has_clone_suffix(binary_function_names(subprogram->binary, subprogram->function)->symbol);
  // GCC renames a function whose parameters it changes. Clang does not, but changes only local ones.
  bool is_clang = strstr(producer, "clang version") && !strstr(producer, "rustc") && !lacks_parameters(subprogram);
  bool is_local = subprogram->function->linkage == LINKAGE_LOCAL;
  subprogram->has_c_convention = (subprogram->is_gcc || (is_clang && !(subprogram->is_optimised && is_local))) &&
                                 !subprogram->is_clone &&
                                 die_number(die, DW_AT_calling_convention, DW_CC_normal) == DW_CC_normal;
  subprogram->promotes_floats = die_is_in_c(die) && !die_flag(die, DW_AT_prototyped);
}

static bool frame_base_is_call_frame(Dwarf_Die *function) {
  Dwarf_Attribute attribute;
  Dwarf_Op *operations;
  size_t count;
  return dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &operations, &count) == 0 &&
         count == 1 && operations->atom == DW_OP_call_frame_cfa;
}

// Only those that can pass an argument. Go has more of them than System V. It also uses r10 and r11, but the
// translator has those parked when it reads arguments.
static ValueLocation register_numbered(Subprogram *subprogram, uint64_t number) {
  static const Register REGISTERS[] = {RAX, RDX, RCX, RBX, RSI, RDI, NO_REGISTER, NO_REGISTER, R8, R9};
  bool is_go = die_is_in_go(&subprogram->die);
  if (number - DWARF_XMM0 < (is_go ? 15 : 8)) return (ValueLocation){.place = PLACE_XMM, .at = number - DWARF_XMM0};
  Register found = number < COUNT_OF(REGISTERS) ? REGISTERS[number] : NO_REGISTER;
  if (found == NO_REGISTER || (!is_go && (found == RAX || found == RBX))) return (ValueLocation){0};
  return (ValueLocation){.place = PLACE_REGISTER, .at = found};
}

static ValueLocation interpret(Subprogram *subprogram, const Dwarf_Op *operations, size_t count, bool is_listed) {
  unsigned atom = count ? operations->atom : DW_OP_nop;
  if (count == 1 && atom == DW_OP_fbreg && (int64_t)operations->number >= 0 &&
      frame_base_is_call_frame(&subprogram->die))
    return (ValueLocation){.place = PLACE_STACK, .at = 8 + operations->number};
  if (!is_listed && !subprogram->is_optimised) return (ValueLocation){0};  // it holds only after the prologue
  if (count == 1 && atom >= DW_OP_reg0 && atom <= DW_OP_reg31) return register_numbered(subprogram, atom - DW_OP_reg0);
  if (count == 1 && atom == DW_OP_regx) return register_numbered(subprogram, operations->number);
  if (count != 2 || operations[1].atom != DW_OP_stack_value) return (ValueLocation){0};
  if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
    return (ValueLocation){.place = PLACE_CONSTANT, .at = atom - DW_OP_lit0};
  if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
    return (ValueLocation){.place = PLACE_CONSTANT, .at = operations->number};
  return (ValueLocation){0};
}

// Several statements may share the entry's address. GCC numbers them as views, and the first is 0.
static bool starts_at_first_view(Dwarf_Die *parameter) {
  Dwarf_Attribute attribute;
  Dwarf_Half version;
  if (!dwarf_attr(parameter, DW_AT_GNU_locviews, &attribute)) return true;
  if (attribute.form != DW_FORM_sec_offset ||
      dwarf_cu_info(parameter->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL) != 0)
    return false;
  Bytes lists = debug_file_of(parameter->cu)->sections.of[version >= 5 ? SECTION_LOCLISTS : SECTION_LOC];
  Reader views = {.rest = bytes_from(lists, die_offset_in(&attribute))};
  return read_uleb128(&views) == 0 && !views.failed;
}

static ValueLocation constant_of(Dwarf_Attribute *attribute) {
  ValueLocation location = {.place = PLACE_CONSTANT};
  Dwarf_Block block;
  if (dwarf_formudata(attribute, &location.at) == 0) return location;
  if (dwarf_formblock(attribute, &block) != 0 || block.length > sizeof location.at) return (ValueLocation){0};
  memcpy(&location.at, block.data, block.length);
  return location;
}

static ValueLocation locate_by_dwarf(Subprogram *subprogram, Dwarf_Die *parameter) {
  Dwarf_Attribute attribute;
  if (!parameter->addr) return (ValueLocation){0};
  if (dwarf_attr(parameter, DW_AT_const_value, &attribute)) return constant_of(&attribute);
  Dwarf_Addr base;
  Range range;
  Dwarf_Op *operations;
  size_t count;
  if (!dwarf_attr(parameter, DW_AT_location, &attribute) ||
      dwarf_getlocations(&attribute, 0, &base, &range.start, &range.end, &operations, &count) <= 0)
    return (ValueLocation){0};
  bool is_listed = range.end != UINT64_MAX;
  // libdw does not know a split unit's base address, which some entries count from.
  ElfAddress entry = subprogram->function->address;
  bool starts_at_entry = range.start == entry || range.start + debug_file_of(parameter->cu)->base == entry;
  if (is_listed && (!starts_at_entry || !starts_at_first_view(parameter))) return (ValueLocation){0};
  return interpret(subprogram, operations, count, is_listed);
}

static bool same_place(ValueLocation a, ValueLocation b) { return a.place == b.place && a.at == b.at; }

// Returns whether the convention holds.
static bool locate_both_ways(Subprogram *subprogram, const Parameter *parameters) {
  Convention convention = convention_start(&subprogram->die);
  bool holds = subprogram->has_c_convention;
  VECTOR_EACH(slot, &subprogram->slots) {
    slot->by_convention = convention_next(&convention, &slot->declared);
    if (parameters[slot - subprogram->slots.items].location.kind == VALUE_OTHER) continue;
    slot->by_dwarf = locate_by_dwarf(subprogram, &slot->located);
    if (slot->by_dwarf.place != PLACE_UNKNOWN && slot->by_dwarf.place != PLACE_CONSTANT &&
        slot->by_convention.place != PLACE_UNKNOWN && !same_place(slot->by_dwarf, slot->by_convention))
      holds = false;
  }
  return holds;
}

static ValueLocation choose_place(const Subprogram *subprogram, Slot *slot, bool convention_holds) {
  // Clang's callers may leave out the value of a parameter that is not used.
  bool is_passed = subprogram->is_gcc || !subprogram->is_optimised ||
                   (slot->located.addr && dwarf_hasattr(&slot->located, DW_AT_location));
  if (convention_holds && is_passed && slot->by_convention.place != PLACE_UNKNOWN) return slot->by_convention;
  // Under another convention, a place on the stack may be where the prologue is yet to save a register.
  if (slot->by_dwarf.place == PLACE_STACK && !convention_holds && !subprogram->is_clone) return (ValueLocation){0};
  if (slot->by_dwarf.place == PLACE_CONSTANT)
    return subprogram->marks_passed_constants ? slot->by_dwarf : (ValueLocation){0};
  VECTOR_EACH(other, &subprogram->slots) {
    if (other != slot && same_place(other->by_dwarf, slot->by_dwarf)) return (ValueLocation){0};
  }
  return slot->by_dwarf;
}

static void locate(Subprogram *subprogram, Parameter *parameters) {
  bool convention_holds = locate_both_ways(subprogram, parameters);
  for (size_t i = 0; i < subprogram->slots.count; i++) {
    ValueLocation *location = &parameters[i].location;
    bool is_promoted = subprogram->promotes_floats && location->kind == VALUE_FLOAT && location->size == 4;
    if (location->kind == VALUE_OTHER || is_promoted) continue;
    ValueLocation chosen = choose_place(subprogram, &subprogram->slots.items[i], convention_holds);
    location->place = chosen.place;
    location->at = chosen.at;
  }
}

static Parameter describe(Binary *binary, Dwarf_Die *die, size_t index) {
  char unnamed[32];
  (void)snprintf(unnamed, sizeof unnamed, "arg%zu", index + 1);
  const char *name = die_name(die);
  Parameter parameter = {.name = name && name[0] ? name : arena_string(&binary->arena, unnamed),
                         .type = type_spell(binary, die),
                         .is_artificial = die_flag(die, DW_AT_artificial)};
  type_describe(binary, die, &parameter);
  return parameter;
}

const Signature *binary_signature(Binary *binary, const Function *function) {
  Subprogram subprogram = {.binary = binary, .function = function};
  if (!unit_find_subprogram(binary, function->address, &subprogram.die)) return NULL;
  Dwarf_Die type;
  if (type_of(&subprogram.die, &type) && dwarf_tag(&type) == DW_TAG_unspecified_type && !die_name(&type))
    return NULL;  // what the assembler says of its functions
  debug_info_load_locations(binary->debug_info);
  find_parameters(&subprogram);
  read_compiler(&subprogram);
  size_t count = subprogram.slots.count;
  Parameter *parameters = arena_allocate(&binary->arena, count * sizeof *parameters);
  const char *list = "";
  for (size_t i = 0; i < count; i++) {
    parameters[i] = describe(binary, &subprogram.slots.items[i].declared, i);
    if (!parameters[i].is_artificial) list = binary_join(binary, list, list[0] ? ", " : "", parameters[i].type);
  }
  if (subprogram.is_variadic) list = binary_join(binary, list, list[0] ? ", " : "", "...");
  locate(&subprogram, parameters);
  VECTOR_FREE(&subprogram.slots);
  Signature signature = {type_spell(binary, &subprogram.die), binary_join(binary, "(", list, ")"), parameters, count};
  return arena_copy(&binary->arena, &signature, sizeof signature);
}
