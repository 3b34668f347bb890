// The usual machine, and the texts that change it.
#include "base/machine.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/map.h"
#include "base/suggest.h"
#include "base/text_file.h"

#define CACHE_WORD "--cache="
#define WEIGHT_WORD "--weight="

// Raise it when events are counted or weighed in another way. Other sizes or weights change the id by themselves.
enum { MODEL_REVISION = 1 };

enum { PAGE_BITS = 12, MIN_LINE_BITS = 5, MAX_LINE_BITS = 8 };

// Low enough that the cycles of a run of hours fit 64 bits.
enum { MAX_EVENT_CYCLES = 10000000, MAX_INSTRUCTION_CYCLES = 10000 };

static const struct {
  const char *name;
  uint32_t max_lines;
  bool is_optional;
} CACHES[CACHE_KINDS] = {
    {"L1I", MACHINE_MAX_FIRST_LINES, false},   {"L1D", MACHINE_MAX_FIRST_LINES, false},
    {"L2", MACHINE_MAX_PRIVATE_LINES, true},   {"LL", 1 << 24, false},
    {"TLB", MACHINE_MAX_PRIVATE_LINES, false},
};

static const struct {
  const char *words[2];  // for 0 and for 1
  size_t member;
} SWITCHES[] = {
    {{"prefetch=off", "prefetch=on"}, offsetof(Geometry, prefetches)},
    {{"branches=off", "branches=on"}, offsetof(Geometry, predicts)},
    {{"modify=read", "modify=write"}, offsetof(Geometry, modify_writes)},
};

static uint32_t *switch_of(const Geometry *geometry, size_t index) {
  return (uint32_t *)((const char *)geometry + SWITCHES[index].member);
}

static const struct {
  const char *name;
  double cycles;
} WEIGHTS[WEIGHT_KINDS] = {
    [EVENT_L1I_MISS] = {"l1i_miss", 4},
    [EVENT_L1D_MISS] = {"l1d_miss", 1},
    [EVENT_L1D_WRITE_MISS] = {"l1d_write_miss", 1},
    [EVENT_L1D_STREAMED] = {"l1d_streamed", 1},
    [EVENT_L2_MISS] = {"l2_miss", 64},
    [EVENT_L2_OVERLAPPED] = {"l2_overlapped", 2},
    [EVENT_L2_STREAMED] = {"l2_streamed", 1},
    [EVENT_LL_MISS] = {"ll_miss", 548},
    [EVENT_LL_OVERLAPPED] = {"ll_overlapped", 58},
    [EVENT_LL_STREAMED] = {"ll_streamed", 7},
    [EVENT_LL_WRITE_MISS] = {"ll_write_miss", 58},
    [EVENT_LL_FETCH_MISS] = {"ll_fetch_miss", 548},
    [EVENT_TLB_MISS] = {"tlb_miss", 38},
    [EVENT_BRANCH_MISS] = {"branch_miss", 27},
    [EVENT_TARGET_MISS] = {"target_miss", 27},
    [EVENT_RETURN_MISS] = {"return_miss", 27},
    [EVENT_PAGE_FAULT] = {"page_fault", 6000},
    [EVENT_SYSCALL] = {"syscall", 1400},
    [EVENT_SLOW_SYSCALL] = {"slow_syscall", 4000},
    [EVENT_SPAWN] = {"spawn", 250000},
    [EVENT_COPIED_LINE] = {"copied_line", 8},
    [WEIGHT_L2_LATENCY] = {"l2_latency", 9},
    [WEIGHT_LL_LATENCY] = {"ll_latency", 40},
    [WEIGHT_MEMORY_LATENCY] = {"memory_latency", 380},
    [WEIGHT_WALK_LATENCY] = {"walk_latency", 90},
    [WEIGHT_INSTRUCTION] = {"instruction", 0.17},
    [WEIGHT_LOAD] = {"load", 0.06},
    [WEIGHT_STORE] = {"store", 0.11},
    [WEIGHT_TAKEN_BRANCH] = {"taken_branch", 0.2},
    [WEIGHT_BLOCK_LATENCY] = {"block_latency", 0.02},
    [WEIGHT_LOOP_LATENCY] = {"loop_latency", 1},
    [WEIGHT_LOCKED] = {"locked", 8},
    [WEIGHT_REP] = {"rep", 50},
    [WEIGHT_REP_LINE] = {"rep_line", 1},
};

static bool is_power_of_two(uint64_t number) { return number && !(number & (number - 1)); }

