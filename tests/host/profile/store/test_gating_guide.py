"""The workflow and the limits in docs/gating.md, run as they are written."""
import re
import textwrap

import pytest

from gated import SOURCE, line_of
from harness import CENSUS, ROOT

GUIDE = (ROOT / "docs" / "gating.md").read_text()


@pytest.mark.parametrize("laps, status", [(100000, 0), (110000, 1)])
def test_the_workflow(census, git, tmp_path, laps, status):
    (tmp_path / "perf.limits").write_text(re.search(r"```\n(# perf.limits.*?)```", GUIDE, re.DOTALL)[1])
    (tmp_path / "Makefile").write_text(f"bench:\n\tgcc -g -I '{ROOT}/include' bench.c -o bench\n")
    for text in [SOURCE.read_text(), "\n" + SOURCE.read_text().replace('"parse=", 100000', f'"parse=", {laps}')]:
        (tmp_path / "bench.c").write_text(text)
        git("add", "bench.c")
        git("commit", "-m", "a change")
    runner = {"GITHUB_SHA": git("rev-parse", "HEAD").strip(), "GITHUB_STEP_SUMMARY": "summary.md",
              "GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig"), "PATH": f"{CENSUS.parent}:{census.env['PATH']}"}
    record, check, draw = re.findall(r"run: (?:\|\n)?(.*\n(?: {10}.*\n)*)", GUIDE)
    census.native("sh", "-ec", textwrap.dedent(record), env=runner)
    census.native("sh", "-ec", check, env=runner, status=status)
    summary = (tmp_path / "summary.md").read_text()
    assert ("check failed" if status else "check passed") in summary
    assert (f"bench.c:{line_of('in parse') + 1}" in summary) == bool(status)
    census.native("sh", "-ec", draw, env=runner)
    assert (tmp_path / "difference.html").exists()
