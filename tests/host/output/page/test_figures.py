"""Each view draws, and its figures are those of --json."""
from collections import Counter

import pytest

from page.pages import (IN_FIREFOX_TOO, ONE_BROWSER, TREES, VIEWS, assert_table_shows, build_shop, figure, line_of,
                        node, number, totals_of, write_page)

pytestmark = ONE_BROWSER


@IN_FIREFOX_TOO
def test_overview_names_the_costliest_function(browser, shop):
    report = shop.json("report")
    total, top = report["totals"]["instructions"], report["rows"][:8]
    browser.load(shop.page)
    assert browser.text("h1").startswith(f"sort_prices ran {100 * top[0]['instructions'] / total:.1f}% of")
    assert (figure(browser, "instructions"), figure(browser, "functions")) == (total, len(report["rows"]))
    assert browser.each(".card:first-child .label") == [row["name"] for row in top]
    assert browser.each(".card:nth-child(2) .label")[-3:] == ["main", "serve", "sort_prices"]
    assert browser.each(".tabs a", "new URLSearchParams(e.hash.slice(1)).get('view')") == VIEWS


@pytest.mark.parametrize("view", TREES)
def test_every_drawn_frame_has_the_cost_of_its_paths(browser, shop, view):
    report = shop.json("tree")
    inclusive = Counter()
    for row in report["rows"]:
        for length in range(1, len(row["path"]) + 1):
            inclusive[tuple(row["path"][:length])] += row["instructions"]
    expected = {(path[-1], cost) for path, cost in inclusive.items()}
    drawn = browser.open(shop.page, view=view).each(".node.frame", "[e.ariaLabel, Number(e.dataset.total)]")
    assert set(map(tuple, drawn)) <= expected
    assert {"main", "sort_prices", "restock", "add_up"} <= {name for name, _ in drawn}
    assert totals_of(browser, ".node.root") == [report["totals"]["instructions"]]


@IN_FIREFOX_TOO
def test_widths_and_areas_follow_costs(browser, shop):
    share = shop.counts()["sort_prices"] / shop.json("report")["totals"]["instructions"]
    both = f".node.root, {node('sort_prices')}"
    whole, part = browser.open(shop.page, view="flame").each(both, "e.getBoundingClientRect().width")
    assert part / whole == pytest.approx(share, abs=0.002)
    whole, part = browser.open(shop.page, view="treemap").each(both, "e.offsetWidth * e.offsetHeight")
    assert share * 0.75 < part / whole <= share  # borders and titles take some room


