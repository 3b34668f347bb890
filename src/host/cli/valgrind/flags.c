// Gathers the flags, sets aside those that change nothing, and parses the rest.
#include "cli/valgrind/flags.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text_file.h"
#include "cli/message.h"

static const char *no_or_yes(unsigned index) { return (const char *[]){"no", "yes", NULL}[index]; }
static const char *yes_or_no(unsigned index) { return (const char *[]){"yes", "no", NULL}[index]; }
static const char *time_unit(unsigned index) {
  return (const char *[]){"no", "msec", "usec", "nsec", "yes", NULL}[index];
}

#define ROW(name, type, member, its_value) name, 0, type, offsetof(ValgrindFlags, member), .value = (its_value)
#define SWITCH(name, member, its_choices) ROW(name, OPTION_CHOICE, member, "yes|no"), .choices = (its_choices)
#define FUNCTIONS(name, action) ROW(name, OPTION_WORDS, triggers.functions[__builtin_ctz(action)], "GLOB")

static const Option common_options[] = {
    {ROW("tool", OPTION_TEXT, tool_name, "NAME"), .help = "callgrind or cachegrind"},
    {"quiet", 'q', OPTION_FLAG, offsetof(ValgrindFlags, quiet), .help = "log only warnings"},
    {ROW("version", OPTION_FLAG, shows_version, NULL), .help = "print the version of Valgrind that this stands in for"},
    {ROW("log-file", OPTION_TEXT, log_file, "FILE"),
     .help = "where to log (default: standard error). %p is the pid, and %q{NAME} a variable of the environment"},
    {ROW("log-fd", OPTION_NUMBER, log_descriptor, "N"), .help = "log to this descriptor"},
    {SWITCH("child-silent-after-fork", silences_forks, no_or_yes),
     .help = "log nothing for children that make no exec"},
    {SWITCH("trace-children", traces_children, no_or_yes), .help = "count the programs that exec starts"},
    {ROW("trace-children-skip", OPTION_TEXT, triggers.skipped_paths, "GLOB,..."),
     .help = "but for those at these paths"},
    {ROW("trace-children-skip-by-arg", OPTION_TEXT, triggers.skipped_arguments, "GLOB,..."),
     .help = "and for those with such an argument"},
    {ROW("main-stacksize", OPTION_NUMBER, stack_bytes, "BYTES"), .help = "as ulimit -s would set it"},
    {ROW("extra-debuginfo-path", OPTION_WORDS, debug_dirs, "DIR"), .help = "another place for separate debug files"},
    {SWITCH("cache-sim", simulates_caches, no_or_yes),
     .help = "count accesses and misses, as cachegrind does unless it is told not to"},
    {ROW("I1", OPTION_TEXT, caches[0], "SIZE,WAYS,LINE"), .help = "the instruction cache (default: 32768,8,64)"},
    {ROW("D1", OPTION_TEXT, caches[1], "SIZE,WAYS,LINE"), .help = "the data cache (default: 32768,8,64)"},
    {ROW("LL", OPTION_TEXT, caches[2], "SIZE,WAYS,LINE"), .help = "the last level (default: 8388608,16,64)"},
    {SWITCH("branch-sim", simulates_branches, no_or_yes), .help = "count branches and mispredictions"},
    {0},
};

static const Option callgrind_options[] = {
    {ROW("callgrind-out-file", OPTION_TEXT, out_file, "FILE"), .help = "where to write (default: callgrind.out.%p)"},
    {SWITCH("instr-atstart", waits_for_start, yes_or_no), .help = "count before CALLGRIND_START_INSTRUMENTATION"},
    {SWITCH("collect-atstart", waits_for_toggle, yes_or_no), .help = "a thread collects before its first toggle"},
    {FUNCTIONS("toggle-collect", RAW_TOGGLES),
     .help = "toggle collection around calls of these functions; implies --collect-atstart=no"},
    {FUNCTIONS("dump-before", RAW_DUMPS_BEFORE), .help = "end a part when one of these is called"},
    {FUNCTIONS("dump-after", RAW_DUMPS_AFTER), .help = "end a part when one of these returns"},
    {FUNCTIONS("zero-before", RAW_ZEROES_BEFORE), .help = "discard the part so far when one of these is called"},
    {SWITCH("separate-threads", separates_threads, no_or_yes), .help = "each thread has its own parts"},
    {SWITCH("combine-dumps", combines_dumps, no_or_yes), .help = "write all parts of a process to one file"},
    {SWITCH("dump-line", omits_lines, yes_or_no), .help = "give costs by source line"},
    {SWITCH("dump-instr", dumps_addresses, no_or_yes), .help = "give costs by instruction"},
    {SWITCH("compress-strings", repeats_names, yes_or_no), .help = "write each name once"},
    {SWITCH("collect-jumps", collects_jumps, no_or_yes), .help = "list the direct jumps within each function"},
    {SWITCH("collect-bus", collects_bus, no_or_yes), .help = "count atomic instructions"},
    {ROW("collect-systime", OPTION_CHOICE, system_time, "UNIT"), .choices = time_unit,
     .help = "count and time system calls"},
    {0},
};

