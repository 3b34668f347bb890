"""The manual: its links lead somewhere, and the commands of the README and the tutorial do what the pages show."""
import re
from urllib.parse import urlsplit

import pytest

from harness import BUILD, CENSUS, ROOT

PAGES = sorted((ROOT / "docs").rglob("*.md"))
README, INDEX, TUTORIAL = ROOT / "README.md", ROOT / "docs/README.md", ROOT / "docs/tutorial.md"
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def blocks(page, language):
    return [text for kind, text in FENCE.findall(page.read_text()) if kind == language]


def anchors(page):
    """The ids that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the project."""
    prose = re.sub(r"`[^`]*`", "", FENCE.sub("", page.read_text()))
    targets = [urlsplit(target) for target in re.findall(r"\]\(([^)]+)\)", prose)]
    return [((page.parent / url.path).resolve() if url.path else page, url.fragment)
            for url in targets if not url.scheme]


def test_every_link_and_anchor_resolves():
    assert [f"{page.relative_to(ROOT)}: {file}#{anchor}"
            for page in [README, ROOT / "CHANGELOG.md", *PAGES] for file, anchor in links(page)
            if not file.exists() or anchor and anchor not in anchors(file)] == []


def test_the_index_lists_every_page():
    assert set(PAGES) - {file for file, _ in links(INDEX)} == {INDEX}


def test_sources_name_only_pages_that_exist(census):
    named = census.native("grep", "-rIohE", r"\bdocs/[a-z/-]+\.md", *(
        ROOT / folder for folder in ["src", "include", "tools", "web", "bench", "scripts", "tests"])).stdout.split()
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def words(line):
    """A line of output without what depends on the machine: figures, folders, and which strlen the C library chose."""
    line = re.sub(r"__strlen_\w+", "strlen", re.sub(r"\S*/", "", line))
    return re.findall(r"[A-Za-z_]+", line)


def has_in_order(wanted, found):
    remaining = iter(found)
    return all(word in remaining for word in wanted)


@pytest.fixture
def shell(census):
    """Runs a command as a reader would, in a folder that has the tutorial's program. Returns all that it printed."""
    [source] = blocks(TUTORIAL, "c")
    (census.folder / "lower.c").write_text(source)
    env = {"PATH": f"{CENSUS.parent}:{census.env['PATH']}"}
    return lambda command: census.native("sh", "-ec", f"exec 2>&1\n{command}", env=env).stdout


def steps(page):
    """Each command of a page's sessions, with the output that is shown under it."""
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console")), re.MULTILINE)


def follow(shell, page):
    """Runs a page's sessions. Each line shown must have been printed, though the page may leave out columns."""
    outputs = []
    for command, shown in steps(page):
        outputs.append(shell(command))
        for line in filter(None, shown.splitlines()):
            assert any(has_in_order(words(line), words(printed)) for printed in outputs[-1].splitlines()), \
                f"{command}\ndid not print\n{line}\nbut\n{outputs[-1]}"
    return "".join(outputs)


def test_the_tutorial(census, shell):
    output = follow(shell, TUTORIAL)
    characters = (census.folder / "input.txt").stat().st_size
    assert f"{characters:,}" in TUTORIAL.read_text()
    assert re.search(rf" {characters + 1:,} [^\w\n]+__strlen", output)
    assert float(re.search(r"; percent (\S+)%", output)[1]) < -90
    assert output.endswith("status 1\n") and (census.folder / "census.html").exists()


def test_the_readme(census, shell):
    for command, _ in steps(TUTORIAL)[:2]:  # the program and its input
        shell(command)
    assert "instructions: ./lower" in follow(shell, README)
    making, reading = blocks(README, "sh")
    assert "strlen(text)" in shell(reading) and (census.folder / "census.html").exists()

    # `make test` is what runs this test, and `make demo` would build again. So make only says what they would run.
    demo, test = (shell(f"cd '{ROOT}'; BUILD='{BUILD}' {line.partition('#')[0]} --dry-run")
                  for line in making.splitlines())
    assert "pytest" in test
    script = re.search(r"^scripts/demo\b", demo, re.MULTILINE)[0]
    (census.folder / "bin").symlink_to(CENSUS.parent)
    assert "instructions: sort" in shell(f"'{ROOT / script}' .") and (census.folder / "demo/census.html").exists()
