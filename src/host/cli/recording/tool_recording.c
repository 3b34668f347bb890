// Turns --data and --tool into what the recorder needs.
#include "cli/recording/tool_recording.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/suggest.h"
#include "launch/locate.h"

const Option tool_options[] = {
    {"tool", 0, OPTION_WORDS, 0, .value = "NAME_OR_PATH[,KEY=VALUE...]", .traits = OPTION_KEPT,
     .help = "run a plug-in: dead-stores, silent-stores, redundant-loads, footprint, reuse or your own; each takes "
             "sample=ON:OFF, in accesses"},
    {0},
};

static bool is_file(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0) return false;
  errno = EISDIR;
  return !S_ISDIR(status.st_mode);
}

static void refuse_name(const char *name, const char *folder, Error *err) {
  char *pattern = memory_format("%s/*.so", folder);
  glob_t found = {0};
  glob(pattern, 0, NULL, &found);
  Suggestions near = {.wanted = name};
  Error bundled = {""};
  for (size_t i = 0; i < found.gl_pathc; i++) {
    *strrchr(found.gl_pathv[i], '.') = 0;
    suggest_offer(&near, basename(found.gl_pathv[i]));
    error_append(&bundled, "%s%s", i ? ", " : "", basename(found.gl_pathv[i]));
  }
  error_set(err, "no plug-in or file is named '%s'", name);
  if (!suggest_append(&near, "", err))
    error_append(err, "; the bundled ones are %s", found.gl_pathc ? bundled.text : "missing");
  globfree(&found);
  free(pattern);
}

// A bare name is a bundled plug-in's before it is a file's. The caller frees the result.
static char *locate_plugin(const char *name, Error *err) {
  char *folder = locate_installed("lib/census", err), *path = NULL;
  if (!folder) return NULL;
  char *bundled = memory_format("%s/%s.so", folder, name);
  const char *chosen = !strchr(name, '/') && is_file(bundled) ? bundled : name;
  if (is_file(chosen)) path = realpath(chosen, NULL);
  if (!path && strchr(name, '/')) error_set(err, "cannot use the plug-in %s: %s", name, strerror(errno));
  if (!path && !strchr(name, '/')) refuse_name(name, folder, err);
  free(bundled);
  free(folder);
  return path;
}

// The settings begin at the first comma, unless a longer part names a file.
static size_t name_length(const char *specification) {
  char *name = memory_format("%s", specification), *comma;
  while (!is_file(name) && (comma = strrchr(name, ','))) *comma = 0;
  size_t length = strlen(name);
  free(name);
  return length;
}

static bool add_tool(ToolRecording *recording, const char *specification, Error *err) {
  char *name = arena_string(&recording->arena, specification), *settings = name + name_length(name);
  if (*settings) *settings++ = 0;
  char *path = locate_plugin(name, err);
  if (!path) return false;
  size_t room = sizeof recording->list - recording->list_bytes;
  size_t size = (size_t)snprintf(recording->list + recording->list_bytes, room, "%s%c%s", path, 0, settings) + 1;
  free(path);
  if (size >= room)
    return error_set(err, "the paths and settings of all --tool options may have %d bytes", RAW_TOOLS_BYTES);
  recording->list_bytes += size;
  return true;
}

bool tool_recording_open(ToolRecording *recording, const RecordingPlan *plan, const Words *tools,
                         const Words *debug_dirs, Mailbox *mailbox, Error *err) {
  if (!plan->data && !tools->count) return true;
  if (tools->count > RAW_MAX_TOOLS) return error_set(err, "a run takes at most %d plug-ins", RAW_MAX_TOOLS);
  recording->tables.where = (BinaryOptions){.debug_dirs = debug_dirs->items, .debug_dir_count = debug_dirs->count};
  VECTOR_EACH(specification, tools) {
    if (!add_tool(recording, *specification, err)) return false;
  }
  mailbox->topics[RAW_TOPIC_VARIABLES] = (MailboxTopic){tool_tables_answer_variables, &recording->tables};
  mailbox->topics[RAW_TOPIC_LINES] = (MailboxTopic){tool_tables_answer_lines, &recording->tables};
  return true;
}

// The engine names one that crashes itself, unless the program had the signal blocked or ignored.
void tool_recording_conclude(const ToolRecording *recording, const RunFile *file, Importer *importer) {
  int status = file->state.wait_status, signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  uint32_t running = 0;
  if ((signal && signal != SIGSEGV && signal != SIGBUS && signal != SIGILL && signal != SIGFPE) ||
      pread(file->descriptor, &running, sizeof running, offsetof(RawHeader, running_tool)) != sizeof running ||
      !running || running > recording->list_bytes)
    return;
  const char *path = recording->list + running - 1;
  char *text =
      signal
          ? memory_format("the plug-in %s crashed with SIG%s, which ended the program", path, sigabbrev_np(signal))
          : memory_format("the plug-in %s exited with status %d, which ended the program", path, WEXITSTATUS(status));
  import_add_warning(importer, text);
  free(text);
}

void tool_recording_close(ToolRecording *recording) {
  tool_tables_free(&recording->tables);
  arena_free(&recording->arena);
}
