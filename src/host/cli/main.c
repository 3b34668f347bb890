// Picks the command, parses its options, runs it and prints its error.
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/suggest.h"
#include "cli/command.h"
#include "cli/compared.h"
#include "cli/format/output.h"
#include "cli/help.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "cli/recording/raw_input.h"

static const Command *find_command(const char *name, Error *err) {
  Suggestions near = {.wanted = name};
  for (const Command *const *command = commands; *command; command++) {
    if (strcmp((*command)->name, name) == 0) return *command;
    suggest_offer(&near, (*command)->name);
  }
  suggest_offer(&near, "--help");
  suggest_offer(&near, "--version");
  error_set(err, "unknown %s '%s'", name[0] == '-' ? "option" : "command", name);
  if (!suggest_append(&near, "", err))
    error_append(err, "; 'census --help' lists the commands, and 'census record -- PROGRAM' profiles a program");
  return NULL;
}

// The profile comes last, unless only the first operand is one: `callers old.data malloc` is understood too.
static bool take_profile(const Command *command, OptionParser *parser, Error *err) {
  Words *operands = &parser->operands;
  if (!command->takes_profile || operands->count != command->max_operands + 1) return true;
  size_t last = --operands->count;
  const char *path = operands->items[last];
  if (!compared_is_profile(path) && compared_is_profile(operands->items[0])) {
    path = operands->items[0];
    memmove(operands->items, operands->items + 1, last * sizeof *operands->items);
  }
  operands->items[last] = NULL;
  return options_supply(parser, "input", path, err) ||
         error_set(err, "-i and '%s' both name the profile; give one", path);
}

static bool check_operands(const Command *command, const Words *operands, Error *err) {
  if (operands->count < command->min_operands)
    return error_set(err, "missing operand; use: census %s [options] %s", command->name, command->operands);
  if (command->runs_program || operands->count <= command->max_operands) return true;
  return error_set(err, "unexpected operand '%s'; see 'census %s --help'",
                   operands->items[command->max_operands + command->takes_profile], command->name);
}

static void do_nothing(int signal) { (void)signal; }

// Turns a closed pipe and a file size limit into write errors. Unlike SIG_IGN, a handler is not passed on to children.
static void survive_failed_writes(void) {
  signal(SIGPIPE, do_nothing);
  signal(SIGXFSZ, do_nothing);
}

static int run_command(const Command *command, char **words, Error *err) {
  if (!command->runs_program) survive_failed_writes();
  if (command->parses_itself) {
    Words operands = {.items = (const char **)words};
    while (words[operands.count]) operands.count++;
    return command->run(NULL, &operands, err);
  }
  OptionParser parser = {.groups = command->groups,
                         .stop_at_operand = command->runs_program,
                         .settings = memory_zeroed(1, command->settings_size)};
  int status = command->runs_program ? STATUS_RUN_ERROR : STATUS_ERROR;
  bool parsed = options_parse(&parser, words, err);
  if (parsed && (parser.wants_help || parser.wants_all_help)) {
    help_print_command(command, parser.wants_all_help);
    status = STATUS_OK;
  } else if (parsed && take_profile(command, &parser, err) && check_operands(command, &parser.operands, err)) {
    status = command->run(parser.settings, &parser.operands, err);
  }
  options_free(&parser);
  free(parser.settings);
  return status;
}

static bool asks_for_help(const char *word) {
  return strcmp(word, "--help") == 0 || strcmp(word, "--help-all") == 0 || strcmp(word, "-h") == 0 ||
         strcmp(word, "help") == 0;
}

static int dispatch(char **words, Error *err) {
  if (!words[0] || (asks_for_help(words[0]) && (!words[1] || asks_for_help(words[1])))) {
    help_print_overview();
    return words[0] ? STATUS_OK : STATUS_ERROR;
  }
  if (strcmp(words[0], "--version") == 0 || strcmp(words[0], "version") == 0) {
    puts("census " CENSUS_VERSION);
    return STATUS_OK;
  }
  bool help = asks_for_help(words[0]);
  const Command *command = find_command(words[help], err);
  if (!command) return STATUS_ERROR;
  if (!help) return run_command(command, words + 1, err);
  help_print_command(command, strcmp(words[0], "--help-all") == 0 || (words[2] && strcmp(words[2], "--help-all") == 0));
  return STATUS_OK;
}

int main(int argc, char **argv) {
  profile_converter = raw_input_convert;
  Error err = {0};
  bool is_link = argc > 0 && strcmp(basename(argv[0]), "valgrind") == 0;
  int status =
      is_link ? run_command(find_command("valgrind", &err), argv + 1, &err) : dispatch(argv + (argc > 0), &err);
  progress_end();
  if (!err.text[0] && !output_finish(&err)) status = STATUS_ERROR;
  if (err.text[0]) message_print("%s", err.text);
  return status;
}
