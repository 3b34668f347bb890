"""Zoom, search, links, the URL, keys, themes and narrow windows."""
import itertools
import math
import re

import pytest
from selenium.webdriver import Keys

from harness import wait_until
from page.pages import (IN_FIREFOX_TOO, ONE_BROWSER, TREES, VIEWS, assert_table_shows, line_of, node, number, totals_of,
                        write_page)

pytestmark = ONE_BROWSER


def current_view(browser):
    return browser.text(".tabs [aria-current]")


@IN_FIREFOX_TOO
@pytest.mark.parametrize("view", TREES)
def test_a_click_zooms_and_shows_the_source(browser, shop, view):
    browser.open(shop.page, view=view).click(node("sort_prices"))
    assert browser.each(".crumbs a")[-3:] == ["main", "serve", "sort_prices"]
    assert browser.each(".node", "e.ariaLabel") == ["sort_prices"]
    assert "long larger = prices[j];" in browser.text(".panel .lines")
    browser.follow("serve")
    assert browser.each(".node", "e.ariaLabel")[:2] == ["serve", "sort_prices"]
    assert browser.each(".node.inlined", "e.ariaLabel") == ["audit"]
    browser.follow("Open in the source view")
    assert (current_view(browser), browser.text(".source .name")) == ("Source", "serve")


def test_a_block_leads_to_its_line(browser, shop):
    block = shop.rows("block", "--top", 1)[0]
    for state in {"view": "flame", "blocks": 1}, {"view": "blocks"}:
        browser.open(shop.page, **state).click(f'.node.block[data-total="{block["instructions"]}"]')
        assert browser.each(".lines .marked", "Number(e.dataset.line)") == [block["line"]]
        marked = browser.each(".disassembly .marked .cost")
        assert sum(map(number, marked)) == block["instructions"]


def test_tables_and_call_sites_lead_to_lines(browser, shop):
    for view, by in ("tables", "line"), ("loops", "loop"):
        browser.open(shop.page, view=view).click("[data-key=file] a")
        assert browser.each(".lines .marked", "Number(e.dataset.line)") == [shop.rows(by)[0]["line"]]
    browser.open(shop.page, view="functions", fn="sort_prices").follow("12 calls")
    assert "sort_prices(prices, count" in browser.text(".lines .marked")
    assert browser.follow("make_prices").text(".source .name") == "make_prices"


def test_source_and_disassembly_mark_each_other(browser, shop):
    line = line_of("sum += prices")
    browser.open(shop.page, view="source", fn="add_up").click(f'[data-line="{line}"]')
    assert set(browser.each(".disassembly .marked .gutter")) == {str(line)}
    assert "a price is negative" in browser.click(".disassembly .unrun .cost").text(".lines .marked")


def test_depth_limits_the_levels(browser, shop):
    browser.open(shop.page, view="flame").click("[name=depth]").press("2", Keys.ENTER)
    assert len(set(browser.settle().each(".node", "e.offsetTop"))) == 3
    assert not browser.follow("Sunburst").each(node("main"))


@IN_FIREFOX_TOO
def test_search_marks_frames_and_filters_tables(browser, shop):
    browser.open(shop.page, view="flame").press("/", "^(sort|add)_(prices|up)")
    wait_until(lambda: browser.state().get("q") == "^(sort|add)_(prices|up)")
    counts = shop.counts()
    assert set(browser.settle().each(".node.match", "e.ariaLabel")) == {"sort_prices", "add_up"}
    assert totals_of(browser, ".found") == [counts["sort_prices"] + counts["add_up"]]
    assert [row["name"] for row in browser.follow("Functions").rows()] == ["sort_prices", "add_up"]
    assert browser.press(Keys.ESCAPE).each("[type=search]", "e.value") == [""]
    assert len(browser.rows()) == 100
    assert browser.open(shop.page, view="flame", q="op[").text(".found") == "Nothing here matches “op[”"


def test_tables_sort_and_grow(browser, shop):
    browser.open(shop.page, view="functions").follow("calls")
    assert_table_shows(browser, shop.rows("function", "--sort", "calls"), "name", "calls")
    calls = [number(row["calls"]) for row in browser.follow("calls").click("[data-focus=more]").rows()]
    assert calls == sorted(row["calls"] for row in shop.rows())[:400]


def test_the_url_holds_the_state(browser, shop):
    browser.open(shop.page, view="treemap", metric="calls", q="serve", theme="dark", blocks=1, slice=1)
    before = browser.text()
    zoomed = browser.click(node("serve")).text()
    fragment = browser.script("return location.hash")
    assert browser.back().text() == before != zoomed
    assert browser.load(shop.page, fragment).text() == zoomed
    assert browser.each("[type=search], select", "e.value") == ["calls", "1", "serve"]