static bool make_shape(CacheKind kind, uint64_t bytes, uint64_t ways, uint64_t line, CacheShape *shape, Error *err) {
  if (kind != CACHE_TLB && (!is_power_of_two(line) || line < 1 << MIN_LINE_BITS || line > 1 << MAX_LINE_BITS))
    return error_set(err, "a line must have 32, 64, 128 or 256 bytes");
  if (!ways || ways > MACHINE_MAX_WAYS) return error_set(err, "there must be 1 to %d ways", MACHINE_MAX_WAYS);
  if (bytes / line > CACHES[kind].max_lines)
    return error_set(err, "%s can have at most %u %s", CACHES[kind].name, CACHES[kind].max_lines,
                     kind == CACHE_TLB ? "entries" : "lines");
  uint64_t sets = bytes / line / ways;
  if (sets * ways * line != bytes || !is_power_of_two(sets) || sets < 2)
    return error_set(err, "the number of sets, which is %s, must be a power of two from 2 on",
                     kind == CACHE_TLB ? "ENTRIES / WAYS" : "SIZE / WAYS / LINE");
  *shape = (CacheShape){(uint32_t)sets, (uint32_t)ways, (uint32_t)__builtin_ctzll(line)};
  return true;
}

bool geometry_is_sound(const Geometry *geometry) {
  for (CacheKind kind = 0; kind < CACHE_KINDS; kind++) {
    CacheShape shape = geometry->caches[kind];
    if (!shape.ways && CACHES[kind].is_optional) continue;
    if (shape.line_bits > PAGE_BITS || (kind == CACHE_TLB && shape.line_bits != PAGE_BITS) ||
        !make_shape(kind, (uint64_t)shape.sets * shape.ways << shape.line_bits, shape.ways, 1U << shape.line_bits,
                    &shape, &(Error){0}))
      return false;
  }
  return true;
}

// Reads a number such as 64, 32K or 8MiB, and the comma after it.
static bool read_size(const char **text, uint64_t *size) {
  static const char UNITS[] = "KMG";
  char *end;
  *text += strspn(*text, " ");
  if (!isdigit((unsigned char)**text) || (*size = strtoull(*text, &end, 10)) > UINT32_MAX) return false;
  const char *unit = *end ? strchr(UNITS, toupper((unsigned char)*end)) : NULL;
  if (unit) {
    *size <<= 10 * (unit - UNITS + 1);
    end += strncasecmp(end + 1, "iB", 2) == 0 ? 3 : toupper((unsigned char)end[1]) == 'B' ? 2 : 1;
  }
  *text = end + (*end == ',' && end[1]);
  return !*end || *end == ',' || *end == ' ';
}

static bool set_cache(CacheKind kind, const char *text, CacheShape *shape, Error *err) {
  if (CACHES[kind].is_optional && strcasecmp(text, "off") == 0) {
    *shape = (CacheShape){0};
    return true;
  }
  bool is_tlb = kind == CACHE_TLB;
  uint64_t size, ways, line = 1 << PAGE_BITS;
  if (!read_size(&text, &size) || !read_size(&text, &ways) || (!is_tlb && !read_size(&text, &line)) || *text)
    return error_set(err, "write %s=%s", CACHES[kind].name,
                     is_tlb ? "ENTRIES,WAYS, as in 2048,8" : "SIZE,WAYS,LINE, as in 32K,8,64");
  return make_shape(kind, is_tlb ? (size > UINT32_MAX ? UINT32_MAX : size) * line : size, ways, line, shape, err);
}

bool geometry_set(Geometry *geometry, const char *text, Error *err) {
  size_t length = strcspn(text, "=");
  for (CacheKind kind = 0; text[length] && kind < CACHE_KINDS; kind++)
    if (length == strlen(CACHES[kind].name) && strncasecmp(text, CACHES[kind].name, length) == 0)
      return set_cache(kind, text + length + 1, &geometry->caches[kind], err) || error_prefix(err, "--cache %s", text);
  for (size_t i = 0; i < 2 * COUNT_OF(SWITCHES); i++) {
    if (strcasecmp(text, SWITCHES[i / 2].words[i % 2]) != 0) continue;
    *switch_of(geometry, i / 2) = i % 2;
    return true;
  }
  return error_set(err,
                   "--cache cannot be '%s'; it takes L1I, L1D, L2 or LL=SIZE,WAYS,LINE, TLB=ENTRIES,WAYS, L2=off, "
                   "prefetch=off, branches=off or modify=write",
                   text);
}

