// A runtime is known by the symbols and libraries that its executable names, so one that is renamed or embedded is too.
#include "engine/scripts/runtimes.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/kernel.h"
#include "base/text.h"
#include "engine/layout.h"
#include "engine/linux/user_memory.h"
#include "engine/process.h"
#include "engine/scripts/code_logs.h"

enum { MAX_ADDED_WORDS = 3, MAX_ADDED_BYTES = 256, FIRST_JAVA_WITH_MAP = 16 };

// Each is spelled as no user would, so that it can be told from theirs. Their own value follows, after a space.
#define PYTHON_NAME "PYTHONPERFSUPPORT="
#define NODE_NAME "NODE_OPTIONS="
static const char PYTHON_SETTING[] = PYTHON_NAME "01";
static const char NODE_SETTING[] = "--perf_basic_prof --perf_prof --interpreted_frames_native_stack";

// Java writes its map as it exits, so it must keep all that it compiled. Given as arguments, these print no notice.
#define JAVA_MAP "-XX:+DumpPerfMapAtExit"
#define JAVA_KEEP "-XX:-MethodFlushing"
static const char *const JAVA_WORDS[] = {"-J-XX:+UnlockDiagnosticVMOptions", "-J" JAVA_MAP, "-J" JAVA_KEEP};

// A stack whose lists can grow.
typedef struct {
  char **arguments, **environment;
  char *text;  // room for one new variable
} Start;

static size_t count_of(char *const *strings) {
  size_t count = 0;
  while (strings[count]) count++;
  return count;
}

static void insert(char **place, const char *word) {
  memmove(place + 1, place, (count_of(place) + 1) * sizeof *place);
  *place = (char *)word;
}

// The end of the list if it is not set. `name` ends in its equals sign.
static char **find_variable(char **environment, const char *name) {
  while (*environment && !starts_with(*environment, name)) environment++;
  return environment;
}

static const char *value_of(char **environment, const char *name) {
  const char *variable = *find_variable(environment, name);
  return variable ? variable + strlen(name) : "";
}

// Whether the user's own settings turn the trampolines on. Clears `reads_environment` for -E and -I.
static bool read_python_options(char *const *word, bool *reads_environment) {
  bool has_perf = false;
  for (; *word && (*word)[0] == '-' && (*word)[1]; word++) {
    if ((*word)[1] == '-') continue;
    size_t flags = strcspn(*word, "cmWX");
    *reads_environment &= strcspn(*word, "EI") >= flags;
    char letter = (*word)[flags];
    if (!letter) continue;
    const char *value = (*word)[flags + 1] ? *word + flags + 1 : *++word;
    if (!value || letter == 'c' || letter == 'm') break;
    has_perf |= letter == 'X' && starts_with(value, "perf");
  }
  return has_perf;
}

static unsigned prepare_python(Start *start, bool is_interpreter) {
  bool reads_environment = true;
  if (is_interpreter && read_python_options(start->arguments + 1, &reads_environment)) return 0;
  if (!reads_environment) {
    insert(start->arguments + 1, "-Xperf");
    return LOG_PERF_MAP;
  }
  if (*value_of(start->environment, PYTHON_NAME)) return 0;
  *find_variable(start->environment, PYTHON_NAME) = (char *)PYTHON_SETTING;
  return LOG_PERF_MAP;
}

// The files that V8 writes for the options in a text.
static unsigned logs_of_node_options(const char *text) {
  unsigned logs = 0;
  for (; (text = strstr(text, "--")); text += 2) {
    if (fnmatch("--perf[-_]basic[-_]prof*", text, 0) == 0) logs |= LOG_PERF_MAP | LOG_V8;
    if (fnmatch("--perf[-_]prof*", text, 0) == 0) logs |= LOG_JITDUMP | LOG_V8;
    if (starts_with(text, "--prof") || starts_with(text, "--log") || starts_with(text, "--ll")) logs |= LOG_V8;
  }
  return logs;
}

static bool takes_node_value(const char *option) {
  static const char *const OPTIONS[] = {"-r",           "--require", "--import", "--loader", "--experimental-loader",
                                        "-e",           "-p",        "--eval",   "--print",  "-C",
                                        "--conditions", "--env-file"};
  for (size_t i = 0; i < COUNT_OF(OPTIONS); i++)
    if (strcmp(option, OPTIONS[i]) == 0) return true;
  return false;
}

static unsigned prepare_node(Start *start) {
  char **variable = find_variable(start->environment, NODE_NAME);
  const char *options = value_of(start->environment, NODE_NAME);
  unsigned asked = logs_of_node_options(options);
  for (char **word = start->arguments + 1; *word && **word == '-' && strcmp(*word, "--") != 0; word++) {
    asked |= logs_of_node_options(*word);
    word += word[1] && takes_node_value(*word);
  }
  stpcpy(stpcpy(stpcpy(stpcpy(start->text, NODE_NAME), NODE_SETTING), *variable ? " " : ""), options);
  *variable = start->text;
  return (LOG_PERF_MAP | LOG_JITDUMP | LOG_V8) & ~asked;
}

