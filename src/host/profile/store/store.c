// Adds and lists the folders of a store.
#include "profile/store/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/text_file.h"
#include "profile/store/git.h"

#define DRAFTS "drafts"
#define PROFILE_FILE "profile.data"
#define NAME_FILE "name"

enum { ABANDONED_SECONDS = 24 * 3600, COPY_BYTES = 1 << 30, LEAST_COMMIT_DIGITS = 40, NS_PER_SECOND = 1000000000 };

static const char *join(Store *store, const char *folder, const char *name) {
  char *path = arena_allocate(&store->arena, strlen(folder) + strlen(name) + 2);
  stpcpy(stpcpy(stpcpy(path, folder), "/"), name);
  return path;
}

bool store_open(Store *store, const char *folder, Error *err) {
  *store = (Store){.folder = folder ? folder : getenv("CENSUS_STORE")};
  if (store->folder && *store->folder) return true;
  char *git = git_common_folder(err);
  if (!git) return error_prefix(err, "the store needs a git repository");
  store->folder = join(store, git, "census");
  free(git);
  return true;
}

void store_close(Store *store) {
  VECTOR_FREE(&store->entries);
  arena_free(&store->arena);
}

typedef bool Visit(Store *store, const char *folder, const char *name, Error *err);

// A folder that is not there is empty.
static bool visit_folder(Store *store, const char *folder, Visit *visit, Error *err) {
  DIR *stream = opendir(folder);
  if (!stream) return errno == ENOENT || error_set(err, "cannot read the store's %s: %s", folder, strerror(errno));
  bool done = true;
  for (const struct dirent *entry; done && (entry = readdir(stream));)
    if (entry->d_name[0] != '.') done = visit(store, folder, entry->d_name, err);
  closedir(stream);
  return done;
}

static bool is_entry_name(const char *name) {
  size_t digits = strspn(name, "0123456789");
  return digits && name[digits] == '-';
}

static bool read_entry(Store *store, const char *commit_folder, const char *name, Error *err) {
  (void)err;
  if (!is_entry_name(name)) return true;
  const char *folder = join(store, commit_folder, name);
  Text text = {0};
  char *rest = text_file_read(join(store, folder, NAME_FILE), &text, &(Error){0}) ? text.items : NULL;
  const char *benchmark = rest ? text_file_next_line(&rest) : NULL;
  VECTOR_PUSH(&store->entries,
              (StoreEntry){basename(commit_folder), arena_string(&store->arena, benchmark ? benchmark : name),
                           join(store, folder, PROFILE_FILE), strtoull(name, NULL, 10)});
  VECTOR_FREE(&text);
  return true;
}

static bool read_commit(Store *store, const char *folder, const char *name, Error *err) {
  size_t digits = strspn(name, "0123456789abcdef");
  return digits < LEAST_COMMIT_DIGITS || name[digits] ||
         visit_folder(store, join(store, folder, name), read_entry, err);
}

static int compare_entries(const void *left_item, const void *right_item) {
  const StoreEntry *left = left_item, *right = right_item;
  return left->added_ns == right->added_ns  ? strcmp(left->path, right->path)
         : left->added_ns < right->added_ns ? 1
                                            : -1;
}

bool store_read_entries(Store *store, Error *err) {
  bool done = visit_folder(store, store->folder, read_commit, err);
  VECTOR_SORT(&store->entries, compare_entries);
  return done;
}

char *store_usual_name(const Profile *profile) {
  VECTOR(const char *) words = {0};
  VECTOR_EACH(word, &profile->command) VECTOR_PUSH(&words, words.count ? *word : basename(*word));
  Text name = {0};
  text_add_command(&name, words.items, words.count);
  VECTOR_EACH(param, &profile->params) {
    text_add(&name, " [");
    text_add_escaped(&name, param->name);
    text_add(&name, "=");
    text_add_escaped(&name, param->value);
    text_add(&name, "]");
  }
  VECTOR_FREE(&words);
  text_string(&name);
  return name.items;
}

static void remove_draft(Store *store, const char *draft) {
  unlink(join(store, draft, PROFILE_FILE));
  unlink(join(store, draft, NAME_FILE));
  rmdir(draft);
}

