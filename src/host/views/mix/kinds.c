// Names the rows of each mix.
#include "views/mix/kinds.h"

#include <stdio.h>
#include <string.h>

#include "base/map.h"

typedef struct {
  Kinds kinds;
  Map by_name;  // a hash to an index plus one
  Arena *arena;
  const InstructionClass *class;
  Membership *membership;
} Sorter;

static uint32_t intern(Sorter *sorter, Kind kind) {
  uint64_t key = hash_string(kind.name);
  for (uint64_t number; (number = map_get(&sorter->by_name, key)); key++)
    if (strcmp(sorter->kinds.all.items[number - 1].name, kind.name) == 0) return (uint32_t)number - 1;
  kind.name = arena_string(sorter->arena, kind.name);
  VECTOR_PUSH(&sorter->kinds.all, kind);
  map_put(&sorter->by_name, key, sorter->kinds.all.count);
  return (uint32_t)sorter->kinds.all.count - 1;
}

static void join(Sorter *sorter, const char *name, bool reads, bool writes) {
  sorter->membership->kinds[sorter->membership->count++] = intern(sorter, (Kind){name, sorter->class, reads, writes});
}

static void join_numbered(Sorter *sorter, const char *prefix, unsigned number, bool reads, bool writes) {
  char name[32];
  snprintf(name, sizeof name, "%s%u", prefix, number);
  join(sorter, name, reads, writes);
}

static void join_memory_kinds(Sorter *sorter) {
  static const struct {
    const char *name;
    ClassTrait trait;
    bool reads, writes;
  } kinds[] = {
      {"stack-read", CLASS_STACK_READ, true, false}, {"stack-write", CLASS_STACK_WRITE, false, true},
      {"iprel-read", CLASS_IPREL_READ, true, false}, {"iprel-write", CLASS_IPREL_WRITE, false, true},
      {"mem-atomic", CLASS_ATOMIC, true, true},
  };
  _Static_assert(COUNT_OF(kinds) + 2 <= MAX_KINDS_OF_CLASS, "a class may have them all");
  const InstructionClass *class = sorter->class;
  if (class->read_size) join_numbered(sorter, "mem-read-", class->read_size, true, false);
  if (class->write_size) join_numbered(sorter, "mem-write-", class->write_size, false, true);
  for (size_t i = 0; i < COUNT_OF(kinds); i++)
    if (class->traits & kinds[i].trait) join(sorter, kinds[i].name, kinds[i].reads, kinds[i].writes);
}

static void join_flop_kind(Sorter *sorter) {
  const InstructionClass *class = sorter->class;
  char name[48] = "other";
  if (class->flops)
    snprintf(name, sizeof name, "%s-%u%s%s", precision_name(class->precision), class->lanes,
             class->traits & CLASS_FMA ? "-fma" : "", class->traits & CLASS_MASKED ? "-masked" : "");
  join(sorter, name, true, true);
}

static void join_kinds(Sorter *sorter, MixKey key) {
  static const ClassNaming namings[] = {[MIX_BY_OPCODE] = NAME_OPCODE,
                                        [MIX_BY_CATEGORY] = NAME_CATEGORY,
                                        [MIX_BY_EXTENSION] = NAME_EXTENSION,
                                        [MIX_BY_ISA_SET] = NAME_ISA_SET,
                                        [MIX_BY_FORM] = NAME_FORM};
  if (key == MIX_BY_MEMORY) {
    join_memory_kinds(sorter);
  } else if (key == MIX_BY_FLOPS) {
    join_flop_kind(sorter);
  } else if (key == MIX_BY_LENGTH) {
    join_numbered(sorter, "", sorter->class->length, false, false);
  } else {
    ClassName name = class_name(sorter->class, namings[key]);
    join(sorter, name.text, false, false);
  }
}

Kinds kinds_make(const ClassifiedCode *classified, MixKey key, Arena *arena) {
  Sorter sorter = {.kinds.of_classes = memory_zeroed(classified->classes.count, sizeof(Membership)), .arena = arena};
  VECTOR_RESERVE(&sorter.kinds.all, classified->classes.count);
  for (size_t i = 0; i < classified->classes.count; i++) {
    sorter.class = &classified->classes.items[i];
    sorter.membership = &sorter.kinds.of_classes[i];
    join_kinds(&sorter, key);
  }
  map_free(&sorter.by_name);
  return sorter.kinds;
}

void kinds_free(Kinds *kinds) {
  VECTOR_FREE(&kinds->all);
  free(kinds->of_classes);
}
