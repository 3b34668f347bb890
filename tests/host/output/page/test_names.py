"""Code that is not one function's own: scripts, libraries under --own-code, and folded functions."""
from harness import ROOT
from page.pages import ONE_BROWSER, assert_table_shows, node, number, write_page

pytestmark = ONE_BROWSER


def test_a_script_s_function_heads_the_overview(browser, census, build):
    python = build(ROOT / "tests/target/engine/scripts/runtime.c", name="python3.12")
    census.record(python, "py::slow:/a.py=900000", "py::quick:/a.py=7", flags=["--script-frames"])
    rows = census.rows("function", "--own-code")
    browser.load(write_page(census))
    assert browser.text("h1").startswith("slow ran") and "--own-code" in browser.text()
    assert browser.each(".card:first-child .label") == [row["name"] for row in rows]
    assert browser.open(browser.page, view="flame").each(".legend span")[0] == rows[0]["module"]


def test_own_code_applies_to_tables_and_a_line_keeps_its_calls(browser, shop):
    page = write_page(shop, "--own-code")
    for view, by, key in ("functions", "function", "name"), ("tables", "line", "function"):
        assert_table_shows(browser.open(page, view=view), shop.rows(by, "--own-code"), key, "instructions")
    called = sum(row["inclusive"] for row in shop.json("callees", "make_prices")["rows"])
    browser.open(page, view="source", fn="make_prices")
    assert [number(text) for text in browser.each(".lines .called:not(:empty)")] == [called]
    inlined = browser.open(page, view="flame").click(node("audit")).state()["zoom"].split(".")[-1]
    assert browser.open(page, view="source", fn="audit", id=inlined).text(".source .name") == "serve"


def test_folded_functions_name_each_other_and_have_their_own_lines(browser, census, build):
    body = "(void) {\n  for (int i = 0; i < 90000; i++) sink++;  // "
    source = (f"volatile int sink;\nvoid left{body}one\n}}\nvoid right{body}two\n}}\n"
              "int main(int count, char **words) { count > 1 ? left() : right(); }")
    census.record(build(source, "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all"))
    top, page = census.rows()[0], write_page(census)
    assert f"with {top['shared_with']}" in browser.open(page, view="flame").click(node(top["name"])).text(".panel")
    for name, other, remark in ("left", "right", "// one"), ("right", "left", "// two"):
        browser.open(page, view="source", fn=name)
        assert f"counts with {other}" in browser.text(".source .heading")
        assert remark in browser.text(".lines [data-hottest]")
        assert number(browser.text(".summary")) == top["instructions"]
        assert [row["name"] for row in browser.open(page, view="functions", q=name).rows()] == [top["name"]]
