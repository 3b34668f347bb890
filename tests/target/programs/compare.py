#!/usr/bin/env python3
"""Check that each program behaves under a command prefix as it does natively.

    compare.py 'census record -q -o {tmp}/p --' [FILE_OR_FOLDER ...]

Builds each C or C++ file (with its `// flags:` line), runs it both ways, and compares standard output
and exit status; death by signal N equals status 128+N. {tmp} is a scratch folder.
"""
import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

TIMEOUT_S = 20


def build(source: Path, folder: str) -> str:
    flags = re.search(r"^// flags: (.*)", source.read_text(), re.MULTILINE)
    program = os.path.join(folder, source.stem)
    compiler = "g++" if source.suffix == ".cc" else "gcc"
    extra = flags[1].split() if flags else []
    subprocess.run([compiler, "-O2", "-g", "-pthread", source, "-o", program, *extra], check=True)
    return program


def run(command: list[str], folder: str, errors: int = subprocess.DEVNULL) -> tuple[int | str, bytes]:
    with tempfile.TemporaryFile() as out:
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=out, stderr=errors, cwd=folder, start_new_session=True
        )
        try:
            status = child.wait(TIMEOUT_S)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            return "timeout", b""
        out.seek(0)
        return (128 - status if status < 0 else status), out.read()


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    places = [Path(p) for p in sys.argv[2:]] or [Path(__file__).resolve().parent]
    sources = [f for p in places for f in (sorted(p.glob("[!.]*.c*")) if p.is_dir() else [p])]
    failed = 0
    for source in sources:
        with tempfile.TemporaryDirectory() as folder:
            program = build(source, folder)
            prefix = [word.replace("{tmp}", folder) for word in shlex.split(sys.argv[1])]
            native, observed = run([program], folder), run([*prefix, program], folder)
        if observed != native:
            failed += 1
            output = "same" if observed[1] == native[1] else "different"
            print(f"{source.name}: status {observed[0]} (native {native[0]}), {output} output", flush=True)
    print(f"{len(sources) - failed} passed, {failed} failed")
    return int(failed > 0 or not sources)


if __name__ == "__main__":
    sys.exit(main())
