"""The options and failures of `census html`, without a browser."""
import re

import pytest


@pytest.fixture
def recorded(census, build):
    census.record(build("void _start(void) { __asm__(\"mov $60, %eax; xor %edi, %edi; syscall\"); }", "-nostdlib",
                        "-static"))
    return census


def test_writes_one_file_that_refers_to_nothing_outside(recorded):
    assert "wrote census.html" in recorded.run("html").stderr
    page = (recorded.folder / "census.html").read_text()
    assert re.findall(r'(?:src|href)="([^"]*)"', page) == ["data:,"]
    assert "default-src 'none'" in page
    to_output = recorded.run("html", "-o", "-")
    assert (to_output.stdout, to_output.stderr) == (page, "")


@pytest.mark.parametrize("options, message", [
    (["--view", "flames"], "'flame'"),
    (["-i", "missing.data"], "missing.data"),
    (["--base", "missing.data"], "missing.data"),
    (["--focus", "("], "--focus"),
    (["--source-map", "nonsense"], "OLD=NEW"),
    (["census.data", "census.data"], "--param"),
    (["-o", "no/such/folder.html"], "cannot write no/such/folder.html"),
    (["-o", "/dev/full"], "cannot write /dev/full"),
    (["-o", "census.data"], "is the profile itself"),
    (["--base", "base.data", "-o", "base.data"], "is the profile itself"),
])
def test_a_failure_names_its_cause_and_loses_nothing(recorded, options, message):
    (recorded.folder / "census.html").write_text("an earlier page")
    (recorded.folder / "base.data").write_bytes((recorded.folder / "census.data").read_bytes())

    def files():
        return {path.name: path.read_bytes() for path in recorded.folder.iterdir() if path.is_file()}

    before = files()
    assert message in recorded.run("html", *options, status=2).stderr
    assert files() == before
