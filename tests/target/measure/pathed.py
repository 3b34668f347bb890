"""Builds programs around spin.h, and reads their call paths."""
from pathlib import Path

HEADERS = "".join(f"#include <{name}.h>\n" for name in "pthread setjmp signal stdlib ucontext unistd sys/wait".split())


def build_with_spin(build, text, *flags, **options):
    """Tail calls appear only where the program writes them in assembly."""
    return build(HEADERS + '#include "spin.h"\n' + text, "-O1", "-pthread", "-I", Path(__file__).parent, *flags,
                 **options)


def spun(laps, calls=1):
    """The calls and instructions of so many calls of spin."""
    return calls, calls * (2 * laps + 1)


def paths(census, *options, start="main"):
    """Calls and own instructions by path, from `start` on, whatever the call sites. Checks the total on the way."""
    report = census.json("report", "--by", "path", *options)
    assert options or sum(row["instructions"] for row in report["rows"]) == report["totals"]["instructions"]
    result = {}
    for row in report["rows"]:
        names = [frame["function"] for frame in row["frames"] if not frame.get("inlined")]
        if start in names:
            key = " ".join(names[names.index(start):])
            calls, instructions = result.get(key, (0, 0))
            result[key] = calls + row["calls"], instructions + row["instructions"]
    return result


def ending_in(name, found):
    return {path: cost for path, cost in found.items() if path.split()[-1] == name}


def functions(census, *options):
    return {row["name"]: row for row in census.rows("function", *options)}
