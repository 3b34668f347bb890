"""The page never shows one thing for another: panels, the bases of shares, searches, links and history."""
import re
from pathlib import Path

import pytest
from selenium.webdriver import Keys

from harness import Census, compile_program, wait_until
from page.pages import (IN_FIREFOX_TOO, ONE_BROWSER, assert_table_shows, build_shop, figure, line_of, node, number,
                        totals_of, write_page)

pytestmark = ONE_BROWSER

TWINS = Path(__file__).parent / "twins.cc"
LONG = ["--an-option-that-both-have"] * 4


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """A shell that runs two programs called a.out."""
    census = Census(tmp_path_factory.mktemp("twins"))
    for scale, name in enumerate(["one", "two"], 1):
        folder = census.folder / name
        folder.mkdir()
        (folder / "second.cc").write_text(TWINS.read_text())
        second = compile_program(folder / "second.cc", folder / "second.o", "-c", "-DPART=2", f"-DSCALE={scale}")
        compile_program(TWINS, folder / "a.out", second, "-DPART=1", f"-DSCALE={scale}")
    options = " ".join(LONG)
    census.record("sh", "-c", f"one/a.out {options} 1000; two/a.out {options} 1300",
                  flags=["--heap", "--keep-arguments"])
    census.page = write_page(census)
    return census


def share(part, whole):
    return "<0.1%" if 0 < part < whole / 2000 else f"{100 * part / whole:.1f}%"


def panel_and_row(browser):
    """The name in the panel, and that of the selected row, which must be in sight."""
    in_sight = "e.contains(document.elementFromPoint(e.getBoundingClientRect().x + 4, e.getBoundingClientRect().y + 9))"
    assert browser.each("tr[aria-selected]", in_sight) == [True]
    return browser.text(".panel .name"), browser.text("tr[aria-selected] td")


@pytest.mark.parametrize("state, query, sort", [
    ({"view": "functions"}, "add_up", "calls"), ({"view": "heap"}, "calloc", "site"),
    ({"view": "growth"}, "add_up", "name"), ({"view": "diff", "by": "function"}, "add_up", "name")])
def test_a_panel_follows_the_visible_selection(browser, shop, state, query, sort):
    first, _ = panel_and_row(browser.open(shop.page, **state))
    for step in (lambda: browser.press(Keys.DOWN), lambda: browser.follow(sort),
                 lambda: browser.open(shop.page, **state, row=0, fn="sort_prices", q=query)):
        panel, row = panel_and_row(step())
        assert panel == row
    assert panel != first
    assert browser.open(shop.page, **state, q="no_such_name").each(".panel") == []


def test_a_function_far_down_the_table_is_shown_with_its_panel(browser, shop):
    name = shop.rows()[-1]["name"]
    assert panel_and_row(browser.open(shop.page, view="functions", fn=name)) == (name, name)
    assert browser.open(shop.page, view="source", fn="serve", q="add_up").text(".source .name") == "add_up"


@IN_FIREFOX_TOO
def test_the_panel_of_a_leak_that_was_searched_for_has_its_path(browser, twins):
    browser.open(twins.page, view="heap").press("/", "leaky")
    wait_until(lambda: browser.state().get("q") == "leaky")
    assert [number(row["lost_bytes"]) for row in browser.settle().rows()] == [24, 24]
    assert browser.each(".path a")[:3] == ["malloc", "leaky", "main"]
    assert browser.text(".panel .name").startswith("leaky")


def test_the_overview_tells_of_lost_bytes(browser, twins):
    browser.open(twins.page)
    lost = twins.json("heap")["totals"]["lost_bytes"]
    assert figure(browser, "lost bytes") == lost >= 48 and f"lost {lost} bytes" in browser.text(".warning")
    assert_table_shows(browser.follow("See where"), twins.json("heap", "--leaks")["rows"], "site", "lost_bytes")


