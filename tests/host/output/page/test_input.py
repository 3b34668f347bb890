"""Hostile names, huge profiles, and sources that are missing or odd."""
import re

from export.sample import FOLDER, HUGE, SHOWN, build_sample
from page.pages import ONE_BROWSER, SHOP, VIEWS, figure, node, number, totals_of, write_page

pytestmark = ONE_BROWSER

ATTACK = '</script><!--<script><img src="x" onerror="console.error(1)">'


def test_hostile_names_stay_text(browser, census):
    program = build_sample(census)
    source = program.parent / "main.c"
    source.write_bytes(source.read_bytes().replace(b"{ spin(11); }", b"{ spin(11); } // " + ATTACK.encode() + b"\xff"))
    census.record(program, ATTACK, b"\xff\n")
    page = write_page(census, "--base", "census.data", "--ignore", ATTACK)
    assert "<img" not in page.read_text()
    for view in VIEWS:
        browser.open(page, view=view, q=ATTACK if view == "source" else "")
        assert browser.each("img, b[x]") == [] and "cannot be drawn" not in browser.text()
    assert ATTACK in browser.script("return document.title") and "\\xff\\n" in browser.text("header .clipped")
    for name in SHOWN:
        assert [row["name"] for row in browser.open(page, view="functions", q=name[-12:]).rows()] == [name]
        assert browser.click("tbody a").text(".source .name") == name
        assert f"{FOLDER}/main.c" in browser.text(".source .heading")
    assert ATTACK + "\\xff" in browser.open(page, view="source", fn=SHOWN[0]).text(".lines")
    assert totals_of(browser.open(page, view="flame"), node("huge")) == [HUGE]


def test_a_huge_tree_is_pruned_with_its_totals_intact(browser, census, build):
    levels = 16
    functions = [f"void a{levels}(void) {{}}\nvoid b{levels}(void) {{}}"]
    for level in reversed(range(levels)):
        functions += [f"void {name}{level}(void) {{ a{level + 1}(); b{level + 1}(); }}" for name in "ab"]
    census.record(build("\n".join([*functions, "int main(void) { a0(); }"])))
    report = census.json("report", "--sort", "inclusive")
    page = write_page(census)
    assert page.stat().st_size < 3_000_000
    assert "The page is pruned" in browser.load(page).text()
    note = browser.open(page, view="flame", q="^[ab]0$").text("main > .note")
    paths, left_out = (number(text) for text in re.findall(r"\d[\d,]+", note))
    assert paths > 2 ** (levels + 1) and paths - left_out == 60_000 and "“other”" in note
    assert totals_of(browser, ".node.root") == [report["totals"]["instructions"]]
    assert totals_of(browser, ".found") == [next(row["inclusive"] for row in report["rows"] if row["name"] == "a0")]
    assert "not counting the “other” nodes" in browser.open(page, view="flame", q="a16").text(".found")

    browser.open(page, view="flame", metric="calls").click(node("a9"))
    rows = browser.each(".node", "[e.offsetTop, Number(e.dataset.total), e.classList.contains('other')]")
    assert rows[0][1] == 2 ** (levels + 1 - 9) - 1  # a9 and all below it are called once each
    frames = sum(not is_other for _, _, is_other in rows)
    assert frames < rows[0][1] == frames + sum(total for _, total, is_other in rows if is_other)


def test_many_threads_are_all_counted_and_the_costliest_offered(browser, census, build):
    census.record(build("#include <pthread.h>\nvoid *work(void *n) { for (long i = 0; i < (long)n; i++); return 0; }\n"
                        "int main(void) { pthread_t t; for (long n = 1; n <= 30; n++)\n"
                        "  pthread_create(&t, 0, work, (void *)(n * 100000)), pthread_join(t, 0); }", "-pthread"),
                  flags=["--flat"])
    threads = census.rows("thread")
    browser.load(write_page(census))
    assert figure(browser, "instructions") == sum(row["instructions"] for row in threads)
    assert [number(text) for text in browser.each("[name=slice] option")[1:]] == [row["thread"] for row in threads[:24]]
    assert "all 31 threads, but only the 24 costliest" in browser.text()


def test_a_very_deep_path_draws(browser, census, build):
    census.record(build("void pong(int);\nvoid ping(int n) { if (n) pong(n - 1); else for (; n < 999999; n++); }\n"
                        "void pong(int n) { ping(n); }\nint main(void) { ping(900); }"))
    page = write_page(census)
    for view in "treemap", "sunburst", "flame":
        assert totals_of(browser.open(page, view=view), ".node.root") == [sum(census.counts().values())]


def test_sources_that_moved_are_odd_or_are_left_out(browser, census, build):
    (census.folder / "old").mkdir()
    source = census.folder / "old" / "shop.c"
    source.write_bytes(b"\xef\xbb\xbf" + SHOP.read_bytes().replace(b"\n", b"\r\n").replace(b"\n  ", b"\n\t"))
    census.record(build(source, "-pthread"), 20, flags=["--flat"])
    source.parent.rename(census.folder / "new place")

    def source_view(*options):
        return browser.open(write_page(census, "--main-only", *options), view="source", fn="add_up")

    assert "--source-map" in source_view().text() and browser.each(".lines .run")
    moved = ["--source-map", f"{source.parent}={census.folder}/new place"]
    assert "        long sum = 0;" in source_view(*moved).each(".lines code")
    assert not browser.each(".warning")
    with open(census.folder / "new place" / "shop.c", "a") as edited:
        edited.write("// edited")
    assert "has changed since the recording" in source_view(*moved).text(".source .warning")
    assert "--no-source" in source_view(*moved, "--no-source").text() and set(browser.each(".lines code")) == {""}
    assert "long sum" not in browser.page.read_text()


def test_a_filter_that_leaves_nothing_is_explained(browser, shop):
    page = write_page(shop, "--focus", "no_such_name", "--base", "base.data")
    for view in VIEWS:
        text = browser.open(page, view=view).text()
        assert "--focus no_such_name" in text and not re.search("cannot be drawn|NaN|undefined", text), view


def test_an_incomplete_run_says_so_on_every_view(browser, census, build):
    census.record(build("#include <signal.h>\nint main(void) { raise(SIGKILL); }"), status=137)
    report = census.json("report")
    assert report["warnings"][0].replace("`", "") in browser.load(write_page(census)).text(".warning")
    assert figure(browser, "exit status") == 137
    assert "incomplete" in browser.follow("Flame graph").text(".warning")
