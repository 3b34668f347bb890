#!/usr/bin/python3
"""Check that each folder includes only the folders and libraries that it may use."""
import re
import sys
from pathlib import Path
from typing import Iterator

ROOT = Path(__file__).resolve().parent.parent

# Every folder under src/ may also use base. "census" is include/census, the public headers.
MAY_USE = {
    "include/census": "census",
    "tools": "census",
    "src/base": "",
    "src/x86": "Zydis",
    "src/raw": "",
    "src/runtime": "raw",
    "src/engine": "x86 raw",
    "src/measure": "engine runtime x86 raw census",
    "src/agent": "runtime raw",
    "src/binary": "x86 elfutils libiberty",
    "src/select": "binary x86",
    "src/probe": "select binary x86 raw",
    "src/record": "raw binary select probe",
    "src/profile": "SQLite",
    "src/import": "raw binary x86 profile",
    "src/analysis": "profile binary x86",
    "src/export": "analysis profile x86",
    "src/html": "analysis profile x86",
    "src/store": "profile",
    "src/libcensus": "profile analysis x86 census",
    "src/cli": "record import profile analysis export html store select probe",
    "src/manual": "cli",
}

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
    return first if quoted or first == "census" or f"src/{first}" in MAY_USE else None


def problems(root: Path) -> Iterator[str]:
    for path in sorted(path for top in ("src", "include", "tools") for path in (root / top).rglob("*.[chS]")):
        name = path.relative_to(root).as_posix()
        folder = next((folder for folder in MAY_USE if name.startswith(folder + "/")), None)
        if folder is None:
            yield f"{name}: its folder is not in the table in scripts/check_includes.py"
            continue
        allowed = set(MAY_USE[folder].split())
        if folder.startswith("src/"):
            allowed |= {"base", folder.removeprefix("src/")}
        for number, line in enumerate(path.read_text().splitlines(), 1):
            match = INCLUDE.match(line)
            if match and owner_of(match[2], match[1] == '"') not in {None, *allowed}:
                yield f"{name}:{number}: {folder} may not include {match[2]}; it may use {', '.join(sorted(allowed))}"


def main() -> int:
    found = list(problems(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT))
    for problem in found:
        print(problem)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
