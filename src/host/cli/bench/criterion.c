// Criterion. To profile, it warms up for a second, and then does as many laps as fit into the rest of the time.
#include "base/text_file.h"
#include "cli/bench/workshop.h"

// The clocks jump once, in the first lap. That ends the warm-up, and leaves time for one more such lap but not for two.
enum { PROFILE_SECONDS = 3 * RAW_HARNESS_JUMP_SECONDS - 1 };
enum { LONGEST_TITLE = 100 };  // "..." follows one that was cut

// It would otherwise ask cargo where its folder is.
static void set_home(Workshop *shop, Suite *suite) {
  environment_set(&suite->environment, arena_format(&shop->arena, "CRITERION_HOME=%s/criterion", shop->folder));
}

// It refuses a flag that is given twice.
static bool list(Workshop *shop, const Suite *suite, Words *names, Error *err) {
  Suite lister = suite_copy(suite);
  set_home(shop, &lister);
  lister.command.count = 0;
  VECTOR_EACH(word, &suite->command) {
    if (strcmp(*word, "--bench") != 0 && strcmp(*word, "--test") != 0) VECTOR_PUSH(&lister.command, *word);
  }
  Text output = {0};
  bool done = workshop_run(shop, &lister, (const char *[]){"--bench", "--list", NULL}, &output, err);
  for (char *rest = arena_string(&shop->arena, text_string(&output)), *line; (line = text_file_next_line(&rest));) {
    char *colon = strrchr(line, ':');
    if (!colon || (strcmp(colon, ": bench") != 0 && strcmp(colon, ": benchmark") != 0)) continue;
    *colon = '\0';
    VECTOR_PUSH(names, line);
  }
  VECTOR_FREE(&output);
  suite_free(&lister);
  return done;
}

// The user's arguments have done their work in the list.
static uint64_t choose(Workshop *shop, const Words *names, size_t index, Suite *suite) {
  const char *name = names->items[index],
             *dots = strlen(name) >= LONGEST_TITLE ? strstr(name + LONGEST_TITLE - 3, "...") : NULL;
  Text filter = {0};
  text_add(&filter, "^");
  text_add_quoted_pattern(&filter, name, dots ? (size_t)(dots - name) : strlen(name));
  text_add(&filter, dots ? "" : "$");
  suite->command.count = 1;
  words_add_all(&suite->command,
                (const char *[]){"--bench", "--profile-time", arena_format(&shop->arena, "%d", PROFILE_SECONDS),
                                 arena_string(&shop->arena, text_string(&filter)), NULL});
  set_home(shop, suite);
  VECTOR_FREE(&filter);
  return 0;
}

// The filter cannot tell benchmarks apart whose titles begin alike.
static Ending judge(const Workshop *shop, Error *why) {
  static const char DONE[] = ": Complete (Analysis Disabled)";
  Text text = {0};
  workshop_read(shop->output, &text);
  workshop_read(shop->errors, &text);
  const char *first = strstr(text_string(&text), DONE);
  bool is_alone = !first || !strstr(first + 1, DONE);
  VECTOR_FREE(&text);
  if (!is_alone) error_set(why, "another benchmark has the same name, or the same first %d letters", LONGEST_TITLE);
  return is_alone ? ENDING_MEASURED : ENDING_FAILED;
}

const Harness criterion_harness = {"Criterion", "set strip = false under [profile.bench]", list, choose, judge};
