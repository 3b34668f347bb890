// Finds the functions or source files that a name on the command line stands for.
#include <string.h>

#include "base/pattern.h"
#include "base/suggest.h"
#include "query/inlined/copies.h"
#include "query/listing.h"
#include "query/paths/frames.h"
#include "views/annotate.h"

typedef enum { MATCH_NONE, MATCH_PART_OF_PATH, MATCH_PART_OF_NAME, MATCH_END_OF_PATH, MATCH_PATH, MATCH_NAME } Match;

static bool is_same_file(const char *real_path, const char *path, const SourceMap *map) {
  char *mapped = source_map_apply(map, path);
  char *real = strcmp(basename(mapped), basename(real_path)) == 0 ? realpath(mapped, NULL) : NULL;
  bool same = real && strcmp(real, real_path) == 0;
  free(real);
  free(mapped);
  return same;
}

// `real_path` is where the name leads from the current folder, or NULL.
static Match match_file(const Pattern *pattern, const char *real_path, const char *path, const SourceMap *map) {
  const char *name = pattern_text(pattern);
  if (strcmp(name, path) == 0 || (real_path && is_same_file(real_path, path, map))) return MATCH_PATH;
  size_t length = strlen(name), whole = strlen(path);
  if (length < whole && path[whole - length - 1] == '/' && strcmp(path + whole - length, name) == 0)
    return MATCH_END_OF_PATH;
  return pattern_match(pattern, path) ? MATCH_PART_OF_PATH : MATCH_NONE;
}

static bool has_code_from(const Profile *profile, const ProfileFunction *function, const bool *files) {
  for (uint32_t i = 0; i < function->line_count; i++) {
    const ProfileLine *line = &profile->lines.items[function->first_line + i];
    if (line->file != PROFILE_NONE && files[line->file]) return true;
    for (uint32_t call = line->inlined; call != PROFILE_NONE; call = profile->inlines.items[call].caller) {
      uint32_t file = profile->inlines.items[call].file;
      if (file != PROFILE_NONE && files[file]) return true;
    }
  }
  return false;
}

static bool explain_no_match(const Profile *profile, const char *name, Error *err) {
  Suggestions near = {.wanted = name};
  VECTOR_EACH(function, &profile->functions) suggest_offer(&near, function->names.name);
  VECTOR_EACH(names, &profile->inline_names) suggest_offer(&near, names->name);
  VECTOR_EACH(file, &profile->files) suggest_offer(&near, basename(file->path));
  error_set(err, "'%s' matches no function or source file in this profile", name);
  if (suggest_append(&near, "", err)) return false;
  bool has_lines = false;
  VECTOR_EACH(function, &profile->functions) {
    has_lines |= function->line_count && profile->modules.items[function->module].is_program;
  }
  return error_append(err, has_lines ? "; `census report` lists the functions"
                                     : "; the program has no line data, so build it with -g or use `census symbolize`");
}

static void choose(const Profile *profile, const uint8_t *functions, const uint8_t *files, Match best,
                   CodeChoice *choice) {
  if (best != MATCH_NAME && best != MATCH_PART_OF_NAME) {
    choice->files = memory_zeroed(profile->files.count, sizeof(bool));
    for (size_t i = 0; i < profile->files.count; i++) choice->files[i] = files[i] == best;
  }
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    const ProfileFunction *function = &profile->functions.items[i];
    if (choice->files ? has_code_from(profile, function, choice->files) : functions[i] == best)
      choice->functions[listing_is_part(profile, i) ? function->parent : i] = true;
  }
}

static void choose_inlined(const Profile *profile, const uint8_t *inlined, Match best, CodeChoice *choice) {
  choice->holders =
      memcpy(memory_zeroed(profile->functions.count, sizeof(bool)), choice->functions, profile->functions.count);
  if (!best || !memchr(inlined, (int)best, profile->inline_names.count)) return;
  choice->inlined = memory_zeroed(profile->inline_names.count, sizeof(bool));
  for (size_t i = 0; i < profile->inline_names.count; i++) choice->inlined[i] = inlined[i] == best;
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    const ProfileFunction *function = &profile->functions.items[i];
    bool *is_holder = &choice->holders[listing_is_part(profile, i) ? function->parent : i];
    for (uint32_t j = 0; !*is_holder && j < function->line_count; j++)
      INLINED_CALLS_OUTWARDS(call, profile, profile->lines.items[function->first_line + j].inlined)
    *is_holder |= choice->inlined[profile->inlines.items[call].callee];
  }
}

// Of the functions, and then of the inlined ones. Returns the best.
static Match match_functions(const Profile *profile, const Pattern *pattern, uint8_t *matches) {
  bool *named = memory_zeroed(frame_id_limit(profile), sizeof *named),
       is_named = frames_find_named(profile, pattern, named);
  Match best = MATCH_NONE;
  for (FrameId i = 0; i < profile->functions.count + profile->inline_names.count; i++) {
    const ProfileNames *names = frame_names(profile, i);
    const char *texts[] = {names->name, names->full_name, names->symbol};
    matches[i] = named[i]                                                          ? MATCH_NAME
                 : !is_named && pattern_match_any(pattern, texts, COUNT_OF(texts)) ? MATCH_PART_OF_NAME
                                                                                   : MATCH_NONE;
    if (matches[i] > best) best = matches[i];
  }
  free(named);
  return best;
}

bool code_choice_find(const Profile *profile, const char *name, const SourceMap *map, CodeChoice *choice, Error *err) {
  *choice = (CodeChoice){.functions = memory_zeroed(profile->functions.count, sizeof(bool))};
  if (!*name) return error_set(err, "name a function or a source file");
  Pattern *pattern = source_map_check(map, err) ? pattern_compile(name, err) : NULL;
  if (!pattern) return false;
  uint8_t *functions = memory_zeroed(frame_id_limit(profile), 1), *files = memory_zeroed(profile->files.count, 1);
  char *real_path = realpath(name, NULL);
  Match best = match_functions(profile, pattern, functions);
  for (size_t i = 0; best != MATCH_NAME && i < profile->files.count; i++) {
    files[i] = match_file(pattern, real_path, profile->files.items[i].path, map);
    if (files[i] > best) best = files[i];
  }
  if (best) choose(profile, functions, files, best, choice);
  choose_inlined(profile, functions + profile->functions.count, best, choice);
  free(real_path);
  free(functions);
  free(files);
  pattern_free(pattern);
  return best || explain_no_match(profile, name, err);
}

void code_choice_free(CodeChoice *choice) {
  free(choice->functions);
  free(choice->files);
  free(choice->inlined);
  free(choice->holders);
}
