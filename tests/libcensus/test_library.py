"""libcensus, as a program that is built with pkg-config sees it."""
import json
import os
import re
from pathlib import Path

import pytest

from harness import BUILD, ROOT, run

SOURCE = """#include <stdlib.h>
volatile int cell;
static inline __attribute__((always_inline)) void poke(void) {
  cell = 7;
}
__attribute__((noipa)) void leaf(void) {
  poke();
}
__attribute__((noipa)) void nest(int depth) {
  if (depth) nest(depth - 1);
  else free(malloc(100));
}
int main(void) {
  for (int i = 0; i < 5; i++) leaf();
  nest(3);
  return 3;
}
"""


def compile_with(option, source, output, *flags):
    words = run("pkg-config", *option, "census", env=os.environ | {"PKG_CONFIG_PATH": str(BUILD / "lib/pkgconfig")})
    run("gcc", "-std=c99", "-Wall", "-Wextra", "-Werror", *flags, source, "-o", output, *words.stdout.split())
    return output


@pytest.fixture(scope="module")
def dumper(tmp_path_factory):
    """With the sanitizer, which fails it for a leak or a stray access."""
    return compile_with(["--cflags", "--libs"], Path(__file__).with_name("dump.c"),
                        tmp_path_factory.mktemp("library") / "dump", "-fsanitize=address")


def dump(dumper, census):
    parts = {"run": [], "node": [], "handle": [], "charge": []}
    for line in census.native(dumper, "census.data").stdout.splitlines():
        item = json.loads(line)
        parts[item.pop("is")].append(item)
    return parts


def test_the_walk(dumper, census, build):
    program = build(SOURCE, "-fno-builtin")
    census.record(program, flags=["--heap"], status=3)
    parts = dump(dumper, census)
    assert parts["run"] == [{"program": str(program), "status": 3, "stopped": [3, 77], "knows_too_much": 0}]

    below, seen = {}, {}
    for node in parts["node"]:
        assert node["parent"] not in seen
        seen[node["id"]] = node
        assert node["instructions"][1] == node["instructions"][0] + below.get(node["id"], 0)
        below[node["parent"]] = below.get(node["parent"], 0) + node["instructions"][1]
    assert all(node["depth"] == seen[node["parent"]]["depth"] + 1 for node in parts["node"][:-1])
    report = census.json("report", "--by", "path")
    root = parts["node"][-1]
    assert (root["id"], root["frames"], root["instructions"][1]) == (0, [], report["totals"]["instructions"])
    assert sorted(([frame["function"] for frame in node["frames"][::-1]], *node["instructions"], node["calls"][0])
                  for node in parts["node"][:-1] if node["instructions"][1] or node["calls"][0]) == \
        sorted((row["path"], row["instructions"], row["inclusive"], row["calls"]) for row in report["rows"])

    named = {node["function"]: node for node in parts["node"]}
    assert (named["leaf"]["calls"], named["nest"]["calls"][0], named["nest"]["bytes"]) == ([5, 5], 4, [0, 100])
    entry, call = named["leaf"]["frames"][:2]
    assert (entry["line"], entry["disassembly"], entry["module"]) == (6, "push rbp", "program")
    assert (call["function"], call["line"], call["disassembly"]) == ("main", 14, f"call {entry['address']:#x}")
    assert re.search(f"^0*{entry['address']:x} T leaf$", run("nm", program).stdout, re.MULTILINE)


def test_refusals(dumper, census):
    assert "does not exist" in census.native(dumper, "missing", status=2).stderr
    (census.folder / "text").write_text("not a profile\n")
    assert "not a" in census.native(dumper, "text", status=2).stderr
    census.record("true", flags=["--flat"])
    assert "--flat" in census.native(dumper, "census.data", status=2).stderr


def test_only_the_public_names_are_exported():
    exported = run("nm", "-D", "--defined-only", "-j", BUILD / "lib/libcensus.so").stdout.split()
    assert set(exported) == set(re.findall(r"\b(census_profile_\w+)\(", (ROOT / "include/census/profile.h").read_text()))


def test_the_example_in_the_manual(census, build, tmp_path):
    [code] = re.findall(r"```c\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    (tmp_path / "largest.c").write_text(code)
    largest = compile_with(["--cflags", "--libs"], tmp_path / "largest.c", tmp_path / "largest")
    census.record(build(SOURCE, "-fno-builtin"), flags=["--heap"], status=3)
    output = census.native(largest, "census.data", "bytes").stdout
    assert output.startswith("100 in malloc\n") and re.search(r"nest \S*program.c:11 0x\w+ call", output)
