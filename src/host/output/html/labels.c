// A module is told apart by the end of its path, and a process by its arguments.
#include "html/labels.h"

#include <string.h>

#include "base/text.h"
#include "compare/diff/identity.h"

enum { MAX_LABEL_WIDTH = 60, SHORT_BUILD_ID = 8 };

static void count(Map *counts, uint64_t key) { map_put(counts, key, map_get(counts, key) + 1); }

// The part of a path that has one more folder than `tail`; NULL after the whole.
static const char *longer_tail(const char *path, const char *tail) {
  if (tail == path) return NULL;
  const char *slash = memrchr(path, '/', (size_t)(tail - 1 - path));
  return slash ? slash + 1 : path;
}

static const char *module_label(const Profile *profile, const ProfileModule *module, const Map *tails, Arena *arena) {
  for (const char *tail = basename(module->path); (tail = longer_tail(module->path, tail));)
    if (map_get(tails, identity_key(1, tail)) == 1) return tail;
  return module->build_id ? arena_format(arena, "%s (build %.*s)", module->name, SHORT_BUILD_ID, module->build_id)
                          : arena_format(arena, "%s (%td)", module->name, module - profile->modules.items + 1);
}

static void label_modules(const Profile *profile, Labels *labels) {
  Map counts = {0};
  VECTOR_EACH(module, &profile->modules) {
    count(&counts, identity_key(0, module->name));
    for (const char *tail = basename(module->path); (tail = longer_tail(module->path, tail));)
      count(&counts, identity_key(1, tail));
  }
  VECTOR_EACH(module, &profile->modules) {
    if (map_get(&counts, identity_key(0, module->name)) > 1)
      map_put(&labels->of_modules, (uintptr_t)module->name,
              (uintptr_t)module_label(profile, module, &counts, &labels->arena));
  }
  map_free(&counts);
}

// Each word but the first starts at the space before it.
static size_t word_length(const char *word) { return 1 + strcspn(word + 1, " "); }
static uint64_t word_key(const ProfileProcess *process, const char *word) {
  return identity_key(hash_bytes(word, word_length(word)), process->name);
}

// A long command loses the words that all its namesakes have.
static const char *process_label(const ProfileProcess *process, size_t number, const Map *counts, Arena *arena) {
  uint64_t namesakes = map_get(counts, identity_key(0, process->name));
  bool is_long = strlen(process->command) > MAX_LABEL_WIDTH, is_in_gap = false;
  Text words = {0}, text = {0};
  for (const char *word = process->command; *word; word += word_length(word)) {
    bool is_first = word == process->command;
    bool is_dropped = (is_long || is_first) && map_get(counts, word_key(process, word)) == namesakes;
    if (!is_dropped) text_add_bytes(&words, word, word_length(word));
    if (is_dropped && !is_in_gap) text_add(&words, is_first ? process->name : " " ELLIPSIS);
    is_in_gap = is_dropped && !is_first;
  }
  text_add_escaped(&text, text_string(&words));
  text_cut(&text, MAX_LABEL_WIDTH, CUT_MIDDLE);
  const char *label = arena_format(arena, "%s (process %zu)", text_string(&text), number);
  VECTOR_FREE(&words);
  VECTOR_FREE(&text);
  return label;
}

static void label_processes(const Profile *profile, Labels *labels) {
  Map counts = {0};
  Map latest = {0};  // by word: the last process that had it
  VECTOR_EACH(process, &profile->processes) {
    count(&counts, identity_key(0, process->name));
    for (const char *word = process->command; *word; word += word_length(word)) {
      uint64_t key = word_key(process, word);
      if (map_get_pointer(&latest, key) != process) count(&counts, key);
      map_put(&latest, key, (uintptr_t)process);
    }
  }
  map_free(&latest);
  for (size_t i = 0; i < profile->processes.count; i++) {
    const ProfileProcess *process = &profile->processes.items[i];
    if (map_get(&counts, identity_key(0, process->name)) > 1)
      map_put(&labels->of_processes, (uintptr_t)process->name,
              (uintptr_t)process_label(process, i + 1, &counts, &labels->arena));
  }
  map_free(&counts);
}

Labels labels_make(const Profile *profile) {
  Labels labels = {0};
  label_modules(profile, &labels);
  label_processes(profile, &labels);
  return labels;
}

void labels_free(Labels *labels) {
  map_free(&labels->of_modules);
  map_free(&labels->of_processes);
  arena_free(&labels->arena);
}
