// Numbers the frames as parts come to need them, and describes them at the end.
#include "html/frames.h"

#include <string.h>

#include "compare/diff/path_changes.h"
#include "profile/twins.h"

uint32_t page_frame(HtmlPage *page, FrameId frame) {
  if (!map_get(&page->frame_numbers, frame)) {
    VECTOR_PUSH(&page->frames, frame);
    map_put(&page->frame_numbers, frame, page->frames.count);
  }
  return (uint32_t)map_get(&page->frame_numbers, frame) - 1;
}

FrameId page_frame_of_label(const HtmlPage *page, const Comparison *comparison, uint32_t label) {
  const Comparison *own = page->options->comparison;
  const CostPairs *pairs = &comparison->pairs[LEVEL_FUNCTION];
  size_t first = frame_id_limit(page->profile);
  if (label >= pairs->count) return (FrameId)(first + own->pairs[LEVEL_FUNCTION].count + label - pairs->count);
  const CostPair *pair = &pairs->items[label];
  return (FrameId)first + own->pair_of[pair->of[SIDE_NEW] != NULL][LEVEL_FUNCTION][pair_item(pair)->index];
}

Map subjects_of_profile(const Profile *profile) {
  Map subjects = {0};
  for (FrameId id = 0; id < frame_id_limit(profile); id++)
    map_put(&subjects, (uintptr_t)frame_names(profile, id)->name, id + 1);
  return subjects;
}

// For each source function, its costliest part plus one; or 0. The caller frees the result.
static uint32_t *find_main_parts(const RunCosts *costs) {
  const ProfileFunction *functions = costs->profile->functions.items;
  uint32_t *parts = memory_zeroed(costs->items[LEVEL_FUNCTION].count, sizeof *parts);
  for (uint32_t i = 0; i < costs->profile->functions.count; i++) {
    uint32_t *part = &parts[costs->item_of[LEVEL_FUNCTION][i]];
    if (!*part || functions[i].instructions > functions[*part - 1].instructions) *part = i + 1;
  }
  return parts;
}

Map subjects_of_costs(const RunCosts *costs) {
  Map subjects = {0};
  uint32_t *parts = find_main_parts(costs);
  VECTOR_EACH(item, &costs->items[LEVEL_FUNCTION]) {
    if (parts[item->index]) map_put(&subjects, (uintptr_t)item->name, parts[item->index]);
  }
  free(parts);
  return subjects;
}

Map subjects_of_pairs(const HtmlPage *page, const Comparison *comparison) {
  Map subjects = {0};
  const CostPairs *pairs = &comparison->pairs[LEVEL_FUNCTION];
  for (uint32_t i = 0; i < pairs->count; i++)
    map_put(&subjects, (uintptr_t)pair_item(&pairs->items[i])->name, page_frame_of_label(page, comparison, i) + 1);
  return subjects;
}

typedef struct {
  HtmlPage *page;
  uint32_t *inlined_files;  // by inlined function: its source file, plus one
  uint32_t *holders;        // by inlined function: the costliest that holds a copy, plus one
  uint32_t *main_parts;     // of the comparison's new run
  json_t *frames, *symbols;
} Describer;

static json_t *add_frame(const Describer *describer, const ProfileNames *names, const char *aliases) {
  json_t *frame = json_pack("{s:o}", "name", value_text(names->name)), *symbols = json_array();
  if (strcmp(names->name, names->full_name) != 0) value_set(frame, "full_name", value_text(names->full_name));
  bool is_mangled = names->symbol && strcmp(names->name, names->symbol) != 0;
  if (is_mangled || aliases) value_push(symbols, value_text(names->symbol));
  if (aliases) value_push(symbols, value_text(aliases));
  value_push(describer->frames, frame);
  value_push(describer->symbols, symbols);
  return frame;
}

static void set_place(const HtmlPage *page, json_t *frame, const char *module, const char *file, uint32_t line) {
  const char *label = label_of(&page->labels.of_modules, module);
  if (module) value_set(frame, "module", value_text(label));
  if (label != module) value_set(frame, "module_name", value_text(module));
  if (file) value_set(frame, "file", value_text(file));
  if (line) value_set(frame, "line", value_count(line));
}