def test_a_search_in_a_zoom_names_both_bases(browser, shop):
    whole = sum(shop.counts().values())
    rows = {row["name"]: row for row in shop.rows("function", "--thread", 2)}
    found, within = rows["add_up"]["instructions"], rows["restock"]["inclusive"]
    assert browser.open(shop.page, view="flame", q="add_up").click(node("restock")).text(".found") == (
        f"“add_up” within restock matches {share(found, whole)} of the whole run, "
        f"and {share(found, within)} of restock")
    assert browser.text(".node.match small") == share(found, whole)


@pytest.mark.parametrize("options, state", [([], {"slice": 2}), (["--thread", 2], {}), (["--focus", "add_up"], {})])
def test_shares_are_of_the_whole_run_whatever_is_chosen(browser, shop, options, state):
    page = write_page(shop, *options) if options else shop.page
    expected = share(shop.counts("function", *(options or ["--thread", 2]))["add_up"], sum(shop.counts().values()))
    for view, selector in [("overview", "h1 b"), ("blocks", ".blocks h2 small"), ("functions", "td.share"),
                           ("source", ".summary")]:
        assert expected in browser.open(page, view=view, **state).text(selector), view
        assert browser.text(".scope").endswith("Shares are of the whole run.")


def test_a_thread_s_heap_has_its_own_totals(browser, shop):
    whole, report = shop.json("heap")["totals"], shop.json("heap", "--thread", 2)
    assert report["totals"]["bytes"] == whole["bytes"] == whole["chosen_bytes"] > 0 == report["totals"]["chosen_bytes"]
    browser.open(shop.page, view="heap", slice=2)
    assert browser.text('[data-figure="bytes"]') == f"0byteswhole run: {whole['bytes']:,}"


@pytest.mark.parametrize("pattern", [
    "operator+", "operator*", "Sum::operator[]", "operator[]", "work", "ork", "work(long)", "_Z4workl", "^(re)?work$",
    "a.out", "second.cc", r"second\.c", "^wor[[:alpha:]]", r"\<work", "__libc_malloc", "libc.so.6", "WORK"])
def test_a_search_finds_what_focus_does(browser, twins, pattern):
    expected = [[row["name"], row["instructions"]] for row in twins.rows("function", "--focus", pattern)]
    rows = browser.open(twins.page, view="functions", q=pattern, rows=1000).rows()
    assert [[row["name"], number(row["instructions"])] for row in rows] == expected
    assert bool(expected) == (pattern != "WORK")


def test_a_whole_name_is_no_expression_in_any_view(browser, twins):
    cost = sum(row["inclusive"] for row in twins.rows("function", "--focus", "operator+"))
    assert totals_of(browser.open(twins.page, view="flame", q="operator+"), ".found") == [cost]
    for view, selector in [("loops", "[data-key=function]"), ("tables", "[data-key=function]"),
                           ("blocks", ".blocks h2 a"), ("source", ".menu a > span")]:
        assert set(browser.open(twins.page, view=view, q="operator+").each(selector, "e.firstChild.textContent")) == {
            "operator+"}, view


def test_a_search_for_inlined_code_says_where_it_is(browser, shop):
    for view in "functions", "source", "blocks":
        assert "matches inlined code" in browser.open(shop.page, view=view, q="audit").text()
    assert [row["function"] for row in browser.open(shop.page, view="tables", q="audit").rows()][:1] == ["serve"]


def mark_of_listing(browser):
    """The constant of twins.cc that the source view's function has."""
    return int(re.search(r", (0x[1-7][1-3]0[12])\b", browser.text(".disassembly"))[1], 16)


@pytest.mark.parametrize("state, selector", [
    ({"view": "functions"}, "[data-key=name] a"), ({"view": "tables"}, "[data-key=file] a"),
    ({"view": "loops"}, "[data-key=file] a"), ({"view": "blocks"}, ".blocks h2 a")])
