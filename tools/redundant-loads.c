// Redundant loads: those that gave what the last load of the same bytes did, whether or not stores came between.
#include <census/tool.h>
#include <string.h>

// A load is judged whole, unless it is a string instruction's range.
enum { WIDEST_LOAD = 64 };

typedef struct __attribute__((packed)) {
  CensusContext loader;
  uint8_t value;
} Cell;

static uint64_t tolerance_percent;
static CensusMetric redundant_bytes;
static CensusShadow *cells;
static CensusShadow *float_sizes;  // by an instruction's address: the size of its elements if they are floats, else 0

static void start(void) {
  if (tolerance_percent > 100) census_refuse("tolerance is a percentage, from 0 to 100");
  redundant_bytes =
      census_metric_define(&(CensusMetricInfo){sizeof(CensusMetricInfo), CENSUS_METRIC_FINDING, "redundant_bytes",
                                               "bytes", .role = "redundant load", .other_role = "last loaded by"});
  cells = census_shadow_new(sizeof(Cell));
  float_sizes = census_shadow_new(1);
  if (!tolerance_percent) census_choice_is_pure();
}

// SSE and AVX mnemonics end in ss, ps, sd or pd. So do conversions from other types, and some for integers.
static uint8_t float_size(const CensusInstruction *instruction) {
  const char *name = instruction->mnemonic + (instruction->mnemonic[0] == 'v');
  size_t length = strlen(name);
  if (length < 4 || name[0] == 'p' || strncmp(name, "cvt", 3) == 0 || instruction->traits & CENSUS_IS_REPEATED)
    return 0;
  if (name[length - 2] != 's' && name[length - 2] != 'p') return 0;
  return name[length - 1] == 's' ? sizeof(float) : name[length - 1] == 'd' ? sizeof(double) : 0;
}

// A return cannot help loading its address.
static uint32_t choose(const CensusInstruction *instruction) {
  if (tolerance_percent) *(uint8_t *)census_shadow_at(float_sizes, instruction->address) = float_size(instruction);
  return instruction->traits & CENSUS_IS_RETURN ? 0 : CENSUS_READ;
}

// Integers that are moved as floats look subnormal, and must be equal.
static bool is_near(const uint8_t *left, const uint8_t *right, size_t size) {
  union {
    float narrow;
    double wide;
  } a, b;
  memcpy(&a, left, size);
  memcpy(&b, right, size);
  if (memcmp(left, right, size) == 0) return true;
  if (!(size == sizeof(float) ? __builtin_isnormal(a.narrow) : __builtin_isnormal(a.wide))) return false;
  double old = size == sizeof(float) ? a.narrow : a.wide, now = size == sizeof(float) ? b.narrow : b.wide;
  return __builtin_fabs(now - old) <= __builtin_fabs(old) / 100 * (double)tolerance_percent;
}

static bool are_near(CensusContext context, const uint8_t *old, const uint8_t *now, size_t size) {
  size_t element = *(uint8_t *)census_shadow_at(float_sizes, census_address(context));
  if (!element || size % element) return false;
  for (size_t at = 0; at < size; at += element)
    if (!is_near(old + at, now + at, element)) return false;
  return true;
}

static void judge(CensusContext context, uint64_t address, const uint8_t *value, size_t size) {
  CensusContext loaders[WIDEST_LOAD];
  uint8_t old[WIDEST_LOAD];
  bool is_known = true, is_equal = true;
  for (size_t i = 0; i < size;) {
    Cell *cell = census_shadow_at(cells, address + i);
    for (size_t end = i + census_shadow_span(address + i, size - i); i < end; i++, cell++) {
      is_known &= (loaders[i] = cell->loader) != 0;
      is_equal &= (old[i] = cell->value) == value[i];
      *cell = (Cell){context, value[i]};
    }
  }
  if (!is_known || !(is_equal || (tolerance_percent && are_near(context, old, value, size)))) return;
  size_t first = 0;
  for (size_t end = 1; end <= size; end++) {
    if (end < size && loaders[end] == loaders[first]) continue;
    census_add_pair(redundant_bytes, context, loaders[first], end - first);
    first = end;
  }
}

static void take(const CensusBatch *batch) {
  if (batch->after_gap) census_shadow_reset(cells);
  uint64_t loaded = 0;
  for (size_t i = 0; i < batch->count; i++) {
    const CensusAccess *load = &batch->accesses[i];
    for (size_t at = 0, size; at < load->size; at += size) {
      size = load->size - at < WIDEST_LOAD ? load->size - at : WIDEST_LOAD;
      judge(load->context, load->address + at, load->value + at, size);
    }
    loaded += load->size;
  }
  census_add_whole(redundant_bytes, loaded);
}

static void unmapped(uint64_t address, uint64_t size) { census_shadow_clear(cells, address, size); }

static const CensusOption options[] = {
    {"tolerance", "floats that differ by at most this percentage are equal (default: 0)", .number = &tolerance_percent},
    {0},
};

const CensusTool census_tool = {CENSUS_TOOL("redundant-loads"),
                                .options = options,
                                .wants = CENSUS_READ | CENSUS_VALUES,
                                .start = start,
                                .choose = choose,
                                .accesses = take,
                                .unmapped = unmapped};
