"""Paths and helpers for the tests. conftest.py offers them as fixtures."""
import json
import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CENSUS_BUILD", ROOT / "build"))
CENSUS = BUILD / "bin" / "census"
TIMEOUT_SECONDS = 120  # only to end a test that hangs
os.environ.pop("DEBUGINFOD_URLS", None)  # no test asks a real server


def run(*command, status=0, **options):
    """Run a command and capture its output as text. Its exit status must be `status`, unless that is None."""
    defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": TIMEOUT_SECONDS}
    if options.get("text", True):
        defaults.update(text=True, errors="surrogateescape")
    if "input" not in options:
        defaults["stdin"] = subprocess.DEVNULL
    result = subprocess.run([word if isinstance(word, bytes) else str(word) for word in command], **defaults | options)
    assert status in (None, result.returncode), f"{command} exited with {result.returncode}:\n{result.stderr}"
    return result


def compile_program(source, output, *flags):
    """Compile a C, C++ or assembly file with debug data. The flags come last, so they may name libraries."""
    run("g++" if source.suffix == ".cc" else "gcc", "-g", "-I", ROOT / "include", source, "-o", output, *flags)
    return output


def wait_until(condition):
    """Return the condition's first true result."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never became true"
        time.sleep(0.01)
    return result


class Census:
    """Runs census in one folder, with a TMPDIR of its own. Options are those of `run`; `env` adds variables."""

    def __init__(self, folder):
        self.folder = folder
        self.tmpdir = folder / "tmp"
        self.tmpdir.mkdir()
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "NO_COLOR")}
        self.env = inherited | {"TMPDIR": str(self.tmpdir), "XDG_CACHE_HOME": str(folder / "cache")}

    def _options(self, options):
        return {"cwd": self.folder} | options | {"env": self.env | options.get("env", {})}

    def run(self, *arguments, **options):
        return run(CENSUS, *arguments, **self._options(options))

    def start(self, *arguments, **options):
        """Start census and return its Popen."""
        return subprocess.Popen([CENSUS, *map(str, arguments)], text=True, **self._options(options))

    def native(self, *command, **options):
        """Run a command without census, in the same folder and environment."""
        return run(*command, **self._options(options))

    def record(self, *command, flags=(), **options):
        """Record a command quietly into census.data."""
        return self.run("record", "-q", *flags, "--", *command, **options)

    def json(self, *arguments, **options):
        """The envelope that a table command prints with --json."""
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def rows(self, by="function", *arguments):
        return self.json("report", "--by", by, *arguments)["rows"]

    def counts(self, by="function", *arguments, column="instructions"):
        """One column of a report, summed by name."""
        counts = {}
        for row in self.rows(by, *arguments):
            counts[row["name"]] = counts.get(row["name"], 0) + row[column]
        return counts
