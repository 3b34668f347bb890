"""The options, errors and files of `census export`."""
import os
import pty

import pytest

from export.sample import export

FORMATS = "callgrind cachegrind pprof folded speedscope chrome lcov cobertura drcov dot pin-mix perun hpcrun".split()
OF_ANY_PROFILE = [format for format in FORMATS if format not in ("chrome", "cobertura")]  # the second has a time stamp


@pytest.mark.parametrize("options, advice", [
    ("", ", ".join(FORMATS)),
    ("--format prof", "did you mean 'pprof'?"),
    ("--format chrome", "--trace"),
    ("--format folded --metric time", "--time"),
    ("--format pprof --metric bytes", "--heap"),
    ("--format perun --metric bytes", "--heap"),
    ("--format dot --metric dead_bytes", "--tool"),
    ("--format hpcrun --findings", "--tool"),
    ("--format lcov --metric calls", "lcov has no use for --metric, which is for callgrind,"),
    ("--format perun --min-duration 5", "--metric time"),
    ("--format folded --root (", "--root"),
])
def test_an_error_names_the_remedy_and_keeps_the_file(sample, options, advice):
    (sample.folder / "kept").write_text("kept")
    assert advice in sample.run("export", "-o", "kept", *options.split(), status=2).stderr
    assert (sample.folder / "kept").read_text() == "kept" and not list(sample.folder.glob(".census-*"))
    assert not sample.run("export", *options.split(), status=2).stdout


@pytest.mark.parametrize("format", ["lcov", "cobertura"])
def test_coverage_needs_lines(census, build, format):
    census.record(build("int main(void) {}", "-g0"))
    assert "build it with -g" in census.run("export", "--format", format, status=2).stderr


@pytest.mark.parametrize("format", OF_ANY_PROFILE)
def test_standard_output_gets_the_same(sample, format):
    sample.run("export", "--format", format, "-o", "same")
    assert sample.run("export", "--format", format.upper(), text=False).stdout == (sample.folder / "same").read_bytes()
    assert "No space left" in sample.run("export", "--format", format, "-o", "/dev/full", status=2).stderr
    reader, writer = os.pipe()
    os.close(reader)
    assert "pipe" not in sample.run("export", "--format", format, stdout=writer, status=None).stderr
    os.close(writer)


@pytest.mark.parametrize("format", [format for format in OF_ANY_PROFILE if format != "lcov"])
def test_a_pattern_that_matches_nothing_says_so(sample, format):
    export(sample, format, "--focus", "no_such_function", warning="no_such_function")


def test_the_profile_and_the_terminal_are_spared(sample):
    assert "the profile itself" in sample.run("export", "-f", "folded", "-o", "./census.data", status=2).stderr
    assert "No such file" in sample.run("export", "-f", "folded", "-o", "missing/file", status=2).stderr
    reader, terminal = pty.openpty()
    assert "-o" in sample.run("export", "--format", "pprof", stdout=terminal, status=2).stderr
    os.close(terminal)
    os.close(reader)
