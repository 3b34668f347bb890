"""A fixture for recordings that run while a test acts on them."""
import contextlib
import os
import signal
from subprocess import PIPE

import pytest


@pytest.fixture
def launch(census):
    """launch(*command, flags=...) starts a recording in a process group of its own, with pipes. The program must first
    print its pid, which becomes the Popen's `program`."""
    started = []

    def launch(*command, flags=(), **options):
        process = census.start("record", "-q", *flags, "--", *command,
                               **{"stdin": PIPE, "stdout": PIPE, "process_group": 0} | options)
        started.append(process)
        process.program = int(process.stdout.readline())
        return process

    yield launch
    for process in started:
        if process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process.program, signal.SIGKILL)
            process.kill()
        with process:
            pass