// From the file `release` of the launcher's JDK; 0 if there is none. Java 8 calls itself 1.8.
static long java_version(const char *launcher) {
  static const char KEY[] = "JAVA_VERSION=\"";
  char path[PATH_MAX], text[PAGE] = "";
  (void)snprintf(path, sizeof path, "%.*s../release", (int)(basename(launcher) - launcher), launcher);
  long file = KERNEL(SYS_open, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return 0;
  KERNEL(SYS_read, file, text, sizeof text - 1);
  KERNEL(SYS_close, file);
  const char *line = strstr(text, KEY);
  return line ? strtol(line + strlen(KEY), NULL, 10) : 0;
}

// The launcher may exec itself, and a program may hand its own arguments to another.
static bool asks_for_java_map(const Start *start) {
  for (char **word = start->arguments; *word; word++)
    if (strstr(*word, JAVA_MAP) && !(word[1] && strstr(word[1], JAVA_KEEP))) return true;
  for (char **variable = start->environment; *variable; variable++)
    if (fnmatch("*JAVA*_OPTIONS=*" JAVA_MAP "*", *variable, 0) == 0) return true;
  return false;
}

// The other tools of a JDK, such as javac, pass on the arguments that start with -J.
static unsigned prepare_java(Start *start, const char *launcher) {
  if (java_version(launcher) < FIRST_JAVA_WITH_MAP) return 0;
  bool has_asked = asks_for_java_map(start);
  size_t skipped = strcmp(basename(launcher), "java") == 0 ? strlen("-J") : 0;
  for (size_t i = 0; i < COUNT_OF(JAVA_WORDS); i++) insert(start->arguments + 1 + i, JAVA_WORDS[i] + skipped);
  return has_asked ? 0 : LOG_PERF_MAP;
}

// Its table of dynamic strings, which is empty if it has none or is damaged.
static MemoryRange dynamic_strings(const ElfImage *program) {
  TargetAddress start = 0;
  size_t size = 0;
  for (const Elf64_Phdr *segment = program->segments; segment < program->segments + program->header.e_phnum;
       segment++) {
    Elf64_Dyn entry;
    for (size_t at = 0; segment->p_type == PT_DYNAMIC && at < segment->p_filesz &&
                        user_read(&entry, program->bias + segment->p_vaddr + at, sizeof entry) && entry.d_tag;
         at += sizeof entry) {
      if (entry.d_tag == DT_STRTAB) start = program->bias + entry.d_un.d_ptr;
      if (entry.d_tag == DT_STRSZ) size = entry.d_un.d_val;
    }
  }
  for (size_t at = 0; at < size + start % PAGE; at += PAGE)
    if (!user_is_readable(ALIGN_DOWN(start, PAGE) + at)) return (MemoryRange){0};
  return (MemoryRange){(uint8_t *)start, size};
}

static bool mentions(MemoryRange strings, const char *name) {
  return strings.size && memmem(strings.start, strings.size, name, strlen(name));
}

static unsigned prepare(Start *start, const ElfImage *program) {
  MemoryRange strings = dynamic_strings(program);
  const char *path = process_program_path(), *name = basename(path);
  if (mentions(strings, "libjli.so")) return prepare_java(start, path);
  if (strcmp(name, "node") == 0 || mentions(strings, "_ZN4node5Start") || mentions(strings, "libnode.so"))
    return prepare_node(start);
  bool is_python = starts_with(name, "python");
  bool has_python =
      mentions(strings, "Py_BytesMain") || mentions(strings, "Py_Initialize") || mentions(strings, "libpython3");
  return is_python || has_python ? prepare_python(start, is_python) : 0;
}

void *runtimes_prepare(FirstStack *stack, const ElfImage *program) {
  size_t arguments = count_of(stack->arguments), variables = count_of(stack->environment);
  if (!arguments) return NULL;
  size_t words = arguments + MAX_ADDED_WORDS + 1 + variables + 2;
  char **room =
      memory_zeroed(1, words * sizeof *room + strlen(value_of(stack->environment, NODE_NAME)) + MAX_ADDED_BYTES);
  Start start = {room, room + arguments + MAX_ADDED_WORDS + 1, (char *)(room + words)};
  stack->arguments = memcpy(start.arguments, stack->arguments, arguments * sizeof *room);
  stack->environment = memcpy(start.environment, stack->environment, variables * sizeof *room);
  code_logs_hide(prepare(&start, program));
  return room;
}

// A program may have put options of its own before or after ours. Returns false if the variable was all ours.
static bool restore_node_options(char *variable) {
  char *value = variable + strlen(NODE_NAME), *ours = strstr(value, NODE_SETTING);
  if (!ours) return true;
  if (strcmp(value, NODE_SETTING) == 0) return false;
  const char *rest = ours + strlen(NODE_SETTING);
  if (*rest == ' ')
    rest++;
  else if (ours > value && ours[-1] == ' ')
    ours--;
  memmove(ours, rest, strlen(rest) + 1);
  return true;
}

void runtimes_restore_environment(char **environment) {
  char **kept = environment;
  for (; *environment; environment++)
    if (starts_with(*environment, NODE_NAME) ? restore_node_options(*environment)
                                             : strcmp(*environment, PYTHON_SETTING) != 0)
      *kept++ = *environment;
  *kept = NULL;
}

char **runtimes_copy_environment(char *const *environment) {
  size_t count = count_of(environment);
  char *const *options = find_variable((char **)environment, NODE_NAME);
  char **copy = heap_private(1, (count + 1) * sizeof *copy + (*options ? strlen(*options) + 1 : 0));
  char *text = (char *)(copy + count + 1);
  for (size_t i = 0, kept = 0; environment[i]; i++)
    if (environment[i] == *options)
      stpcpy(copy[kept++] = text, environment[i]);
    else if (!starts_with(environment[i], NODE_NAME))
      copy[kept++] = environment[i];
  runtimes_restore_environment(copy);
  return copy;
}
