"""Names that look alike, or that differ between the views: overloads, statics, clones, templates and folded code."""
import pytest
from selenium.webdriver import Keys

from harness import Census, compile_program
from page.pages import IN_FIREFOX_TOO, ONE_BROWSER, assert_table_shows, totals_of, write_page

pytestmark = ONE_BROWSER

HEAD = """#include <stdlib.h>
#define SPIN(laps, mark) for (int i = 0; i < (laps) * size; i++) sink = mark
extern volatile int sink, size;
"""
UTIL = HEAD + "static void parse() { SPIN(LAPS, LAPS); sink = !malloc(LAPS); }\nvoid ENTER() { parse(); }\n"
MAIN = HEAD + """volatile int sink, size;
void net(), db();
void area(int) {
  SPIN(70, 1);
  SPIN(60, 2);
}
void area(double) { SPIN(50, 3); }
void left() { SPIN(10, 4); }
void right() { SPIN(10, 4); }
void clone() __asm__("mimic.constprop.0");
void clone() { SPIN(9, 5); }
template <class A, class B> struct a_name_that_is_long { static void at_its_end() { SPIN(8, 6); } };
template <class T> using Twice = a_name_that_is_long<T, T>;
__attribute__((always_inline)) inline void area_within() { SPIN(1, 7); }
template <int N> void deep() { deep<N - 1>(); }
template <> void deep<0>() { SPIN(40, 8); }
int main(int, char **words) {
  size = atoi(words[1]);
  net(), db(), area(1), area(1.), left(), right(), clone(), area_within(), deep<60>();
  Twice<Twice<Twice<Twice<int>>>>::at_its_end();
}
"""
WHICH = {"parse": ["net/util.cc", "db/util.cc"], "area": ["(int)", "(double)"]}


@pytest.fixture(scope="module")
def alike(tmp_path_factory):
    """A page with a base and growth."""
    census = Census(tmp_path_factory.mktemp("alike"))
    objects = []
    for name, laps in ("net", 300), ("db", 200):
        source = census.folder / name / "util.cc"
        source.parent.mkdir()
        source.write_text(UTIL)
        objects.append(compile_program(source, source.with_suffix(".o"), "-c", f"-DLAPS={laps}", f"-DENTER={name}"))
    (census.folder / "main.cc").write_text(MAIN)
    program = compile_program(census.folder / "main.cc", census.folder / "alike", *objects, "-ffunction-sections",
                              "-fuse-ld=lld", "-Wl,--icf=all,--as-needed")
    profiles = {100: "1.data", 200: "2.data", 300: "3.data", 400: "census.data"}
    for size, profile in profiles.items():
        census.record(program, size, flags=["--heap", "--param", f"n={size}", "-o", profile])
    census.page = write_page(census, "--base", "1.data", *profiles.values())
    return census


def marks(browser, within):
    return browser.each(f"{within} [data-which]", "e.dataset.which")


@pytest.mark.parametrize("name", WHICH)
def test_namesakes_say_which_they_are(browser, alike, name):
    for state in [{"view": "functions"}, {"view": "blocks"}, {"view": "growth"}, {"view": "diff", "by": "function"}]:
        assert marks(browser.open(alike.page, q=name, **state), "main") == WHICH[name], state
    assert browser.open(alike.page, view="source", q=name).each(".menu .origin") == WHICH[name]
    assert WHICH[name][1] in browser.open(alike.page, view="growth", q=name).press(Keys.DOWN).text(".panel .heading")
    assert set(WHICH[name]) <= set(marks(browser.open(alike.page, view="overview"), ".card:first-child"))


def test_so_do_callees_and_sites(browser, alike):
    assert marks(browser.open(alike.page, view="functions", q="main"), ".callees")[:2] == WHICH["area"]
    assert marks(browser.open(alike.page, view="heap", q="parse"), "table") == WHICH["parse"]
    assert marks(browser.open(alike.page, view="overview"), ".card:has([href*='view=heap'])")[-2:] == WHICH["parse"]


def test_a_long_heading_keeps_its_end(browser, alike):
    for view in "functions", "source", "growth":
        heading = browser.open(alike.page, view=view, q="at_its_end").text(".heading .name")
        assert heading.startswith("a_name_that_is_long<…>::at_its_end"), view


@pytest.mark.parametrize("pattern", ["mimic", "left", "right", "left()", "right()"])
def test_a_clone_or_a_folded_function_is_found_as_by_focus(browser, alike, pattern):
    rows = alike.rows("function", "--focus", pattern)
    assert len(rows) == 1
    assert_table_shows(browser.open(alike.page, view="functions", q=pattern), rows, "name", "instructions")
    assert totals_of(browser.open(alike.page, view="flame", q=pattern), ".found") == [rows[0]["inclusive"]]


def test_rows_that_lack_inlined_matches_say_so(browser, alike):
    assert len(browser.open(alike.page, view="functions", q="^area").rows()) == 2
    cost = sum(row["instructions"] for row in alike.rows("function", "--focus", "^area"))
    assert totals_of(browser.follow("flame graph"), ".found") == [cost]


def test_a_deep_match_comes_into_sight(browser, alike):
    in_sight = "e.contains(document.elementFromPoint(e.getBoundingClientRect().x + 4, e.getBoundingClientRect().y + 9))"
    assert browser.open(alike.page, view="flame", q="deep<0>").each(".match", in_sight) == [True]


@IN_FIREFOX_TOO
def test_a_chosen_line_belongs_to_what_is_shown(browser, alike):
    browser.open(alike.page, view="source", fn="main", q="area(int)").press(Keys.DOWN, Keys.DOWN)
    assert "SPIN(60" in browser.text(".lines .marked")
    assert "SPIN(60" in browser.press(Keys.ESCAPE).text(".lines .marked")
    browser.open(alike.page, view="diff", by="line", q="area(int)").click(".changes code", "  SPIN(60, 2);")
    assert "SPIN(60" in browser.text(".changes .marked")
    browser.open(alike.page, **{**browser.state(), "q": "area(double)"})
    assert "SPIN(50" in browser.text(".changes .marked")
    assert "SPIN(50" in browser.click("[data-source]").text(".lines .marked")