def test_links_go_by_identity(browser, twins, state, selector):
    """By falling cost: each helper of each program, and each overload."""
    sizes = {1: 1000, 2: 2600}
    laps = {mark + scale: size * factor for scale, size in sizes.items()
            for mark, factor in [(0x7100, 11), (0x7200, 22), (0x3100, 5), (0x3200, 7)]}
    for query, kind in ("helper", 7), ("work", 3):
        links = browser.open(twins.page, q=query, **state).each(selector, "e.hash")[:4]
        marks = [mark_of_listing(browser.open(twins.page, link)) for link in links]
        assert marks == sorted((mark for mark in laps if mark >> 12 == kind), key=laps.get, reverse=True)


def test_paths_and_frames_lead_to_their_own_function(browser, twins):
    found = set()
    for index in range(4):
        browser.open(twins.page, view="heap", q="helper").press(*[Keys.DOWN] * index)
        size = number(browser.text("tr[aria-selected] [data-key=bytes]"))
        found.add((size, mark_of_listing(browser.click(".path a", "helper"))))
    assert found == {(100 * part, 0x7000 + 0x100 * part + scale) for part in (1, 2) for scale in (1, 2)}
    assert mark_of_listing(browser.open(twins.page, view="flame").click(node("helper"))) == 0x7202


def test_programs_and_processes_of_one_name_are_told_apart(browser, twins):
    assert {row["module"] for row in browser.open(twins.page, view="functions", q="main").rows()} >= {
        "one/a.out", "two/a.out"}
    labels = [re.sub(r" \(.*", "", text) for text in browser.each("[name=slice] option")]
    assert labels[:3] == ["everything", "two/a.out ... 1300", "one/a.out ... 1000"]
    heaps = browser.open(twins.page, view="heap").each(".plot .legend span")
    assert {re.sub(r" \(.*", "", text) for text in heaps} >= set(labels[1:3])
    assert browser.open(twins.page, view="tables", by="thread").rows()[0]["program"].startswith(labels[1])


@IN_FIREFOX_TOO
def test_a_hot_line_opens_on_the_instructions_that_ran(browser, twins):
    browser.open(twins.page, view="tables", q="sift").click("[data-key=file] a")
    in_sight = "e.contains(document.elementFromPoint(e.getBoundingClientRect().x + 9, e.getBoundingClientRect().y + 9))"
    assert len(browser.each(".disassembly .marked.unrun")) > 100
    assert any(browser.each(".disassembly .marked[data-hottest]", in_sight))


@IN_FIREFOX_TOO
def test_back_undoes_each_choice(browser, shop):
    browser.open(shop.page, view="functions")
    states = [browser.state()]
    for step in (lambda: browser.choose("slice", "thread 2"), lambda: browser.click("[name=details]"),
                 lambda: browser.press(Keys.ESCAPE).click("td.share").press(Keys.DOWN, Keys.DOWN)):
        states.append(step().state())
    for letter in "/sum":
        browser.press(letter)
        wait_until(lambda: letter == "/" or browser.state().get("q", "").endswith(letter))
    assert [browser.back().state() for _ in states] == states[::-1]


@IN_FIREFOX_TOO
def test_keys_reach_the_code_and_choose_a_line(browser, shop):
    browser.open(shop.page, view="source", fn="serve").script("document.querySelector('.tabs a:last-child').focus()")
    stops = [browser.press(Keys.TAB).script("return document.activeElement.dataset.focus") for _ in range(5)]
    assert "lines" in stops and "disassembly" in stops
    line = line_of("sort_prices(prices")
    browser.open(shop.page, view="source", fn="serve")
    for key, expected in (Keys.DOWN, line), (Keys.DOWN, line + 1), (Keys.UP, line):
        assert browser.press(key).each(".lines .marked", "Number(e.dataset.line)") == [expected]
    assert browser.press(Keys.TAB, Keys.ENTER).text(".source .name") == "sort_prices"
    assert browser.click(".menu a").press(Keys.DOWN).text(".source .name") == shop.rows()[1]["name"]


