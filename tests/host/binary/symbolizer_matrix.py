#!/usr/bin/env python3
"""Compare names, lines and inlined frames with llvm-symbolizer's, for each compiler, form of debug data and linker.

Usage: symbolizer_matrix.py BUILD [WORD ...]. It checks the builds whose names have all the words, and needs g++,
clang++, rustc, lld, mold, dwp and LLVM's tools. LLVM_SYMBOLIZER names another version of the peer; 16 and
earlier miss inlined frames in some split units.
"""
import itertools
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ADDRESSES = 1000
LINKERS = ["bfd", "lld", "mold"]
SPLIT4, SPLIT5 = "-gsplit-dwarf -gdwarf-4", "-gsplit-dwarf -gdwarf-5"
# For each form: the compiler's flags, and the tool that packages its .dwo files.
FORMS = {
    "g++": {"plain": ("", None), "lto": ("-flto", None), "dwo4": (SPLIT4, None), "dwo5": (SPLIT5, None),
            "dwp2": (SPLIT4, "dwp")},
    "clang++": {"plain": ("", None), "lto": ("-flto", None), "thin": ("-flto=thin", None), "dwo4": (SPLIT4, None),
                "dwo5": (SPLIT5, None), "dwp2": (SPLIT4, "llvm-dwp-19"), "dwp5": (SPLIT5, "llvm-dwp-19"),
                "single": ("-gsplit-dwarf=single", None)},
    "rustc": {"plain": ("", None), "lto": ("-Clto", None), "unpacked": ("-Csplit-debuginfo=unpacked", None),
              "packed": ("-Csplit-debuginfo=packed", None),
              "packed5": ("-Csplit-debuginfo=packed -Cdwarf-version=5", None)},
}


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def build(folder, compiler, form, linker):
    """Objects that another linker's build has left in the folder are used again."""
    flags, packager = FORMS[compiler][form]
    program = folder / linker
    if compiler == "rustc":
        output_of("rustc", "-O", "-g", *flags.split(), f"-Clink-arg=-fuse-ld={linker}", HERE / "sample.rs",
                  "-o", program, cwd=folder)
        return program
    options = ["-O2", "-g", *flags.split()]
    if not (folder / "sorting.o").exists():
        output_of(compiler, *options, "-c", HERE / "sample.cc", HERE / "sorting.cc", cwd=folder)
    output_of(compiler, *options, f"-fuse-ld={linker}", "-rdynamic", "sample.o", "sorting.o", "-o", program, cwd=folder)
    if packager:
        output_of(packager, "-o", f"{program}.dwp", "sample.dwo", "sorting.dwo", cwd=folder)
    return program


def position(frame):
    return f"{os.path.normpath(frame['FileName'])}:{frame['Line']}" if frame["FileName"] else "??:0"


def differences(inspect, program):
    """Return those at the seeded addresses, and how many of them are in inlined code."""
    rows = [line.split("\t") for line in output_of(inspect, "functions", program).splitlines()]
    rows = [row for row in rows if row[2] == "0" and row[10] != "??:0"]
    if any("sample.rs:" in row[10] for row in rows):  # the standard library is built one way only
        rows = [row for row in rows if "sample" in row[7] + row[10]]
    places = [(int(row[0]) + offset, row) for row in rows for offset in range(int(row[1]))]
    places = random.Random(1).sample(places, ADDRESSES)
    question = "".join(f"{address:#x}\n" for address, _ in places)
    ours = output_of(inspect, "lines", program, input=question).splitlines()
    peer = os.environ.get("LLVM_SYMBOLIZER", "llvm-symbolizer-19")
    theirs = output_of(peer, "--output-style=JSON", "--no-demangle", "-e", program, input=question).splitlines()
    found = []
    for (address, row), line, answer in zip(places, ours, theirs, strict=True):
        frames = json.loads(answer)["Symbol"]
        expected = [position(frames[0])]
        for inner, outer in itertools.pairwise(frames):
            expected += [inner["FunctionName"], position(outer)]
        if line.split("\t") != expected or re.sub("@.*", "", frames[-1]["FunctionName"]) not in [row[9], *row[11:]]:
            found.append(f"{address:#x}: {row[9]} {line.split()}, not {frames[-1]['FunctionName']} {expected}")
    return found, sum("\t" in line for line in ours)


def check(inspect, folder, compiler, form, linker):
    program = build(folder, compiler, form, linker)
    packed = list(folder.glob("*.dwo")) if FORMS[compiler][form][1] else []
    for path in packed:
        path.rename(path.with_suffix(".away"))
    result = differences(inspect, program)
    for path in packed:
        path.with_suffix(".away").rename(path)
    return result


def main():
    inspect, failed = Path(sys.argv[1]).resolve() / "tests" / "binary_inspect", False
    for compiler, form in ((compiler, form) for compiler in FORMS for form in FORMS[compiler]):
        with tempfile.TemporaryDirectory() as folder:
            for linker in LINKERS:
                is_possible = (compiler, form, linker) != ("g++", "lto", "lld")  # lld cannot load GCC's plug-in
                if not is_possible or not set(sys.argv[2:]) <= {compiler, form, linker}:
                    continue
                found, inlined = check(inspect, Path(folder), compiler, form, linker)
                print(f"{compiler} {form} {linker}: {len(found)} of {ADDRESSES} differ; {inlined} are inlined",
                      *found[:3], sep="\n  ", flush=True)
                failed |= bool(found)
    return failed


if __name__ == "__main__":
    sys.exit(main())
