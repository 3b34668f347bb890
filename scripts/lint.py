#!/usr/bin/python3
"""Run clang-format, clang-tidy, flake8, mypy, eslint, tsc and the include check on the files given, or on all."""
import argparse
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ["src", "include", "tools", "tests", "bench", "scripts", "web"]


def with_suffix(files: list[Path], *suffixes: str) -> list[str]:
    return [str(path) for path in files if path.suffix in suffixes]


def built_by_cmake(build: str) -> set[Path]:
    return {Path(entry["file"]) for entry in json.loads(Path(build, "compile_commands.json").read_text())}


def tidy_command(source: str, build: str, built: set[Path]) -> list[str]:
    """A program that a test or a benchmark builds is checked as they build it: by gcc, with its `// flags:` line."""
    if source.startswith("src/") or Path(source).resolve() in built:
        return ["clang-tidy", "--quiet", "-p", build, source]
    own_flags = re.findall(r"^// flags: (.*)", Path(source).read_text(errors="replace"), re.MULTILINE)
    language = "-std=gnu++17" if source.endswith(".cc") else "-std=gnu17"
    flags = [language, "-Iinclude", "-Wno-unknown-attributes", *" ".join(own_flags).split()]
    return ["clang-tidy", "--quiet", source, "--", *flags]


def commands(files: list[Path], build: str) -> list[list[str]]:
    typed = [path for path in files if "tests" not in path.parts]
    web = [path for path in files if "web" in path.parts]
    built = built_by_cmake(build)
    batches = [
        ([sys.executable, "-m", "mypy"], with_suffix(typed, ".py")),
        ([sys.executable, "-m", "flake8"], with_suffix(files, ".py")),
        (["clang-format", "--dry-run", "--Werror"], with_suffix(files, ".c", ".h", ".cc")),
        (["node_modules/.bin/eslint"], with_suffix(web, ".js")),
    ]
    return [
        [sys.executable, "scripts/check_includes.py"],
        *([["node_modules/.bin/tsc", "--project", "web"]] if web else []),
        *(tool + names for tool, names in batches if names),
        *(tidy_command(source, build, built) for source in with_suffix(files, ".c", ".cc")),
    ]


def passes(command: list[str]) -> bool:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", default="build", help="the folder that has compile_commands.json")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--format", action="store_true", help="reformat the C files instead of checking anything")
    parser.add_argument("paths", nargs="*", default=FOLDERS, help="files or folders, from the project's root")
    args = parser.parse_args()
    os.chdir(ROOT)
    files = sorted(file for path in map(Path, args.paths) for file in [path, *path.rglob("*")] if file.is_file())
    if args.format:
        return subprocess.call(["clang-format", "-i", *with_suffix(files, ".c", ".h", ".cc")], stdin=subprocess.DEVNULL)
    with ThreadPoolExecutor(args.jobs) as pool:
        failures = list(pool.map(passes, commands(files, args.build))).count(False)
    print(f"lint: {failures} checks failed" if failures else "lint: clean")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
