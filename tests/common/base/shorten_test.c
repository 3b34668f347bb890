// Names give up what says least, and never their last identifier.
#include "base/shorten.h"

#include <string.h>

#include "unit.h"

typedef struct {
  const char *text;
  size_t width;
  const char *expected;
} Case;

static void check(const Case *cases, size_t count, void (*shorten)(Text *, size_t)) {
  for (size_t i = 0; i < count; i++) {
    Text text = {0};
    text_add(&text, cases[i].text);
    shorten(&text, cases[i].width);
    assert_string_equal(text_string(&text), cases[i].expected);
    VECTOR_FREE(&text);
  }
}

static void templates_go_from_the_inside(void **state) {
  (void)state;
  static const Case cases[] = {
      {"map<string, vector<unsigned long> >::at", 99, "map<string, vector<unsigned long> >::at"},
      {"map<string, vector<unsigned long> >::at", 30, "map<string, vector<...> >::at"},
      {"map<string, vector<unsigned long> >::at", 5, "map<...>::at"},
      {"box<unsigned long>::operator<<", 5, "box<...>::operator<<"},
      {"box<unsigned long>::operator->", 5, "box<...>::operator->"},
      {"<Vec<Something> as Drop>::drop", 5, "<Vec<...> as Drop>::drop"},
      {"unbalanced<for ever and ever", 5, "unbalanced<for ever and ever"},
  };
  check(cases, COUNT_OF(cases), shorten_templates);
}

static void then_brackets_and_outer_scopes(void **state) {
  (void)state;
  static const char YAML[] = "YAML::RegEx::MatchUnchecked<YAML::StreamCharSource>";
  static const char RUST[] = "<alloc::vec::Vec<T, A> as core::ops::drop::Drop>::drop";
  static const Case cases[] = {
      {YAML, 32, "YAML::RegEx::MatchUnchecked<...>"},
      {YAML, 31, "YAML::RegEx::MatchUnchecked"},
      {YAML, 26, "...::RegEx::MatchUnchecked"},
      {YAML, 25, "...::MatchUnchecked"},
      {YAML, 18, "MatchUnchecked"},
      {YAML, 0, "MatchUnchecked"},
      {RUST, 30, "<Vec as Drop>::drop"},
      {RUST, 10, "Vec::drop"},
      {RUST, 0, "drop"},
      {"core::ptr::drop_in_place::<a::B>", 0, "drop_in_place"},
      {"core::slice::<impl [T]>::sort_by::{{closure}}", 0, "sort_by::{{closure}}"},
      {"<fn(u8) -> u8 as a::B>::call", 0, "call"},
      {"ns::load(int) const::{lambda(char)#1}::operator()", 0, "load::{lambda#1}::operator()"},
      {"(anonymous namespace)::Less::operator()", 0, "operator()"},
      {"std::operator<< <std::char_traits<char> >", 0, "operator<<"},
      {"std::operator==<char>", 0, "operator=="},
      {"a::Box::operator std::string", 0, "operator std::string"},
      {"a::Box::operator new[]", 0, "operator new[]"},
      {"a::Box::~Box", 0, "~Box"},
      {"a::name[abi:cxx11]", 0, "name"},
      {"non-virtual thunk to a::B::run", 0, "run"},
      {"unsigned long hash(char const*)", 0, "hash"},
      {"github.com/someone/yaml.(*Parser).Next", 0, "yaml.(*Parser).Next"},
      {"deflate.part.0", 0, "deflate.part.0"},
      {"outer::inner::work (inlined)", 20, "...::work (inlined)"},
      {"JS:*render /home/someone/app/views.js:12", 30, "JS:*render /hom.../views.js:12"},
      {"outer::work (main.c:12)", 0, "work"},
  };
  check(cases, COUNT_OF(cases), shorten_name);
}

static void shorten_callees(Text *text, size_t width) { shorten_chain(text, width, CHAIN_OF_CALLEES); }
static void shorten_callers(Text *text, size_t width) { shorten_chain(text, width, CHAIN_OF_CALLERS); }

static void chains_lose_outer_functions_and_paths_folders(void **state) {
  (void)state;
  static const Case callees[] = {{"main > ns::run<a<b> > > parse > operator>", 33, "... > ns::run > parse > operator>"},
                                 {"main > ns::parse_everything", 0, "parse_everything"}};
  static const Case callers[] = {{"malloc < parse:12 < run:3 < main:40", 30, "malloc < parse:12 < ..."},
                                 {"dead store: ns::Outer::assign:7 < main:40", 30, "dead store: assign:7 < main:40"}};
  static const Case paths[] = {{"/usr/include/bits/vector.h", 20, ".../bits/vector.h"},
                               {"/usr/include/bits/vector.h", 12, ".../vector.h"},
                               {"/usr/include/bits/vector.h", 3, "vector.h"}};
  check(callees, COUNT_OF(callees), shorten_callees);
  check(callers, COUNT_OF(callers), shorten_callers);
  check(paths, COUNT_OF(paths), shorten_path);
}

static void any_bytes_are_shortened_without_growing(void **state) {
  (void)state;
  static const char *const pieces[] = {"ab", "<",  ">", "(", ")",        "{",   "}",
                                       "[",  "::", " ", "/", "operator", " > ", "日"};
  static void (*const ways[])(Text *, size_t) = {shorten_name, shorten_callees, shorten_callers, shorten_path};
  uint64_t seed = 3;
  for (int round = 0; round < 50000; round++) {
    Text text = {0};
    for (uint64_t left = random_below(&seed, 20); left; left--)
      text_add(&text, pieces[random_below(&seed, COUNT_OF(pieces))]);
    size_t before = text_width(&text);
    ways[round % COUNT_OF(ways)](&text, random_below(&seed, 30));
    assert_true(text_width(&text) <= before);
    VECTOR_FREE(&text);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(templates_go_from_the_inside),
      cmocka_unit_test(then_brackets_and_outer_scopes),
      cmocka_unit_test(chains_lose_outer_functions_and_paths_folders),
      cmocka_unit_test(any_bytes_are_shortened_without_growing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