static const Option cachegrind_options[] = {
    {ROW("cachegrind-out-file", OPTION_TEXT, out_file, "FILE"), .help = "where to write (default: cachegrind.out.%p)"},
    {SWITCH("instr-at-start", waits_for_start, yes_or_no), .help = "count before CACHEGRIND_START_INSTRUMENTATION"},
    {0},
};

const OptionGroup valgrind_groups[] = {
    {"Both tools", common_options, 0}, {"Callgrind", callgrind_options, 0}, {"Cachegrind", cachegrind_options, 0}, {0}};

// These are globs for fnmatch. The first set is about errors or Valgrind's own workings, or asks for what is done
// anyway.
static const char HARMLESS[] =
    "-@(s|d|-stats=*|-show-error-list=*|-error-@(exitcode|limit|markers)=*|-exit-on-first-error=*|-num-callers=*|"
    "-?(default-|gen-)suppressions=*|-show-@(below-main|emwarns)=*|-fair-sched=*|-smc-check=*|-sigill-diagnostics=*|"
    "-read-@(inline|var)-info=*|-keep-debuginfo=*|-allow-mismatched-debuginfo=*|-enable-debuginfod=*|-fullpath-after=*|"
    "-dsymutil=*|-vgdb=*|-vgdb-@(poll|prefix|shadow-registers)=*|-max-@(threads|stackframe)=*|-valgrind-stacksize=*|"
    "-run-@(libc|cxx)-freeres=*|-sim-hints=*|-kernel-variant=*|-num-transtab-sectors=*|-avg-transtab-entry-size=*|"
    "-aspace-minaddr=*|-px-*|-vex-*|-soname-synonyms=*|-merge-recursive-frames=*|-input-fd=*|-time-stamp=*|"
    "-command-line-only=*|-compress-pos=*|-skip-plt=*|-skip-direct-rec=yes|-demangle=yes|-separate-recs=[12]|"
    "-@(separate-callers|dump-every-bb)=0|-@(simulate-wb|simulate-hwpref|cacheuse|dump-bb|dump-bbs|xml|track-fds)=no)";
static const char UNSUPPORTED[] =
    "--@(simulate-wb|simulate-hwpref|cacheuse|separate-callers|separate-recs|skip-direct-rec|fn-skip|obj-skip|"
    "dump-every-bb|dump-bb|demangle|xml|track-fds|log-socket|vgdb-|debuginfo-server|xtree-|"
    "require-text-symbol)*";

static bool matches(const char *glob, const char *word) { return fnmatch(glob, word, FNM_EXTMATCH) == 0; }

// Blanks separate them, but for those in quotes.
static void split_words(const char *text, Words *words, Arena *arena) {
  char *end = arena_allocate(arena, strlen(text) + 1);
  while (*text) {
    const char *word = end;
    for (char quote = 0; *text && (quote || !isspace((unsigned char)*text)); text++) {
      if (quote ? *text == quote : *text == '"' || *text == '\'')
        quote = (char)(quote ? 0 : *text);
      else
        *end++ = *text;
    }
    if (end++ > word) VECTOR_PUSH(words, word);
    text += *text != 0;
  }
}

static bool read_rc_file(const char *path, Words *words, Arena *arena, Error *err) {
  struct stat status;
  if (stat(path, &status) != 0) return true;
  if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || status.st_mode & S_IWOTH) {
    message_print("warning: %s was not read: it must be a file of yours that not everyone can write", path);
    return true;
  }
  Text contents = {0};
  bool done = text_file_read(path, &contents, err);
  if (done) split_words(contents.items, words, arena);
  VECTOR_FREE(&contents);
  return done;
}

// As in Valgrind, neither file is read without a HOME.
static bool read_defaults(Words *words, Arena *arena, Error *err) {
  const char *home = getenv("HOME"), *variable = getenv("VALGRIND_OPTS");
  if (home && !read_rc_file(arena_format(arena, "%s/.valgrindrc", home), words, arena, err)) return false;
  if (variable) split_words(variable, words, arena);
  char *here = getcwd(NULL, 0);
  bool is_elsewhere = home && here && strcmp(home, here) != 0;
  free(here);
  return !is_elsewhere || read_rc_file("./.valgrindrc", words, arena, err);
}

static bool gather(ValgrindFlags *flags, const Words *typed, Words *all, Error *err) {
  size_t count = 0;
  bool reads_defaults = true;
  for (; count < typed->count && typed->items[count][0] == '-' && strcmp(typed->items[count], "--") != 0; count++) {
    const char *word = typed->items[count];
    if (starts_with(word, "--command-line-only=")) reads_defaults = !matches("*=yes", word);
    flags->shows_help |= matches("-@(h|-help|-help-*)", word);
    flags->shows_version |= strcmp(word, "--version") == 0;
  }
  size_t first = count + (count < typed->count && strcmp(typed->items[count], "--") == 0);
  flags->command = (Words){.items = typed->items + first, .count = typed->count - first};
  if (reads_defaults && !read_defaults(all, &flags->arena, err)) return false;
  for (size_t i = 0; i < count; i++) VECTOR_PUSH(all, typed->items[i]);
  return true;
}

