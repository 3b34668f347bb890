"""Runs each cmocka program, so that one runner spreads all tests over the cores."""
import pytest

from harness import BUILD, ROOT, run

PROGRAMS = sorted(f"{source.parent.name}_{source.stem}" for source in ROOT.glob("tests/**/*_test.c"))


@pytest.mark.parametrize("name", PROGRAMS)
def test_unit(name, tmp_path):
    result = run(BUILD / "tests" / name, cwd=tmp_path, status=None)
    assert result.returncode == 0, result.stdout + result.stderr