def test_a_garbled_url_still_draws(browser, shop):
    keys = "slice metric depth zoom path fn id was at line file sort rows row by of top each curve".split()
    for view in VIEWS:
        browser.open(shop.page, view=view, **dict(zip(keys, itertools.cycle(["constructor", "-1e9", "0.5"]))))
        assert not re.search("cannot be drawn|NaN|undefined", browser.text()), view
    assert current_view(browser.open(shop.page, view="%")) == "Overview"


def test_view_picks_the_opening_one(browser, flat):
    assert current_view(browser.load(write_page(flat, "--view", "loops"))) == "Loops"
    assert current_view(browser.press("1")) == "Overview"


@IN_FIREFOX_TOO
def test_keys(browser, shop):
    browser.open(shop.page)
    assert [current_view(browser.press(key)) for key in "[]]"] == ["Growth", "Overview", "Flame graph"]
    browser.press(Keys.DOWN, Keys.DOWN, Keys.RIGHT, Keys.DOWN, Keys.DOWN, Keys.ENTER)
    assert browser.each(".crumbs a")[-1] == "restock"
    assert browser.press(Keys.DOWN, Keys.ENTER).each(".crumbs a")[-1] == "add_up"
    assert browser.press(Keys.BACKSPACE).each(".crumbs a")[-1] == "restock"
    assert browser.press("s").text(".source .name") == "restock"
    assert browser.press("2", Keys.ESCAPE).each(".crumbs a") == ["all"]
    assert browser.press("5", Keys.DOWN).text(".panel .name") == shop.rows()[1]["name"]
    assert "zoom out" in browser.press("?").text("dialog[open]")
    assert not browser.press(Keys.ESCAPE).each("dialog[open]")


def linear(colour):
    channels = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    return [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]


def transformed(matrix, vector):
    return [max(0, sum(a * b for a, b in zip(row, vector))) for row in matrix]


TO_XYZ = [[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]]  # over the white point
# Machado, Oliveira and Fernandes (2009), at full severity.
VISIONS = {
    "typical": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def lab(rgb):
    x, y, z = (t ** (1 / 3) if t > 0.008856 else 7.787 * t + 16 / 116 for t in transformed(TO_XYZ, rgb))
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def colour_of(browser, name):
    return linear(browser.script(f"""const probe = document.body.appendChild(document.createElement('i'));
        probe.style.color = 'var(--{name})';
        try {{ return getComputedStyle(probe).color; }} finally {{ probe.remove(); }}"""))


def contrast(one, other):
    darker, lighter = sorted(transformed(TO_XYZ, colour)[1] + 0.05 for colour in (one, other))
    return lighter / darker


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_colours_are_legible_and_apart_for_the_colour_blind(browser, shop, theme):
    browser.open(shop.page, theme=theme)
    fills = [f"fill-{name}" for name in [0, 1, 2, 3, 4, "rest"]]
    for group in fills, ["fill-more", "fill-less", "fill-rest"], [f"series-{index}" for index in range(5)]:
        colours = {name: colour_of(browser, name) for name in group}
        for (vision, matrix), pair in itertools.product(VISIONS.items(), itertools.combinations(group, 2)):
            assert math.dist(*(lab(transformed(matrix, colours[name])) for name in pair)) > 15, (vision, pair)
    texts = [*(("on-fill", fill) for fill in fills), ("ink", "heat"), ("faint", "raised"), ("link", "chosen")]
    for ink, ground in texts:
        assert contrast(colour_of(browser, ink), colour_of(browser, ground)) >= 4.5, (ink, ground)


def test_the_theme_follows_the_system_until_it_is_chosen(browser, shop):
    def is_dark():
        return sum(colour_of(browser, "paper")) < 1

    for scheme in "dark", "light":
        browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                       {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        browser.open(shop.page)
        assert is_dark() == (scheme == "dark")
        browser.press("t")
        assert is_dark() == (scheme == "light")


@IN_FIREFOX_TOO
def test_no_view_is_wider_than_a_phone(browser, shop):
    browser.resize(390, 800)
    try:
        for view in VIEWS:
            browser.open(shop.page, view=view)
            assert browser.script("return document.documentElement.scrollWidth") <= 390, view
            assert all(height > 100 for height in browser.each(".chart, .plot, .code", "e.offsetHeight")), view
    finally:
        browser.resize(*browser.USUAL_SIZE)


def test_small_windows_show_every_tab_and_the_chosen_row_s_panel(browser, shop):
    try:
        browser.resize(900, 700)
        assert all(browser.open(shop.page, view="source").each(".tabs a", "e.getBoundingClientRect().right <= 900"))
        browser.resize(400, 800)
        assert browser.open(shop.page, view="functions").each(".panel", "e.getBoundingClientRect().top")[0] < 650
    finally:
        browser.resize(*browser.USUAL_SIZE)
