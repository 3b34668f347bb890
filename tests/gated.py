"""Recordings of gated.c, shared by the tests of diff, check and store."""
import functools
import shutil

import pytest

from harness import ROOT, Census, compile_program

SOURCE = ROOT / "tests" / "gated.c"


def line_of(comment):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(comment))


@pytest.fixture(scope="session")
def recorder(tmp_path_factory):
    census = Census(tmp_path_factory.mktemp("gated"))
    program = compile_program(SOURCE, census.folder / "gated")
    usual = {"parse": 100000, "below_parse": 100000, "render": 200000, "below_render": 100000, "calls": 100,
             "blocks": 10, "size": 1000, "fill": 1000, "signal": "00", "status": 0}

    @functools.cache
    def record(*flags, **settings):
        path = census.folder / f"{len(list(census.folder.glob('*.data')))}.data"
        census.record(program, *(f"{name}={value}" for name, value in (usual | settings).items()),
                      flags=["--reproducible", "-o", path, *flags], status=None)
        return path

    return record


@pytest.fixture
def gated(recorder, tmp_path):
    """gated("new.data", "--heap", parse=101000) puts that recording in the test's folder, and returns its name."""

    def place(name, *flags, **settings):
        shutil.copy(recorder(*flags, **settings), tmp_path / name)
        return name

    return place
