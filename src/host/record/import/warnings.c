// Groups warnings.
#include "import/warnings.h"

#include <ctype.h>
#include <string.h>

#include "profile/gaps.h"

enum { MAX_SUBJECTS = 5, MAX_SINGLE_WARNINGS = 20 };

static uint64_t hash_without_numbers(const char *text) {
  char kept[sizeof(Error)];
  size_t size = 0;
  for (; *text && size < sizeof kept; text++)
    if (!isdigit((unsigned char)*text)) kept[size++] = *text;
  return hash_bytes(kept, size);
}

static WarningGroup *join_group(Warnings *warnings, uint64_t key, const char *text) {
  if (!map_get(&warnings->group_numbers, key)) {
    VECTOR_PUSH(&warnings->groups, (WarningGroup){.text = memory_format("%s", text)});
    map_put(&warnings->group_numbers, key, warnings->groups.count);
  }
  WarningGroup *group = &warnings->groups.items[map_get(&warnings->group_numbers, key) - 1];
  group->count++;
  return group;
}

void warnings_add(Warnings *warnings, const char *text) {
  uint64_t key = hash_without_numbers(text);
  if (warnings->groups.count < MAX_SINGLE_WARNINGS || map_get(&warnings->group_numbers, key))
    join_group(warnings, key, text);
  else
    warnings->left_out++;
}

void warnings_list(Warnings *warnings, const char *subject, const char *singular, const char *plural) {
  WarningGroup *group = join_group(warnings, hash_string(plural), singular);
  group->plural = plural;
  if (group->count > MAX_SUBJECTS) return;
  char *earlier = group->subjects;
  group->subjects = memory_format("%s%s%s", earlier ? earlier : "", earlier ? ", " : "", subject);
  free(earlier);
}

void warnings_add_gap(Warnings *warnings, uint32_t process, Aspect aspect, const char *text) {
  warnings_add(warnings, text);
  VECTOR_PUSH(&warnings->gaps, (ProfileGap){process, aspect, arena_string(&warnings->arena, text)});
}

void warnings_list_gap(Warnings *warnings, uint32_t process, Aspect aspect, const char *subject, const char *singular,
                       const char *plural) {
  warnings_list(warnings, subject, singular, plural);
  char *text = memory_format("%s %s", subject, singular);
  VECTOR_PUSH(&warnings->gaps, (ProfileGap){process, aspect, arena_string(&warnings->arena, text)});
  free(text);
}

static char *word_group(const WarningGroup *group) {
  if (!group->subjects && group->count == 1) return memory_format("%s", group->text);
  if (!group->subjects) return memory_format("%s (and %zu more like this)", group->text, group->count - 1);
  if (group->count <= MAX_SUBJECTS)
    return memory_format("%s %s", group->subjects, group->count == 1 ? group->text : group->plural);
  return memory_format("%s and %zu more %s", group->subjects, group->count - MAX_SUBJECTS, group->plural);
}

static void export_and_free(char *text, Profile *profile) {
  VECTOR_PUSH(&profile->warnings, arena_string(&profile->arena, text));
  free(text);
}

void warnings_export(const Warnings *warnings, const Map *process_numbers, Profile *profile) {
  VECTOR_EACH(group, &warnings->groups) export_and_free(word_group(group), profile);
  if (warnings->left_out) export_and_free(memory_format("%zu more warnings are left out", warnings->left_out), profile);
  VECTOR_EACH(gap, &warnings->gaps) {
    profile_add_gap(profile, (uint32_t)map_get(process_numbers, gap->process) - 1, gap->aspect, "%s", gap->text);
    profile->run.complete &= gap->aspect == ASPECT_ALLOCATIONS;  // an allocator that is not known costs no counts
  }
  profile_add_heap_gaps(profile);
}

void warnings_free(Warnings *warnings) {
  VECTOR_EACH(group, &warnings->groups) {
    free(group->text);
    free(group->subjects);
  }
  VECTOR_FREE(&warnings->groups);
  map_free(&warnings->group_numbers);
  VECTOR_FREE(&warnings->gaps);
  arena_free(&warnings->arena);
}