static bool choose_tool(ValgrindFlags *flags, const Words *words, Error *err) {
  const char *name = "memcheck";
  VECTOR_EACH(word, words) if (starts_with(*word, "--tool=")) name = *word + strlen("--tool=");
  flags->tool_name = name;
  flags->tool = strcmp(name, "callgrind") == 0    ? VALGRIND_CALLGRIND
                : strcmp(name, "cachegrind") == 0 ? VALGRIND_CACHEGRIND
                                                  : VALGRIND_NO_TOOL;
  flags->simulates_caches = flags->tool == VALGRIND_CACHEGRIND;
  return flags->tool ||
         error_set(err,
                   "the tool '%s' is not supported; give --tool=callgrind or --tool=cachegrind, or run Valgrind itself",
                   name);
}

// Valgrind still takes these, and many recipes have them.
static const char *modernize(const char *word, Arena *arena) {
  static const char *const NAMES[][2] = {
      {"--simulate-cache=", "--cache-sim="}, {"--trace-jump=", "--collect-jumps="}, {"--L2=", "--LL="}};
  for (size_t i = 0; i < COUNT_OF(NAMES); i++)
    if (starts_with(word, NAMES[i][0])) return arena_format(arena, "%s%s", NAMES[i][1], word + strlen(NAMES[i][0]));
  return word;
}

static bool take_flag(ValgrindFlags *flags, const char *word, Error *err) {
  size_t name_length = strcspn(word, ":=");
  if (word[name_length] == ':') {  // --TOOL:FLAG is for that tool alone
    const char *prefix = arena_format(&flags->arena, "--%s:", flags->tool_name);
    if (!starts_with(word, prefix)) return true;
    word = arena_format(&flags->arena, "--%s", word + strlen(prefix));
  }
  word = modernize(word, &flags->arena);
  if (word[0] != '-') return error_set(err, "'%s' in VALGRIND_OPTS or a .valgrindrc is not an option", word);
  if (matches("-@(v|-verbose)", word)) {
    flags->quiet = false;
    return true;
  }
  // Any option of callgrind's simulator turns it on, whatever its value.
  if (flags->tool == VALGRIND_CALLGRIND && matches("--@(I1|D1|LL|simulate-wb|simulate-hwpref|cacheuse)=*", word))
    flags->simulates_caches = true;
  if (matches(HARMLESS, word)) return true;
  if (matches(UNSUPPORTED, word)) return error_set(err, "%s is not supported; drop it, or run Valgrind itself", word);
  if (!strchr(word, '=') && !matches("-@(q|-quiet|-version)", word))
    return error_set(err, "cannot use '%s'; Valgrind's options have the form --name=value, and --help lists them",
                     word);
  // Where two options disagree, the later one stands.
  if (starts_with(word, "--toggle-collect=")) flags->waits_for_toggle = true;
  if (starts_with(word, "--log-fd=")) flags->log_file = NULL;
  const OptionGroup groups[] = {valgrind_groups[0], valgrind_groups[flags->tool], {0}};
  OptionParser parser = {.groups = groups, .settings = flags};
  bool done = options_parse(&parser, (char *const[]){(char *)word, NULL}, err);
  VECTOR_FREE(&parser.operands);
  return done;
}

bool valgrind_flags_read(ValgrindFlags *flags, const Words *words, Error *err) {
  Words all = {0};
  bool done = gather(flags, words, &all, err);
  if (done && !flags->shows_help && !flags->shows_version) {
    done = choose_tool(flags, &all, err);
    VECTOR_EACH(word, &all) done = done && take_flag(flags, *word, err);
  }
  VECTOR_FREE(&all);
  return done;
}

void valgrind_flags_free(ValgrindFlags *flags) {
  options_free(&(OptionParser){.groups = valgrind_groups, .settings = flags});
  arena_free(&flags->arena);
}

const char *valgrind_expand_name(const char *pattern, uint32_t pid, Arena *arena, Error *err) {
  Text name = {0};
  bool done = *pattern || error_set(err, "the name of a file is empty");
  for (const char *c = pattern; done && *c; c++) {
    if (*c != '%' || *++c == '%') {
      text_add_bytes(&name, c, 1);
    } else if (*c == 'p' || *c == 'n') {  // a process opens each name once, so its sequence number is 1
      text_add_number(&name, *c == 'p' ? pid : 1, false);
    } else if (starts_with(c, "q{") && strchr(c, '}')) {
      const char *variable = arena_format(arena, "%.*s", (int)strcspn(c + 2, "}"), c + 2), *value = getenv(variable);
      done = value || error_set(err, "%s needs the variable %s, which is not set", pattern, variable);
      if (value) text_add(&name, value);
      c = strchr(c, '}');
    } else {
      done = error_set(err, "in %s, a %% must begin %%p, %%n, %%q{VARIABLE} or %%%%", pattern);
    }
  }
  const char *kept = done ? arena_string(arena, text_string(&name)) : NULL;
  VECTOR_FREE(&name);
  return kept;
}