void geometry_spell(const Geometry *geometry, Words *words, Arena *arena) {
  for (CacheKind kind = 0; kind < CACHE_KINDS; kind++) {
    CacheShape shape = geometry->caches[kind];
    uint64_t lines = (uint64_t)shape.sets * shape.ways;
    if (memcmp(&shape, &USUAL_GEOMETRY.caches[kind], sizeof shape) == 0) continue;
    const char *value = !lines              ? "off"
                        : kind == CACHE_TLB ? arena_format(arena, "%" PRIu64 ",%u", lines, shape.ways)
                                            : arena_format(arena, "%" PRIu64 ",%u,%u", lines << shape.line_bits,
                                                           shape.ways, 1U << shape.line_bits);
    VECTOR_PUSH(words, arena_format(arena, CACHE_WORD "%s=%s", CACHES[kind].name, value));
  }
  for (size_t i = 0; i < COUNT_OF(SWITCHES); i++)
    if (*switch_of(geometry, i) != *switch_of(&USUAL_GEOMETRY, i))
      VECTOR_PUSH(words, arena_format(arena, CACHE_WORD "%s", SWITCHES[i].words[*switch_of(geometry, i) != 0]));
}

static uint64_t centicycles(double cycles) { return (uint64_t)(cycles * CENTICYCLES + 0.5); }

Weights weights_usual(void) {
  Weights weights;
  for (Weight weight = 0; weight < WEIGHT_KINDS; weight++) weights.of[weight] = centicycles(WEIGHTS[weight].cycles);
  return weights;
}

uint32_t machine_model_id(void) {
  Weights weights = weights_usual();
  const uint64_t parts[] = {MODEL_REVISION, hash_bytes(&weights, sizeof weights),
                            hash_bytes(&USUAL_GEOMETRY, sizeof USUAL_GEOMETRY)};
  return (uint32_t)hash_bytes(parts, sizeof parts) | 1;
}

// The text is NAME=CYCLES, or has spaces between the two.
static bool set_weight(Weights *weights, const char *text, Error *err) {
  char name[32] = "", *end;
  size_t length = strcspn(text, "= \t");
  memcpy(name, text, length < sizeof name ? length : sizeof name - 1);
  const char *value = text + length + strspn(text + length, "= \t");
  Suggestions near = {.wanted = name};
  for (Weight weight = 0; weight < WEIGHT_KINDS; weight++) {
    suggest_offer(&near, WEIGHTS[weight].name);
    if (strcasecmp(name, WEIGHTS[weight].name) != 0) continue;
    double cycles = strtod(value, &end);
    bool is_whole = weight < WEIGHT_INSTRUCTION;
    int most = is_whole ? MAX_EVENT_CYCLES : MAX_INSTRUCTION_CYCLES;
    if (end == value || *end || !(cycles >= 0 && cycles <= most))
      return error_set(err, "%s needs a number of cycles from 0 to %d, not '%s'", name, most, value);
    if ((double)centicycles(cycles) / CENTICYCLES != cycles || (is_whole && centicycles(cycles) % CENTICYCLES))
      return error_set(err, "%s needs %s, not '%s'", name,
                       is_whole ? "a whole number of cycles" : "a number with at most two decimals", value);
    weights->of[weight] = centicycles(cycles);
    return true;
  }
  error_set(err, "there is no weight '%s'", name);
  if (suggest_append(&near, "", err)) return false;
  for (Weight weight = 0; weight < WEIGHT_KINDS; weight++)
    error_append(err, "%s %s", weight ? "," : "; choose", WEIGHTS[weight].name);
  return false;
}

bool weights_read_file(Weights *weights, const char *path, Error *err) {
  Text contents = {0};
  bool done = text_file_read(path, &contents, err);
  char *rest = contents.items, *line;
  for (size_t number = 1; done && (line = text_file_next_line(&rest)); number++) {
    line = text_trim(strsep(&line, "#"));
    done = !*line || set_weight(weights, line, err) || error_prefix(err, "%s:%zu", path, number);
  }
  VECTOR_FREE(&contents);
  return done;
}

void weights_spell(const Weights *weights, Words *words, Arena *arena) {
  for (Weight weight = 0; weight < WEIGHT_KINDS; weight++)
    if (weights->of[weight] != centicycles(WEIGHTS[weight].cycles))
      VECTOR_PUSH(words, arena_format(arena, WEIGHT_WORD "%s=%.10g", WEIGHTS[weight].name,
                                      (double)weights->of[weight] / CENTICYCLES));
}

bool word_is_weight(const char *word) { return strncmp(word, WEIGHT_WORD, strlen(WEIGHT_WORD)) == 0; }
bool word_is_of_machine(const char *word) {
  return word_is_weight(word) || strncmp(word, CACHE_WORD, strlen(CACHE_WORD)) == 0;
}

Weights weights_read_words(const char *const *words, size_t count) {
  Weights weights = weights_usual();
  for (size_t i = 0; i < count; i++)
    if (word_is_weight(words[i])) set_weight(&weights, words[i] + strlen(WEIGHT_WORD), &(Error){0});
  return weights;
}
