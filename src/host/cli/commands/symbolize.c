// census symbolize: adds names and lines to a profile that was recorded without them.
#include "cli/command.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "cli/recording/conclude.h"
#include "cli/sources.h"
#include "cli/view.h"

// Not .old, which holds the recording before this one.
#define KEPT_SUFFIX ".unsymbolized"

typedef struct {
  const char *input;
  Words debug_dirs;
  SaveOptions save;
} Settings;

static const Option options[] = {
    {"input", 'i', OPTION_TEXT, offsetof(Settings, input), .value = "FILE",
     .help = "the profile to read, and without -o to replace (default: " DEFAULT_PROFILE ")"},
    {"debug-dir", 0, OPTION_WORDS, offsetof(Settings, debug_dirs), .value = "DIR",
     .help = "a folder with separate debug files or unstripped copies"},
    {0},
};

// That a system library has no debug data is not worth a word.
static bool explain(const Profile *profile, uint32_t index, const SymbolizeModule *outcome, Error *why) {
  const ProfileModule *module = &profile->modules.items[index];
  if (!outcome->is_wanted || outcome->was_changed || (module->is_system && !module->is_program)) return false;
  if (outcome->cause.text[0])
    error_set(why, "cannot symbolize %s: %s", module->name, outcome->cause.text);
  else
    error_set(why, "found no debug data for this build of %s%s%s; name the folder that has it with --debug-dir",
              module->name, module->build_id ? ", whose build id is " : "", module->build_id ? module->build_id : "");
  return true;
}

static void describe(const Profile *profile, const SymbolizeModule *modules, bool quiet) {
  for (uint32_t i = 0; i < profile->modules.count; i++) {
    Error why;
    if (explain(profile, i, &modules[i], &why)) message_warn(why.text);
    if (modules[i].was_changed && !quiet)
      message_print("%s now has names%s", profile->modules.items[i].name,
                    symbolize_has_lines(profile, i) ? " and lines" : ", but no lines");
  }
}

static bool save(const Settings *settings, const Profile *profile, const SymbolizeModule *modules,
                 const Destination *destination, Error *err) {
  bool changed = false;
  for (size_t i = 0; i < profile->modules.count; i++) changed |= modules[i].was_changed;
  for (uint32_t i = 0; !changed && i < profile->modules.count; i++)
    if (explain(profile, i, &modules[i], err)) return false;
  bool writes = destination->previous && (changed || settings->save.output);
  progress_begin("writing the profile");
  if (writes && !destination_write(destination, profile, err)) return false;
  progress_end();
  describe(profile, modules, settings->save.quiet);
  if (!settings->save.quiet && !changed) message_print("there is nothing to add");
  if (settings->save.quiet || !writes) return true;
  if (settings->save.output)
    message_print("wrote %s", destination->name);
  else
    message_print("rewrote %s; it was kept as %s" KEPT_SUFFIX, destination->name, destination->name);
  return true;
}

static bool improve(const Settings *settings, Profile *profile, const Destination *destination, Error *err) {
  BinaryOptions binaries;
  if (!sources_binary_options(&settings->debug_dirs, &binaries, err)) return false;
  SymbolizeModule *modules = memory_zeroed(profile->modules.count, sizeof *modules);
  for (uint32_t i = 0; i < profile->modules.count; i++) {
    ModuleKind kind = profile->modules.items[i].kind;
    modules[i].is_wanted = (kind == MODULE_FILE || kind == MODULE_MISSING) && !symbolize_has_lines(profile, i);
  }
  progress_begin("reading symbols and lines");
  bool done = symbolize(profile, modules, &binaries, err) && save(settings, profile, modules, destination, err);
  free(modules);
  return done;
}

static int run(const void *context, const Words *operands, Error *err) {
  (void)operands;
  const Settings *settings = context;
  const char *input = settings->input ? settings->input : DEFAULT_PROFILE;
  progress_begin("reading the profile");
  Profile *profile = profile_read(input, err);
  if (!profile) return STATUS_ERROR;
  Destination destination;
  SaveOptions save = settings->save;
  if (!save.output) save.kept_suffix = KEPT_SUFFIX;
  destination_keep_private(input);
  bool done = conclude_check_output(&save, input, &destination, err) && improve(settings, profile, &destination, err);
  destination_free(&destination);
  profile_free(profile);
  return done ? STATUS_OK : STATUS_ERROR;
}

const Command symbolize_command = {
    .name = "symbolize",
    .summary = "add names and lines to a profile of stripped code",
    .operands = "[FILE]",
    .description =
        "Reads debug data for each module that was recorded without it, and rewrites the profile with every count as "
        "it was. The earlier profile is kept as FILE" KEPT_SUFFIX ". Debug data of another build is never used.",
    .examples =
        (const Example[]){{"symbolize --debug-dir ./symbols", "from server.debug, or an unstripped server, there"},
                          {"symbolize -i prod.data -o named.data --debug-dir build", "leave prod.data as it is"},
                          {0}},
    .groups = (const OptionGroup[]){{"Input", options, 0}, {"Output", save_options, offsetof(Settings, save)}, {0}},
    .settings_size = sizeof(Settings),
    .takes_profile = true,
    .run = run,
};
