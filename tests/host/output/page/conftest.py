import pytest

pytest.register_assert_rewrite("page.pages")
from harness import Census  # noqa: E402
from page.chromium import Chromium  # noqa: E402
from page.firefox import Firefox  # noqa: E402
from page.pages import build_shop, write_page  # noqa: E402


@pytest.fixture(scope="session")
def chromium():
    browser = Chromium()
    yield browser
    browser.quit()


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    browser = Firefox(tmp_path_factory.mktemp("firefox"))
    yield browser
    browser.quit()


@pytest.fixture
def browser(request):
    """Chromium, or each browser after IN_FIREFOX_TOO. No test may leave anything on the console, or make a request."""
    chosen = request.getfixturevalue(getattr(request, "param", "chromium"))
    yield chosen
    assert chosen.troubles() == []


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """census in a folder that has shop.c's profile, with times, arguments and the heap, and a page with a base."""
    census = Census(tmp_path_factory.mktemp("shop"))
    census.program = build_shop(census)
    flags = ["--args", "--heap", "-R", "^(sort_prices|add_up|make_prices|serve)$"]
    census.record(census.program, 150, "and close", flags=[*flags, "-o", "base.data"])
    census.record(census.program, flags=flags)
    census.page = write_page(census, "--base", "base.data", "--view", "overview")
    return census


@pytest.fixture(scope="session")
def flat(tmp_path_factory):
    """The same with nothing but block counts."""
    census = Census(tmp_path_factory.mktemp("flat"))
    census.record(build_shop(census), flags=["--flat"])
    census.page = write_page(census)
    return census
