"""What the page's tests share: the sample program, and the comparison of a drawn table with --json."""
import itertools
import re
from pathlib import Path

import pytest

from harness import compile_program

ONE_BROWSER = pytest.mark.xdist_group("browser")
IN_FIREFOX_TOO = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)
SHOP = Path(__file__).parent / "shop.c"
VIEWS = ["overview", "flame", "treemap", "sunburst", "functions", "blocks", "source", "loops", "mix", "arguments",
         "heap", "objects", "findings", "tables", "benchmarks", "diff", "growth"]
TREES = ["flame", "treemap", "sunburst"]

page_numbers = itertools.count()


def build_shop(census):
    return compile_program(SHOP, census.folder / "shop", "-O0", "-pthread")


def line_of(text):
    return next(number for number, line in enumerate(SHOP.read_text().splitlines(), 1) if text in line)


def write_page(census, *options):
    path = census.folder / f"page {next(page_numbers)}.html"
    census.run("html", "-o", path, *options)
    return path


def number(text):
    """The first whole number in a text."""
    return int(re.search(r"[-+]?\d+", text.replace(",", "").replace("−", "-"))[0])


def node(name):
    return f'.node[aria-label="{name}"]'


def totals_of(browser, selector):
    return browser.each(selector, "Number(e.dataset.total)")


def figure(browser, label):
    return number(browser.text(f'[data-figure="{label}"] b'))


def assert_table_shows(browser, rows, *keys):
    """The drawn table is the first of these rows of --json."""
    expected = [[row.get(key) for key in keys] for row in rows[:100]]
    assert expected
    drawn = browser.rows()
    assert len(drawn) == len(expected)
    for cells, values in zip(drawn, expected):
        for key, value in zip(keys, values):
            assert (number(cells[key]) if isinstance(value, int) else cells[key] or None) == value, (key, cells)
