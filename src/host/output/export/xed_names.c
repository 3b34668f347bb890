// Zydis's tables are made from XED's, so most names differ only in their case.
#include "export/xed_names.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static void append(ClassName *name, const char *format, ...) {
  size_t length = strlen(name->text);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(name->text + length, sizeof name->text - length, format, arguments);
  va_end(arguments);
}

static ClassName upper_name(const InstructionClass *class, ClassNaming naming) {
  ClassName name = class_name(class, naming);
  for (char *c = name.text; *c; c++) *c = (char)(*c == ' ' ? '_' : toupper((unsigned char)*c));
  return name;
}

ClassName xed_extension(const InstructionClass *class) { return upper_name(class, NAME_EXTENSION); }

static ClassName opcode_name(const InstructionClass *class) {
  ClassName name = upper_name(class, NAME_OPCODE), form = class_name(class, NAME_FORM);
  if (strcmp(name.text, "CALL") == 0 || strcmp(name.text, "RET") == 0) append(&name, "_NEAR");
  if ((strcmp(name.text, "MOVSD") == 0 || strcmp(name.text, "CMPSD") == 0) && strstr(form.text, "xmm"))
    append(&name, "_XMM");
  if (strncmp(form.text, "lock ", strlen("lock ")) == 0 && strcmp(name.text, "XCHG") != 0) append(&name, "_LOCK");
  return name;
}

static const char *width_suffix(unsigned bits) {
  static const struct {
    unsigned bits;
    const char *suffix;
  } widths[] = {{8, "b"}, {16, "w"}, {32, "d"}, {64, "q"}, {128, "dq"}, {256, "qq"}};
  for (size_t i = 0; i < COUNT_OF(widths); i++)
    if (widths[i].bits == bits) return widths[i].suffix;
  return "";
}

static bool is_evex_arithmetic(const InstructionClass *class) {
  return class->flops && strcmp(class_name(class, NAME_EXTENSION).text, "avx512evex") == 0;
}

// Arithmetic on floats names its elements' type, except in AVX. All else names a width.
static const char *operand_suffix(const InstructionClass *class, unsigned bits, bool is_first) {
  static const char *const sse[][2] = {[PRECISION_SINGLE] = {"ps", "ss"}, [PRECISION_DOUBLE] = {"pd", "sd"}};
  static const char *const evex[] = {[PRECISION_HALF] = "f16", [PRECISION_SINGLE] = "f32", [PRECISION_DOUBLE] = "f64"};
  if (!class->flops || class->precision == PRECISION_EXTENDED) return width_suffix(bits);
  if (is_evex_arithmetic(class)) return evex[class->precision];
  if (strncmp(class_name(class, NAME_EXTENSION).text, "sse", 3) == 0) return sse[class->precision][class->lanes == 1];
  return width_suffix(class->lanes == 1 && !is_first ? 8u << class->precision : bits);
}

// `operand` is as in census's own forms: a kind, and perhaps a number of bits.
static void append_operand(ClassName *name, const InstructionClass *class, const char *operand, bool is_first) {
  static const struct {
    const char *ours, *theirs;
    unsigned bits;
    bool is_data;  // may hold floats
  } kinds[] = {{"r", "GPR", 0, false},    {"m", "MEM", 0, true},     {"bcst", "MEM", 0, true},
               {"vm", "MEM", 0, true},    {"imm", "IMM", 0, false},  {"rel", "RELBR", 0, false},
               {"xmm", "XMM", 128, true}, {"ymm", "YMM", 256, true}, {"zmm", "ZMM", 0, true},
               {"mm", "MMX", 64, false},  {"st", "X87", 0, false},   {"k", "MASK", 0, false}};
  size_t length = strcspn(operand, "0123456789{,");
  for (size_t i = 0; i < COUNT_OF(kinds); i++) {
    if (strlen(kinds[i].ours) != length || strncmp(kinds[i].ours, operand, length) != 0) continue;
    unsigned bits = kinds[i].bits ? kinds[i].bits : (unsigned)strtoul(operand + length, NULL, 10);
    bool has_mask = operand[length] == '{' || (is_first && is_evex_arithmetic(class));
    append(name, "_%s%s%s", kinds[i].theirs,
           kinds[i].is_data ? operand_suffix(class, bits, is_first) : width_suffix(bits), has_mask ? "_MASKmskw" : "");
  }
}

static ClassName form_name(const InstructionClass *class) {
  ClassName name = opcode_name(class), form = class_name(class, NAME_FORM), opcode = class_name(class, NAME_OPCODE);
  const char *first = strchr(strstr(form.text, opcode.text) + strlen(opcode.text), ' ');
  for (const char *blank = first; blank; blank = strchr(blank + 1, ' '))
    append_operand(&name, class, blank + 1, blank == first);
  if (is_evex_arithmetic(class)) append(&name, "_AVX512");
  return name;
}

static ClassName *add_row(XedRows *rows) { return &rows->names[rows->count++]; }

static void add_memory_rows(XedRows *rows, const char *direction, unsigned size) {
  if (!size) return;
  append(add_row(rows), "*mem-%s", direction);
  append(add_row(rows), "*mem-%s-%u", direction, size);
}

static void add_starred_rows(XedRows *rows, const InstructionClass *class) {
  static const struct {
    const char *name;
    ClassTrait trait;
  } traits[] = {{"stack-read", CLASS_STACK_READ}, {"stack-write", CLASS_STACK_WRITE},
                {"iprel-read", CLASS_IPREL_READ}, {"iprel-write", CLASS_IPREL_WRITE},
                {"mem-atomic", CLASS_ATOMIC},     {"scalar-simd", CLASS_SCALAR_SIMD}};
  _Static_assert(1 + 4 + COUNT_OF(traits) + 5 <= MAX_XED_ROWS, "a class may have them all");
  add_memory_rows(rows, "read", class->read_size);
  add_memory_rows(rows, "write", class->write_size);
  for (size_t i = 0; i < COUNT_OF(traits); i++)
    if (class->traits & traits[i].trait) append(add_row(rows), "*%s", traits[i].name);
  append(add_row(rows), "*isa-ext-%s", xed_extension(class).text);
  append(add_row(rows), "*isa-set-%s", upper_name(class, NAME_ISA_SET).text);
  append(add_row(rows), "*category-%s", upper_name(class, NAME_CATEGORY).text);
  append(add_row(rows), "*ilen-%u", class->length);
  if (class->flops)
    append(add_row(rows), "*elements_fp_%s_%u%s", precision_name(class->precision), class->lanes,
           class->traits & CLASS_MASKED ? "_masked" : "");
}

XedRows xed_rows(const InstructionClass *class, MixKey by) {
  XedRows rows = {0};
  ClassName *name = add_row(&rows);
  if (by == MIX_BY_LENGTH)
    append(name, "ILEN-%u", class->length);
  else if (by == MIX_BY_CATEGORY)
    *name = upper_name(class, NAME_CATEGORY);
  else
    *name = by == MIX_BY_FORM ? form_name(class) : opcode_name(class);
  add_starred_rows(&rows, class);
  return rows;
}
