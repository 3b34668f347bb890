#!/usr/bin/python3
"""Check that each folder includes only the folders and libraries that it may use, and that no includes form a cycle."""
import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Iterator

ROOT = Path(__file__).resolve().parent.parent

# A header is included by the last name of its folder here. Every folder under src/ may also use base. "census" is
# include/census, the public headers.
MAY_USE = {
    "include/census": "census",
    "tools": "census",
    "src/common/base": "",
    "src/common/x86": "Zydis",
    "src/common/raw": "",
    "src/target/runtime": "raw",
    "src/target/engine": "x86 raw",
    "src/target/measure": "engine runtime x86 raw census",
    "src/target/agent": "runtime raw",
    "src/host/binary": "x86 elfutils libiberty",
    "src/host/profile": "raw SQLite",
    "src/host/record/select": "binary x86",
    "src/host/record/probe": "select binary x86 raw",
    "src/host/record/launch": "raw binary profile select probe",
    "src/host/record/import": "raw binary x86 profile",
    "src/host/query": "profile binary x86",
    "src/host/views": "query profile binary x86",
    "src/host/compare": "views query profile binary x86",
    "src/host/output/export": "views query profile x86",
    "src/host/output/html": "compare views query profile x86",
    "src/host/output/libcensus": "views query profile x86 census",
    "src/host/cli": "raw launch import select probe profile query views compare export html",
}
NAMES = {Path(folder).name for folder in MAY_USE}

LIBRARIES = {
    "Zydis": r"Zydis/|Zycore/",
    "elfutils": r"elfutils/|libelf\.h|gelf\.h|dwarf\.h",
    "libiberty": r"libiberty/",
    "SQLite": r"sqlite3\.h",
}

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def owner_of(header: str, quoted: bool) -> str | None:
    """The folder or library that a header belongs to, or None for the system's and for generated tables."""
    if re.fullmatch(r"\w+\.inc", header):
        return None
    for library, pattern in LIBRARIES.items():
        if re.match(pattern, header):
            return library
    first = header.split("/")[0]
    return first if quoted or first in NAMES else None


def cycles(uses: dict[str, set[str]]) -> Iterator[str]:
    """A module is a source file and the header of the same name. None may come back to itself by includes."""
    while True:
        try:
            TopologicalSorter(uses).prepare()
            return
        except CycleError as error:
            cycle = error.args[1][::-1]
        yield "these modules include each other: " + " -> ".join(cycle)
        uses[cycle[0]].remove(cycle[1])


def problems(root: Path) -> Iterator[str]:
    uses: dict[str, set[str]] = {}
    for path in sorted(path for top in ("src", "include", "tools") for path in (root / top).rglob("*.[chS]")):
        name = path.relative_to(root).as_posix()
        folder = next((folder for folder in MAY_USE if name.startswith(folder + "/")), None)
        if folder is None:
            yield f"{name}: its folder is not in the table in scripts/check_includes.py"
            continue
        allowed = set(MAY_USE[folder].split())
        if folder.startswith("src/"):
            allowed |= {"base", Path(folder).name}
        module = path.relative_to((root / folder).parent).with_suffix("").as_posix()
        for number, line in enumerate(path.read_text().splitlines(), 1):
            match = INCLUDE.match(line)
            if not match or not (owner := owner_of(match[2], match[1] == '"')):
                continue
            if (used := match[2].removesuffix(".h")) != module:
                uses.setdefault(module, set()).add(used)
            if owner not in allowed:
                yield f"{name}:{number}: {folder} may not include {match[2]}; it may use {', '.join(sorted(allowed))}"
    yield from cycles(uses)


def main() -> int:
    found = list(problems(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT))
    for problem in found:
        print(problem)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