static void describe_frame(const Describer *describer, FrameId id) {
  HtmlPage *page = describer->page;
  const Profile *profile = page->profile;
  const ProfileFunction *function = frame_function(profile, id);
  json_t *frame = add_frame(describer, frame_names(profile, id), function ? function->aliases : NULL);
  if (frame_is_inlined(profile, id)) {
    uint32_t holder = describer->holders[id - profile->functions.count];
    value_set(frame, "inlined", json_true());
    if (holder) value_set(frame, "now", value_count(page_frame(page, holder - 1)));
    set_place(page, frame, NULL,
              profile_file_path(profile, describer->inlined_files[id - profile->functions.count] - 1), 0);
  }
  if (!function) return;
  set_place(page, frame, profile->modules.items[function->module].name, profile_file_path(profile, function->file),
            function->line);
  const char *twins = twins_other_names(profile, id, &page->labels.arena);
  if (twins) value_set(frame, "shared_with", value_text(twins));
  if (function_is_twin(profile, id))
    value_set(frame, "code_of", value_count(page_frame(page, twins_holder(profile, id))));
  value_set(frame, "address", value_count(function->address));
  if (function->parent != PROFILE_NONE) value_set(frame, "part_of", value_count(page_frame(page, function->parent)));
}

static void describe_pair(const Describer *describer, uint32_t label) {
  const Comparison *comparison = describer->page->options->comparison;
  const char *name = path_change_name(comparison, label);
  const CostPair *pair =
      label < comparison->pairs[LEVEL_FUNCTION].count ? &comparison->pairs[LEVEL_FUNCTION].items[label] : NULL;
  const CostItem *item = pair ? pair_item(pair) : &(CostItem){.full_name = name};
  json_t *frame = add_frame(describer, &(ProfileNames){name, item->unnamed_size ? name : item->full_name, item->symbol},
                            item->aliases);
  uint32_t part = pair && pair->of[SIDE_NEW] ? describer->main_parts[item->index] : 0;
  value_set(frame, "now", part ? value_count(page_frame(describer->page, part - 1)) : json_null());
  if (!pair) return;
  const CostPair *module = &comparison->pairs[LEVEL_MODULE].items[comparison_module_of(comparison, pair)];
  set_place(describer->page, frame, NULL, item->file, item->line);
  value_set(frame, "module", value_text(pair_item(module)->name));
}

// The caller frees the result.
static uint32_t *find_holders(const Profile *profile) {
  const ProfileFunction *functions = profile->functions.items;
  uint32_t *holders = memory_zeroed(profile->inline_names.count, sizeof *holders);
  for (uint32_t i = 0; i < profile->functions.count; i++)
    for (uint32_t line = 0; functions[i].instructions && line < functions[i].line_count; line++)
      INLINED_CALLS_OUTWARDS(call, profile, profile->lines.items[functions[i].first_line + line].inlined) {
        uint32_t *holder = &holders[profile->inlines.items[call].callee];
        if (!*holder || functions[i].instructions > functions[*holder - 1].instructions) *holder = i + 1;
      }
  return holders;
}

void parts_add_frames(HtmlPage *page) {
  const Profile *profile = page->profile;
  const Comparison *comparison = page->options->comparison;
  Describer describer = {page,
                         memory_zeroed(profile->inline_names.count, sizeof(uint32_t)),
                         find_holders(profile),
                         comparison ? find_main_parts(comparison->runs[SIDE_NEW]) : NULL,
                         json_array(),
                         json_array()};
  uint32_t *files = inlined_call_files(profile), first_label = (uint32_t)frame_id_limit(profile);
  for (size_t i = profile->inlines.count; i--;)
    describer.inlined_files[profile->inlines.items[i].callee] = files[i] + 1;
  for (size_t i = 0; i < page->frames.count; i++) {
    FrameId id = page->frames.items[i];
    if (comparison && id >= first_label)
      describe_pair(&describer, id - first_label);
    else
      describe_frame(&describer, id);
  }
  page_add_part(page, describer.frames, "frames");
  page_add_part(page, describer.symbols, "symbols");
  free(files);
  free(describer.inlined_files);
  free(describer.holders);
  free(describer.main_parts);
}
