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


TOOL = """#include <census/tool.h>
#include <stdio.h>
static CensusMetric stores;
static void start(void) { stores = census_metric("sevens", "stores"); }
static void look(const CensusBatch *batch) {
  for (const CensusAccess *access = batch->accesses; access < batch->accesses + batch->count; access++) {
    if (access->size != 4 || access->value[0] != 7) continue;
    census_add(stores, access->context, 1);
    dprintf(1, "%u\\n", census_store(access->context));
  }
}
static uint32_t choose(const CensusInstruction *instruction) {
  return instruction->traits & CENSUS_IN_PROGRAM ? CENSUS_WRITE : 0;
}
const CensusTool census_tool = {CENSUS_TOOL("sevens"), .wants = CENSUS_WRITE | CENSUS_VALUES, .start = start,
                                .choose = choose, .accesses = look};
"""


def test_stored_handles_expand(dumper, census, build, tmp_path):
    (tmp_path / "sevens.c").write_text(TOOL)
    tool = compile_with(["--cflags"], tmp_path / "sevens.c", tmp_path / "sevens.so", "-shared", "-D_GNU_SOURCE")
    program = build(SOURCE)
    printed = census.record(program, flags=["--tool", tool], status=3).stdout.split()
    parts = dump(dumper, census)
    [stored] = parts["handle"]
    assert printed == [str(stored["handle"])] * 5
    frames = stored["frames"]
    assert [(frame["function"], frame["line"], frame["inlined"]) for frame in frames[:3]] == \
        [("poke", 4, 1), ("leaf", 7, 0), ("main", 14, 0)]
    assert frames[0]["file"].endswith("program.c") and frames[-1]["function"] == "_start"
    assert re.fullmatch(r"mov .*, 0x0*7", frames[0]["disassembly"])
    assert re.search(rf"^ *{frames[0]['address']:x}:.*movl +\$0x7,", run("objdump", "-d", program).stdout, re.MULTILINE)

    assert [(charge["metric"], charge["amount"], charge["frames"]) for charge in parts["charge"]] == \
        [("sevens", 5, frames)]
    nodes = {node["id"]: node for node in parts["node"]}
    leaf = nodes[stored["node"]]
    assert (leaf["function"], leaf["sevens"], nodes[leaf["parent"]]["sevens"], nodes[0]["sevens"]) == \
        ("leaf", [5, 5], [0, 5], [0, 5])


def test_findings_and_objects(dumper, census, build):
    census.record(build(SOURCE), flags=["--data", "--tool", "dead-stores"], status=3)
    charges = dump(dumper, census)["charge"]
    assert [(charge["metric"], charge["amount"], charge["frames"][0]["function"]) for charge in charges
            if charge.get("variable") == "cell"] == [("bytes_written", 5 * 4, "leaf")]
    assert [(charge["amount"], charge["other_frames"][0]["line"]) for charge in charges
            if charge["frames"][0]["function"] == "poke"] == [(4 * 4, 4)]


def test_refusals(dumper, census):
    assert "does not exist" in census.native(dumper, "missing", status=2).stderr
    (census.folder / "text").write_text("not a profile\n")
    assert "not a" in census.native(dumper, "text", status=2).stderr
    census.record("true", flags=["--flat"])
    assert "--flat" in census.native(dumper, "census.data", status=2).stderr


def test_only_the_public_names_are_exported():
    exported = run("nm", "-D", "--defined-only", "-j", BUILD / "lib/libcensus.so").stdout.split()
    header = (ROOT / "include/census/profile.h").read_text()
    assert set(exported) == set(re.findall(r"\b(census_profile_\w+)\(", header))


def test_the_example_in_the_manual(census, build, tmp_path):
    [code] = re.findall(r"```c\n(.*?)```", (ROOT / "docs/reference/library.md").read_text(), re.DOTALL)
    (tmp_path / "largest.c").write_text(code)
    largest = compile_with(["--cflags", "--libs"], tmp_path / "largest.c", tmp_path / "largest")
    census.record(build(SOURCE, "-fno-builtin"), flags=["--heap"], status=3)
    output = census.native(largest, "census.data", "bytes").stdout
    assert output.startswith("100 in malloc\n") and re.search(r"nest \S*program.c:11 0x\w+ call", output)
