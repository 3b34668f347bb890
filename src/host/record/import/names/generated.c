// Reads perf maps, and links each space to the one whose names it inherits.
#include "import/names/generated.h"

#include <stdio.h>

static void read_perf_map(const Spaces *spaces, Space *space, uint32_t pid, Warnings *warnings) {
  char path[32];
  (void)snprintf(path, sizeof path, "/tmp/perf-%u.map", pid);
  if (pid && !perf_map_read(&space->names, path, raw_reader_birth_time(spaces->reader)))
    warnings_list(warnings, path, "belongs to another user, so no names are taken from it",
                  "belong to other users, so no names are taken from them");
}

static bool is_generated_by_log(const Spaces *spaces, const Space *space) {
  return spaces_of_log(spaces, space->log, space->version) == (uint32_t)(space - spaces->all.items);
}

void generated_read_names(Spaces *spaces, Scripts *scripts, PidFinder *find_pid, void *context, Warnings *warnings) {
  VECTOR_EACH(space, &spaces->all) {
    if (!is_generated_by_log(spaces, space)) continue;
    if (!space->version && !space->names.entries.count)
      read_perf_map(spaces, space, find_pid(context, space->log), warnings);
    if (raw_reader_header(spaces->reader)->plan.script_frames) {
      VECTOR_EACH(entry, &space->names.entries) scripts_place(scripts, entry);
    }
    perf_map_close(&space->names);
    space->parent = spaces_of_ancestor(spaces, space->log, space->version);
  }
  VECTOR_EACH(space, &spaces->all) {
    while (is_generated_by_log(spaces, space) && space->parent != PROFILE_NONE &&
           !spaces->all.items[space->parent].names.entries.count)
      space->parent = spaces->all.items[space->parent].parent;
  }
}
