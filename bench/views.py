#!/usr/bin/python3
"""Measure the time and the peak memory of each command that reads a profile, on a tiny profile and a very large one.

    views.py [--only PATTERN] [--cpu] [--keep FOLDER] [OTHER_CENSUS]

The tiny profile is that of /bin/true, and the large one that of g++ on everyday/small.cc, with millions of call paths.
Comparisons take its compilation at -O1 too, and the views of --data a short run of gcc. Views that would print every
path in JSON get --top. Output goes to /dev/null, and a quick command's time is the least of three.
Another build of census gets columns of its own, from profiles that it recorded; `-` marks what it refuses.
The exit status is 1 if a command fails, or if a command of `census --help` is neither measured nor known to read none.
"""
import argparse
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage
from subprocess import DEVNULL

from slowdown import HERE

CENSUS = HERE.parent / "build" / "bin" / "census"
QUICK_SECONDS = 0.05
READ_NO_PROFILE = {"record", "bench", "valgrind", "recover", "instrument", "functions", "snapshot"}
CXX, C = f"g++ -S -o /dev/null {HERE}/everyday/small.cc", f"gcc -S -o /dev/null {HERE}/everyday/small.c"
STARTER = "#include <unistd.h>\nint main(int count, char **words) { return execvp(words[1], words + 1); }"
Figures = tuple[float, float] | None  # seconds and peak megabytes, or None for a failure

# For each file, the options of `record` and the large profile's program.
PROFILES = {
    "census.data": ("--param n=4", f"{CXX} -O2"),
    "3.data": ("--param n=3", f"{CXX} -O1"),
    "2.data": ("--param n=2", f"{CXX} -E"),
    "1.data": ("--param n=1", f"{CXX} -M"),
    "heap.data": ("--heap", f"{CXX} -O0"),
    "trace.data": ("--trace -R ^(_dl_relocate_object|_cpp_lex_direct)$", f"{CXX} -O0"),
    "data.data": ("--data --tool dead-stores", f"{C} -E"),
}
# Each is measured as text and as JSON.
TABLES = [
    *(f"report --by {view}" for view in
      "function module file line block instruction loop thread process region syscall metric".split()),
    "report --by path --top 20",
    "report --by block --disassemble",
    "report --inlined",
    "report --own-code",
    *(f"report --by {view} -i trace.data" for view in ("time", "call")),
    *(f"report --by {view} -i data.data" for view in ("object", "finding --top 20")),
    "tree --top 20",
    "tree --bottom-up --top 20",
    "callers _dl_relocate_object|^malloc$",
    "callees _dl_relocate_object|^walk_tree_1$",
    "mix",
    "mix --by form --per function",
    "annotate _dl_relocate_object|^walk_tree_1$",
    "coverage --system --by block",
    *(f"heap --by {view} -i heap.data --top 20" for view in "site function line time".split()),
    *(f"diff 3.data census.data --by {view}" for view in ("function", "line", "module", "path --top 20")),
    "check 3.data census.data --limit instructions=1%",
    "growth 1.data 2.data 3.data census.data",
]
# In order, since some read what others wrote.
OTHERS = [
    "coverage --system --by line --base 3.data",
    "check 3.data census.data --function-limit inclusive=1%",
    "baseline -o baseline",
    "check baseline census.data --limit instructions=1%",
    "merge -q -o merged.data 3.data census.data",
    "report -i merged.data",
    "report --by rank -i merged.data",
    "store add -q --name compile",
    "store list",
    "store log",
    "diff @HEAD 3.data",
    "symbolize -q -i heap.data --debug-dir debug -o named.data",
    "html -q",
    *(f"export -f {name}" for name in "callgrind cachegrind pprof folded speedscope drcov dot pin-mix hpcrun".split()),
    *(f"export -f {name} --system" for name in ("lcov", "cobertura")),
    "export -f chrome -i trace.data",
    f"export -f perun -i trace.data --origin {'0' * 40}",
]


@dataclass
class Subject:
    """One build of census, in the folder of its profiles of one size."""
    census: Path
    folder: Path
    counts_cpu: bool

    def run(self, command: str) -> Figures:
        """A limit that `check` finds broken is no failure."""
        start = self.clock()
        status = subprocess.call(["/usr/bin/time", "-f", "%M", "-o", "peak", self.census, *command.split()],
                                 cwd=self.folder, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
        seconds = self.clock() - start
        if status not in ((0, 1) if command.startswith("check") else (0,)):
            return None
        return seconds, int((self.folder / "peak").read_text().split()[-1]) / 1024

    def clock(self) -> float:
        return sum(getrusage(RUSAGE_CHILDREN)[:2]) if self.counts_cpu else time.perf_counter()

    def record(self, is_large: bool) -> Figures:
        """Returns the figures of the first recording."""
        self.folder.mkdir(parents=True)
        for git in ("init -q", "-c user.name=bench -c user.email=bench commit -q --allow-empty -m Start"):
            subprocess.run(["git", *git.split()], cwd=self.folder, check=True)
        # A stripped program starts the heap's run, so that `symbolize` has something to find.
        (self.folder / "debug").mkdir()
        subprocess.run("gcc -g -xc - -o debug/start && strip -o start debug/start", shell=True, input=STARTER,
                       text=True, cwd=self.folder, check=True)
        figures = []
        for name, (options, program) in PROFILES.items():
            start = "./start" if name == "heap.data" else ""
            figures.append(self.run(f"record -q -o {name} {options} -- {start} {program if is_large else '/bin/true'}"))
        return figures[0]

    def measure(self, command: str) -> Figures:
        first = self.run(command)
        if not first or first[0] > QUICK_SECONDS:
            return first
        return min(filter(None, [first, self.run(command), self.run(command)]))


def unmeasured_commands() -> set[str]:
    listed = re.findall(r"(?m)^  (\w+)  ", subprocess.check_output([CENSUS, "--help"], text=True))
    return set(listed) - READ_NO_PROFILE - {command.split()[0] for command in TABLES + OTHERS}


def print_row(command: str, results: list[Figures]) -> None:
    cells = (f"{result[0] * 1000:10.1f} {result[1]:6.0f}" if result else "-" for result in results)
    print(*(f"{cell:>17}" for cell in cells), "", command, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", metavar="PATTERN", help="only the commands that match")
    parser.add_argument("--cpu", action="store_true", help="give processor time, for a busy machine")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the profiles here, and use those that are")
    parser.add_argument("other", nargs="?", type=Path, metavar="OTHER_CENSUS")
    args = parser.parse_args()
    if missing := unmeasured_commands():
        sys.exit(f"add these commands to views.py: {' '.join(sorted(missing))}")
    builds = {"this": CENSUS} | ({"other": args.other.resolve()} if args.other else {})
    commands = [*(command + style for command in TABLES for style in ("", " --json")), *OTHERS]
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        subjects = {(size, build): Subject(census, Path(args.keep or scratch, build, size), args.cpu)
                    for size in ("tiny", "large") for build, census in builds.items()}
        print(*(f"{f'{size}, {build}':>17}" for size, build in subjects))
        print(*[f"{'ms':>10} {'MB':>6}"] * len(subjects))
        if not any(subject.folder.exists() for subject in subjects.values()):
            print_row("record", [subject.record(size == "large") for (size, _), subject in subjects.items()])
        for command in filter(re.compile(args.only).search, commands):
            results = {key: subject.measure(command) for key, subject in subjects.items()}
            print_row(command, list(results.values()))
            failed |= not (results["tiny", "this"] and results["large", "this"])
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
