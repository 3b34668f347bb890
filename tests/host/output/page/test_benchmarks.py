"""The view of benchmarks, and a benchmark as a filter for the other views."""
import pytest

from harness import Census, compile_program
from page.pages import IN_FIREFOX_TOO, ONE_BROWSER, assert_table_shows, figure, number, totals_of, write_page

pytestmark = ONE_BROWSER

SOURCE = """#include <stdlib.h>
volatile int sink, scale = SCALE;
void steady(void) { for (int i = 0; i < 30000; i++) sink = 1; }
void grown(void) {
  for (int i = 0; i < 20000 * SCALE; i++) sink = 2;
}
int main(int argc, char **argv) {
  *argv[1] == 'g' ? grown() : steady();
  return *argv[1] == 'b' ? scale - 1 : 0;
}
"""


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """Two runs of a suite, with a benchmark of each status."""
    census = Census(tmp_path_factory.mktemp("suite"))
    (census.folder / "suite.c").write_text(SOURCE)
    for scale, profile, last in (1, "base.data", "retired"), (3, "census.data", "fresh"):
        compile_program(census.folder / "suite.c", census.folder / "suite", f"-DSCALE={scale}", "-static")
        names = ["steady", "grown", "broken", last]
        (census.folder / "list").write_text("".join(f"{name}: ./suite {name}\n" for name in names))
        census.run("bench", "-q", "-o", profile, "--from", "list", status=int(scale > 1))
    census.page = write_page(census, "--base", "base.data")
    return census


def test_one_run_lists_its_benchmarks_and_each_filters_the_other_views(browser, suite):
    browser.load(write_page(suite))
    rows = sorted(suite.rows("benchmark"), key=lambda row: not row.get("failure"))
    assert_table_shows(browser, rows, "name", "cycles", "instructions", "laps")
    assert figure(browser, "failed") == 1 and rows[0]["failure"] in browser.text(".panel")
    functions = suite.rows("function", "--benchmark", "grown")
    total = sum(row["cycles"] for row in functions)
    browser.click("td", "grown").click(".panel a", "Functions")
    assert_table_shows(browser, functions, "name", "cycles", "instructions")
    assert browser.text("td.share") == f"{100 * functions[0]['cycles'] / total:.1f}%"
    assert "of benchmark" in browser.each("th") and "Shares are of the benchmark" in browser.text(".scope")
    assert totals_of(browser.follow("Flame graph"), ".node.root") == [total]
    assert browser.text(".node.root small") == "100.0%"


@IN_FIREFOX_TOO
def test_a_difference_lists_them_all_and_leads_to_the_line(browser, suite):
    rows = {row["name"]: row for row in browser.open(suite.page, of="instructions").rows()}
    assert list(rows)[:3] == ["broken", "retired", "grown"]
    assert [rows[name]["status"] for name in ("broken", "retired", "grown", "fresh", "steady")] == [
        "failed", "removed", "changed", "added", "same"]
    assert rows["retired"]["percent"] == "" and rows["steady"]["old"] == rows["steady"]["new"] != ""
    change = 2 * 20000 * 4  # a store, an addition, a comparison and a branch
    assert number(rows["grown"]["change"]) == change
    browser.click("td", "grown").click(".panel a", "suite.c:5")
    assert figure(browser, "change in instructions") == change
    assert "20000 * SCALE" in browser.text(".changes [data-hottest]")
    assert figure(browser.choose("slice", "steady"), "base") == figure(browser, "now")


def test_a_long_name_leaves_room_for_the_line_and_its_change(browser, suite):
    browser.open(suite.page, q="grown").script("document.querySelector('.panel .aside span').append('x'.repeat(300))")
    assert browser.each(".panel, .panel .label", "e.scrollWidth <= e.clientWidth")[:2] == [True, True]


def test_a_baseline_can_be_the_base(browser, suite):
    suite.run("baseline", "base.data", "-o", "base.txt")
    browser.open(write_page(suite, "--base", "base.txt"), of="instructions").click("td", "grown")
    assert "+160,000" in browser.text(".panel .facts") and browser.text(".panel .ranking a") == "grown"