static bool remove_if_abandoned(Store *store, const char *folder, const char *name, Error *err) {
  (void)err;
  const char *draft = join(store, folder, name);
  struct stat status;
  if (is_entry_name(name) && lstat(draft, &status) == 0 && S_ISDIR(status.st_mode) &&
      status.st_mtime < time(NULL) - ABANDONED_SECONDS)
    remove_draft(store, draft);
  return true;
}

static bool refuse(const char *path, Error *err) {
  return error_set(err, "cannot write %s: %s", path, strerror(errno));
}

// With the folders above it.
static bool make_folder(Store *store, const char *path, Error *err) {
  char *part = arena_string(&store->arena, path);
  for (char *slash = part; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    mkdir(part, ACCESSPERMS);
  }
  return mkdir(path, ACCESSPERMS) == 0 || errno == EEXIST || refuse(path, err);
}

// Closes the descriptor, which may be -1, once what was written is on the disk.
static bool settle(int descriptor, bool is_written, const char *path, Error *err) {
  bool done = (descriptor >= 0 && is_written && (fsync(descriptor) == 0 || errno == EINVAL)) || refuse(path, err);
  if (descriptor >= 0) close(descriptor);
  return done;
}

static bool settle_folder(const char *path, Error *err) {
  return settle(open(path, O_RDONLY | O_CLOEXEC), true, path, err);
}

// The files of a private profile stay private.
static int create(const char *path, const char *original) {
  struct stat status;
  if (stat(original, &status) != 0) return -1;
  return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & DEFFILEMODE);
}

static bool copy_file(const char *from, const char *to, Error *err) {
  int source = open(from, O_RDONLY | O_CLOEXEC);
  if (source < 0) return error_set(err, "cannot open %s: %s", from, strerror(errno));
  int copy = create(to, from);
  ssize_t size = copy < 0 ? -1 : 1;
  while (size > 0) size = sendfile(copy, source, NULL, COPY_BYTES);
  bool done = settle(copy, size == 0, to, err);
  close(source);
  return done;
}

static bool write_name(const char *path, const char *original, const char *name, const Profile *profile, Error *err) {
  char *usual = store_usual_name(profile);
  int file = create(path, original);
  bool done = settle(file, file >= 0 && dprintf(file, "%s\n", name ? name : usual) > 0, path, err);
  free(usual);
  return done;
}

// It is the copy that is read, since another `record` may replace the original at any time.
static Profile *fill_draft(Store *store, const char *draft, const char *name, const char *path, Error *err) {
  const char *copy = join(store, draft, PROFILE_FILE);
  Profile *profile = copy_file(path, copy, err) ? profile_read(copy, err) : NULL;
  if (profile && write_name(join(store, draft, NAME_FILE), path, name, profile, err) && settle_folder(draft, err))
    return profile;
  profile_free(profile);
  return NULL;
}

static bool publish(Store *store, const char *draft, const char *commit, Error *err) {
  const char *folder = join(store, store->folder, commit), *entry = join(store, folder, basename(draft));
  return make_folder(store, folder, err) && (rename(draft, entry) == 0 || refuse(entry, err)) &&
         settle_folder(folder, err) && settle_folder(store->folder, err);
}

// NULL on failure. Unlike mkdtemp, this leaves the permissions to the umask, so that a store can be shared.
static const char *make_draft(Store *store, Error *err) {
  const char *drafts = join(store, store->folder, DRAFTS);
  if (!make_folder(store, drafts, err) || !visit_folder(store, drafts, remove_if_abandoned, err)) return NULL;
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  char *name = memory_format("%" PRIu64 "-%d", (uint64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec, getpid());
  const char *draft = join(store, drafts, name);
  free(name);
  return mkdir(draft, ACCESSPERMS) == 0 || refuse(draft, err) ? draft : NULL;
}

Profile *store_add(Store *store, const char *commit, const char *name, const char *path, Error *err) {
  Profile *profile = profile_read(path, err);  // so that a mistake is reported under the user's own name for the file
  if (!profile) return NULL;
  profile_free(profile);
  const char *draft = make_draft(store, err);
  if (!draft) return NULL;
  profile = fill_draft(store, draft, name, path, err);
  if (profile && publish(store, draft, commit, err)) return profile;
  profile_free(profile);
  remove_draft(store, draft);
  return NULL;
}
