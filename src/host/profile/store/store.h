// Profiles by git commit. Each is a folder of its own, COMMIT/TIME-PID/, which holds `profile.data` and `name`.
//
// A folder is filled elsewhere and renamed into place, and never changes afterwards. So there is no lock or index, and
// two stores are joined by copying one into the other.
#pragma once

#include "profile/profile.h"

typedef struct {
  const char *commit;
  const char *name;  // of the benchmark: profiles with one name are compared along the history
  const char *path;  // of the profile
  uint64_t added_ns;
} StoreEntry;

typedef struct {
  const char *folder;
  VECTOR(StoreEntry) entries;  // the newest first
  Arena arena;
} Store;

// Without a folder, it is CENSUS_STORE, or else `census` in the git directory. It need not exist yet. Close the store
// either way.
bool store_open(Store *store, const char *folder, Error *err);
// Fills in the entries.
bool store_read_entries(Store *store, Error *err);
void store_close(Store *store);

// Copies a profile into the store, under store_usual_name if `name` is NULL. Returns the profile as it was stored,
// which the caller frees; or NULL, with err set.
Profile *store_add(Store *store, const char *commit, const char *name, const char *path, Error *err);

// The command, with the program's base name, and the params. The caller frees the result.
char *store_usual_name(const Profile *profile);