def test_other_metrics_weigh_the_tree(browser, shop):
    row = shop.rows("function", "--focus", "sort_prices")[0]
    for metric, expected in ("calls", 12), ("time", row["time_ns"]):
        browser.open(shop.page, view="flame", metric=metric)
        assert totals_of(browser, node("sort_prices")) == [expected]
    browser.open(shop.page, view="flame", metric="bytes")
    assert sorted(totals_of(browser, node("make_prices"))) == [800, sum(8 * (200 * n // 12 + 1) for n in range(1, 13))]


def test_a_thread_has_its_own_figures(browser, shop):
    browser.open(shop.page, view="functions").choose("slice", "thread 2")
    assert_table_shows(browser, shop.rows("function", "--thread", 2), "name", "instructions", "inclusive")
    assert totals_of(browser.follow("Flame graph"), ".node.root") == [shop.rows("thread")[1]["instructions"]]
    for function, is_its_own in ("add_up", True), ("serve", False):
        browser.open(shop.page, view="source", fn=function, slice=2)
        assert number(browser.text(".summary")) == shop.counts("function", *["--thread", 2] * is_its_own)[function]
        assert ("counts are of the whole run" in browser.text()) != is_its_own


@pytest.mark.parametrize("state, command, keys", [
    ({"view": "functions"}, "report", "name module instructions inclusive calls"),
    ({"view": "loops"}, "report --by loop", "function instructions entries iterations depth vector_bits"),
    ({"view": "tables"}, "report --by line", "function instructions"),
    ({"view": "tables", "by": "module"}, "report --by module", "name instructions"),
    ({"view": "tables", "by": "thread"}, "report --by thread", "name tid instructions"),
    ({"view": "tables", "by": "syscall"}, "report --by syscall", "name calls"),
    ({"view": "tables", "by": "time"}, "report --by time", "name calls"),
    ({"view": "mix"}, "mix", "name count static_count"),
    ({"view": "mix", "by": "extension"}, "mix --by extension", "name count"),
    ({"view": "mix", "by": "memory"}, "mix --by memory", "name count bytes"),
    ({"view": "heap"}, "heap", "site bytes allocations peak_bytes lost_bytes"),
    ({"view": "diff", "by": "function"}, "diff base.data census.data", "name old new change status"),
    ({"view": "diff", "by": "line"}, "diff base.data census.data --by line", "name old new change"),
    ({"view": "diff", "of": "calls"}, "diff base.data census.data --metric calls", "name old new"),
    ({"view": "growth"}, "growth", "name model cost sizes"),
])
def test_tables_are_those_of_the_commands(browser, shop, state, command, keys):
    assert_table_shows(browser.open(shop.page, **state), shop.json(*command.split())["rows"], *keys.split())


def calls_of(shop, command, function):
    """With those made from the code that was inlined into serve."""
    pattern = "^(serve|audit)$" if function == "serve" else function
    return [row for row in shop.json(command, pattern)["rows"] if row["kind"] != "inlined"]


@pytest.mark.parametrize("command, function", [("callers", "add_up"), ("callees", "serve")])
def test_callers_and_callees(browser, shop, command, function):
    expected = [[row["name"], row["calls"], row["inclusive"]] for row in calls_of(shop, command, function)]
    lines = browser.open(shop.page, view="functions", fn=function).each(
        f".{command} li", "[...e.children].map((span) => span.textContent)")
    assert [[name, number(calls), number(cost)] for name, calls, cost in lines] == expected


@pytest.mark.parametrize("measure", ["instructions", "executions"])
def test_top_blocks(browser, shop, measure):
    rows = shop.rows("block", "--focus", "sort_prices", "--sort", measure)
    browser.open(shop.page, view="blocks", by=measure, top=1, each=3)
    assert [number(text) for text in browser.each(".blocks .figure")] == [row[measure] for row in rows[:3]]
    assert totals_of(browser, ".node.block") == [row[measure] for row in rows[:3]]
    assert totals_of(browser, ".node.frame") == [sum(row[measure] for row in rows)]


def test_blocks_by_time_and_per_path(browser, census):
    census.record(build_shop(census), 40, flags=["--time-blocks", "-R", "^sort_prices$"])
    times = [row["time_ns"] for row in census.rows("block", "--focus", "sort_prices")]
    browser.open(write_page(census), view="blocks", by="time", each=2)
    assert totals_of(browser, ".node.block") == sorted(times, reverse=True)[:2]

    census.record(census.folder / "shop", 40, flags=["--per-path"])
    rows = [row for row in census.rows("block", "--per-path") if row["path"][-2:] == ["restock", "add_up"]][:2]
    browser.open(write_page(census), view="flame", blocks=1).click(node("restock"))
    assert totals_of(browser, ".node.block")[:2] == [row["instructions"] for row in rows]
    assert "in proportion" not in browser.text()


@IN_FIREFOX_TOO
def test_source_and_disassembly_have_counts_and_coverage(browser, shop):
    browser.open(shop.page, view="source", fn="add_up")
    costs = browser.each(".lines .row:is(.run, .partial)", "[Number(e.dataset.line), e.firstChild.textContent]")
    rows = shop.rows("line", "--focus", "add_up")
    assert {line: number(cost) for line, cost in costs} == {row["line"]: row["instructions"] for row in rows}
    assert browser.each(".lines .unrun code") == ['      puts("a price is negative");']
    laps = 300 * 100 + sum(200 * step // 12 + 1 for step in range(1, 13))
    assert number(browser.text(f'[data-line="{line_of("sum += prices")}"] .runs')) == laps
    executions = [number(text) for text in browser.each(".disassembly .run .cost")]
    assert sum(executions) == shop.counts()["add_up"]
    shades = browser.each(".lines .run", "[e.hasAttribute('data-hottest'), getComputedStyle(e).backgroundColor]")
    assert {colour for hot, colour in shades if hot}.isdisjoint(colour for hot, colour in shades if not hot)
    assert browser.open(shop.page, view="source", fn="close_down").each(".code .run") == []
    assert "0.0% of its code ran" in browser.text(".summary")


def test_a_line_shows_inlined_code_apart(browser, census, build, tmp_path):
    (tmp_path / "laps.h").write_text("""static inline __attribute__((always_inline)) void laps(void) {
        __asm__ volatile("mov $400, %%ecx; 1: dec %%ecx; jnz 1b" ::: "rcx", "cc"); }""")
    census.record(build('#include "laps.h"\nint main(void) {\n  laps();\n  return 0;\n}', "-O1", "-I", tmp_path))
    census.run("html", "-o", "page.html")
    browser.open(census.folder / "page.html", view="source", fn="main")
    drawn = browser.each(".lines .inlined-cost:not(:empty)", "[e.previousSibling.textContent, e.textContent]")
    assert drawn == [["0", "801"]]
    browser.open(census.folder / "page.html", view="flame")
    assert ["laps", "801"] in browser.each(".node.inlined", "[e.ariaLabel, e.dataset.total]")


def test_a_line_has_the_cost_of_its_calls(browser, shop):
    browser.open(shop.page, view="source", fn="serve")
    drawn = browser.each(".lines .called:not(:empty)", "[Number(e.parentNode.dataset.line), e.textContent]")
    assert {line: number(cost) for line, cost in drawn} == {
        row["line"]: row["inclusive"] for row in calls_of(shop, "callees", "serve")}
    assert "sort_prices(prices" in browser.text(".lines [data-hottest]")


def test_arguments_singly_and_overlaid(browser, shop):
    calls = shop.rows("call", "--focus", "sort_prices")
    browser.open(shop.page, view="arguments", fn="sort_prices")
    assert browser.each(".plot > svg", "e.ariaLabel") == [f"instructions of a call against {name}"
                                                          for name in ("count", "length of label")]
    assert browser.each(".plot", "e.dataset.points") == ["12", "12"]
    costliest = max(calls, key=lambda call: call["instructions"])
    assert browser.hover(".plot > svg", corner=True) == {
        "count": str(costliest["args"]["count"]), "instructions of a call": f"{costliest['instructions']:,}"}
    browser.click("[name=overlay]").click("[name=log]")
    assert browser.each(".plot", "e.dataset.points") == ["24"]
    assert browser.each(".plot .legend span") == ["count", "length of label"]


@IN_FIREFOX_TOO
def test_heap_totals_time_and_paths(browser, shop):
    totals = shop.json("heap")["totals"]
    browser.open(shop.page, view="heap")
    for key in "allocations", "bytes", "peak_bytes", "lost_bytes":
        assert figure(browser, key.replace("_", " ")) == totals[key]
    assert number(browser.hover(".plot > svg", corner=True)["live in the process"]) == totals["peak_bytes"]
    assert browser.each(".path a")[:4] == ["malloc", "make_prices", "serve", "main"]
    assert browser.rows()[0]["called_from"].startswith("serve ← main")
    browser.click("[data-key=site] a")
    assert "malloc(count" in browser.text(".lines .marked")


def test_objects_and_findings(browser, census):
    census.record(build_shop(census), 40, flags=["--data"])
    browser.open(write_page(census), view="objects")
    assert_table_shows(browser, census.rows("object"), "kind", "name", "bytes_read", "bytes_written")
    first = census.rows("object")[0]
    assert browser.text(".panel .name") == first["name"]
    assert [number(text) for text in browser.each(".panel dd")] == [first["bytes_read"], first["bytes_written"]]
    census.record(census.folder / "shop", 40, flags=["--tool", "dead-stores"])
    findings = census.json("report", "--by", "finding")
    browser.open(write_page(census), view="findings")
    assert_table_shows(browser, findings["rows"], "value", "site", "other_site")
    assert browser.each("th a") == ["dead store", "dead bytes", f"of {findings['totals']['dead_bytes_out_of']:,}",
                                    "overwritten by"]
    assert figure(browser, "dead bytes") == findings["totals"]["dead_bytes"]
    assert f"of {findings['totals']['dead_bytes_out_of']:,}" in browser.text(".tiles")
    assert browser.each(".path a") == findings["rows"][0]["path"][::-1] + findings["rows"][0]["other_path"][::-1]
    browser.open(browser.page, view="flame", metric="dead-stores:dead_bytes")
    assert totals_of(browser, ".node.root") == [findings["totals"]["dead_bytes"]]


@IN_FIREFOX_TOO
def test_difference_is_drawn(browser, shop):
    totals = shop.json("diff", "base.data", "census.data")["totals"]
    old, new = shop.counts("function", "-i", "base.data")["sort_prices"], shop.counts()["sort_prices"]
    browser.open(shop.page, view="diff")
    assert (figure(browser, "base"), figure(browser, "now")) == (totals["old"], totals["new"])
    assert browser.text(node("sort_prices")) == f"sort_prices +{100 * (new - old) / old:.1f}%"
    assert browser.text(node("restock")) == "restock same"
    assert [number(browser.hover(node("sort_prices"))[key]) for key in ("base", "now")] == [old, new]
    assert "prices[j + 1]" in browser.click(node("sort_prices")).text(".panel .lines")

    browser.open(shop.page, view="diff").click(node("serve"))
    assert "sort_prices(prices" in browser.text(".changes [data-hottest]")
    assert browser.text(".changes [data-hottest] .called") == f"+{(new - old) / 1e6:.3g}M"

    backwards = write_page(shop, "-i", "base.data", "--base", "census.data")
    assert browser.load(backwards).text(node("sort_prices")) == f"sort_prices −{100 * (new - old) / new:.1f}%"
    assert browser.open(shop.page, view="diff", q="close_down").text(".found").startswith("“close_down” matches")


def test_a_text_baseline_can_be_the_base(browser, shop):
    shop.run("baseline", "base.data", "-o", "base.txt")
    browser.load(write_page(shop, "--base", "base.txt"))
    assert_table_shows(browser, shop.json("diff", "base.txt", "census.data")["rows"], "name", "old", "new")


def test_growth_over_several_profiles(browser, census):
    program, sizes = build_shop(census), [60, 120, 240, 480, 960]
    for size in sizes:
        census.record(program, size, flags=["--param", f"size={size}", "-o", f"{size}.data"])
    browser.load(write_page(census, *(f"{size}.data" for size in sizes)))
    assert "sort_prices" in browser.text(".panel") and "grows as n^2, where n is size" in browser.text(".panel")
    assert browser.hover(".plot > svg", corner=True) == {
        "size": "960", "inclusive instructions": f"{census.counts('function', '-i', '960.data')['sort_prices']:,}"}
    assert browser.each(".plot .legend span") == ["fitted: n^2", "measured"]


def test_merged_ranks_can_be_chosen(browser, shop):
    shop.run("merge", "-o", "merged.data", "base.data", "census.data")
    browser.open(write_page(shop, "-i", "merged.data"), view="tables", by="rank")
    assert_table_shows(browser, shop.rows("rank", "-i", "merged.data"), "rank", "instructions")
    assert figure(browser.open(browser.page, slice=1), "instructions") == sum(shop.counts().values())


def test_a_profile_from_probes_shows_times_and_claims_no_counts(browser, census):
    census.record(build_shop(census), flags=["--probe"])
    rows, page = census.rows(), write_page(census)
    assert browser.load(page).text("h1").startswith(f"{rows[0]['name']} took")
    assert_table_shows(browser.follow("Functions"), rows, "name", "calls")
    time = next(row["time_ns"] for row in rows if row["name"] == "sort_prices")
    assert totals_of(browser.follow("Flame graph"), node("sort_prices")) == [time]
    assert "sort_prices(prices" in browser.click(node("serve")).text(".lines [data-hottest]")
    assert not browser.each(".run, .unrun")
    for view in "blocks", "loops", "mix":
        assert "--coverage block" in browser.open(page, view=view).text()


@pytest.mark.parametrize("state, remedy", [
    *(({"view": view}, "without --flat") for view in [*TREES, "functions"]),
    ({"view": "blocks", "by": "time"}, "--time-blocks"), ({"view": "tables", "by": "time"}, "--time"),
    ({"view": "arguments"}, "--args"), ({"view": "heap"}, "--heap"), ({"view": "objects"}, "--data"),
    ({"view": "findings"}, "--tool"), ({"view": "diff"}, "--base"), ({"view": "growth"}, "--param"),
])
def test_a_view_without_data_names_its_option(browser, flat, state, remedy):
    assert remedy in browser.open(flat.page, **state).text()
