// Finds and chooses ranks.
#include "query/ranks.h"

#include <ctype.h>
#include <string.h>

#include "base/map.h"

uint32_t *ranks_of_processes(const Profile *profile) {
  Map ids = {0};
  for (size_t i = 0; i < profile->ranks.count; i++) map_put(&ids, profile->ranks.items[i].number, i + 1);
  uint32_t *ranks = memory_zeroed(profile->processes.count, sizeof *ranks);
  for (size_t i = 0; i < profile->processes.count; i++) {
    uint64_t id = map_get(&ids, profile->processes.items[i].rank);
    ranks[i] = (uint32_t)(id ? id - 1 : profile->ranks.count);
  }
  map_free(&ids);
  return ranks;
}

static bool read_number(const char **text, uint64_t *number) {
  *text += strspn(*text, " ");
  if (!isdigit((unsigned char)**text)) return false;
  char *end;
  *number = strtoull(*text, &end, 10);
  *text = end + strspn(end, " ");
  return true;
}

static bool read_range(const char **text, uint64_t *first, uint64_t *last) {
  if (!read_number(text, first)) return false;
  *last = *first;
  if (**text != '-') return true;
  ++*text;
  return read_number(text, last) && *last >= *first;
}

bool ranks_choose(const Profile *profile, const char *list, bool *chosen, Table *table, Error *err) {
  if (!profile->ranks.count) return error_set(err, "--rank: " RANKS_NONE);
  const ProfileRank *ranks = profile->ranks.items;
  for (const char *next = list;; next++) {
    const char *start = next;
    uint64_t first, last;
    if (!read_range(&next, &first, &last) || (*next && *next != ','))
      return error_set(err, "--rank takes numbers and rising ranges, as in 0,4-7, not '%s'", list);
    bool any = false;
    for (size_t i = 0; i < profile->ranks.count; i++)
      if (ranks[i].number >= first && ranks[i].number <= last) any = chosen[i] = true;
    if (!any)
      table_note(table, "--rank %.*s matches no rank in this profile, whose lowest is %u and highest %u",
                 (int)(next - start), start, ranks[0].number, ranks[profile->ranks.count - 1].number);
    if (!*next) return true;
  }
}
