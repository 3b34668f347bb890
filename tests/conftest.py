"""Fixtures that build programs and run census on them."""
import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")
from gated import gated, recorder  # noqa: E402, F401
from harness import Census, compile_program  # noqa: E402


def pytest_configure():
    """A background job or nohup ignores signals that the tests' programs must die of. Exec resets a handler instead."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture
def census(tmp_path):
    """census, run in the test's own folder: census.record(program), then census.counts()["main"]."""
    return Census(tmp_path)


@pytest.fixture
def build(tmp_path):
    """build(source, *flags, name=..., language=...) returns a program in the test's folder.

    The source is a Path, or the program's text in the language "c", "cc" or "S".
    """

    def build(source, *flags, name=None, language="c"):
        if not isinstance(source, Path):
            text, source = source, tmp_path / f"{name or 'program'}.{language}"
            source.write_text(text)
        return compile_program(source, tmp_path / (name or source.stem), *flags)

    return build