def test_blocks_are_drawn_however_the_cost_is_spread(browser, census, build):
    functions = [f"void f{n}(void) {{ for (int i = 0; i < 900; i++) if (i & 1) sink++; }}" for n in range(300)]
    calls = "".join(f"f{n}();" for n in range(300))
    source = "\n".join(["volatile int sink;", *functions, f"int main(void) {{ {calls} }}"])
    census.record(build(source), flags=["--flat"])
    browser.open(write_page(census), view="blocks", q="^f[0-9]+$")
    assert len(browser.each(".node.frame")) == 20 and len(browser.each(".node.block")) >= 3 * 20


OLD = """volatile int sink;
void retired(void) { for (int i = 0; i < 70; i++) sink = 7; }
int main(void) {
  for (int i = 0; i < 90000; i++) sink = 1;
  sink = sink * 3 + sink / 5 + sink % 7;
  for (int i = 0; i < 100; i++) sink = 2;
  retired();
}
"""
NEW = re.sub(r"  (sink =|retired).*\n", "", OLD).replace("100;", "200;")


@pytest.mark.parametrize("is_committed", [True, False])
def test_the_diff_s_source_has_each_line_s_change_and_the_removed_lines(browser, census, build, is_committed):
    census.record(build(OLD), flags=["-o", "base.data"])
    for command in ["init -q", "add program.c", "-c user.name=a -c user.email=a@b commit -qm old"] * is_committed:
        census.native("git", *command.split())
    census.record(build(NEW.replace("void retired", "// void")))
    changes = [row for row in census.json("diff", "base.data", "census.data", "--by", "line")["rows"]
               if row["function"] == "main"]
    browser.open(write_page(census, "--base", "base.data"), view="diff").click(node("main"))
    rows = browser.each(".changes .group .row",
                        "[Number(e.dataset.change), e.lastChild.textContent, !!e.style.background]")
    assert sorted(change for change, _, _ in rows if change) == sorted(row["change"] for row in changes)
    assert all(is_shaded == bool(change) for change, _, is_shaded in rows)
    assert "i < 200" in browser.text(".changes [data-hottest]")
    assert browser.each(".removed code") == [OLD.splitlines()[line] * is_committed for line in (4, 6)]
    assert ("neither on disk nor in git" in browser.text(".panel")) != is_committed
    browser.open(browser.page, view="diff", by="function", q="retired")
    assert ("sink = 7" in browser.text(".changes")) == is_committed and not browser.each("td a, [data-source]")


def test_a_run_with_cycles_is_weighed_by_them_everywhere(browser, census):
    program = build_shop(census)
    census.record(program, 60, flags=["--cycles", "-o", "base.data"])
    census.record(program, 90, flags=["--cycles"])
    page, report = write_page(census, "--base", "base.data"), census.json("report")
    top, totals = report["rows"][0], report["totals"]
    assert browser.open(page, view="functions").each("tbody tr:first-child .share") == [
        share(top[key], totals[key]) for key in ("cycles", "instructions")]
    browser.open(page, view="source", fn="sort_prices")
    costs = browser.each(".lines .row:is(.run, .partial)", "[Number(e.dataset.line), e.firstChild.textContent]")
    assert {line: number(cost) for line, cost in costs} == {
        row["line"]: row["cycles"] for row in census.rows("line", "--focus", "sort_prices")}
    assert totals_of(browser.open(page, view="blocks"), ".node.frame")[0] == top["cycles"]
    now = browser.open(page, view="diff").hover(".node.root")["now"]
    assert number(now) == figure(browser, "now") == totals["cycles"]
    assert browser.open(page, view="overview", slice=2).text("h1 + p") == census.json(
        "report", "--thread", 2)["totals"]["explanation"]


def test_a_plot_fits_beside_the_scroll_bar(browser, twins):
    assert browser.open(twins.page, view="heap").each(".plot", "e.scrollWidth <= e.clientWidth") == [True]
