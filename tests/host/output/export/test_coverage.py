"""lcov, Cobertura and drcov, against `census coverage`."""
from pathlib import Path
from xml.etree import ElementTree

import pytest

from export import decoders, readers
from export.sample import FOLDER, SHOWN, export, line_of, read, summed
from harness import CENSUS

BRANCHES = "--rc", "lcov_branch_coverage=1"
ASSEMBLY = "no line data for 2 functions"


def lines(census):
    return {(row["file"], row["line"]): row["executions"] for row in census.json("coverage", "--by", "line")["rows"]}


def expected_totals(census):
    executions = lines(census).values()
    ways = [row[way] for row in census.json("coverage", "--by", "branch")["rows"] if "line" in row
            for way in ("taken", "not_taken")]
    return {"lines": (sum(map(bool, executions)), len(executions)), "functions": (14, 15),
            "branches": (sum(map(bool, ways)), len(ways))}


def test_lcov_and_genhtml_agree_with_coverage(sample):
    path = export(sample, "lcov", warning=ASSEMBLY)
    assert readers.lcov_totals(read("lcov", "--summary", path, *BRANCHES)) == expected_totals(sample)
    assert readers.lcov_totals(read("genhtml", path, "-o", path.parent / "html", *BRANCHES)) == expected_totals(sample)


def test_lcov_s_own_totals_and_counts(sample):
    records = [line.partition(":")[::2] for line in export(sample, "lcov", warning=ASSEMBLY).read_text().split("\n")]
    sums = summed((key, int(value)) for key, value in records if key in ("LH", "LF", "FNH", "FNF", "BRH", "BRF"))
    assert {"lines": (sums["LH"], sums["LF"]), "functions": (sums["FNH"], sums["FNF"]),
            "branches": (sums["BRH"], sums["BRF"])} == expected_totals(sample)
    unreached, one_way = line_of("never reached"), line_of("one way")
    assert {("DA", f"{line_of('calls twin')},3"), ("DA", f"{unreached},0"), ("FNDA", "5,descend"), ("FNDA", "0,unrun"),
            ("BRDA", f"{unreached},0,0,-"), ("BRDA", f"{one_way},0,0,0"), ("BRDA", f"{one_way},0,1,1"),
            *(("FNDA", "1," + name.replace(",", ";")) for name in SHOWN)} <= set(records)


def test_lcov_keeps_the_instances_of_a_template_apart(census, build):
    census.record(build("template <class A, class B> void f() {}\n"
                        "int main(int argc, char **) { f<int, char>(); if (argc > 1) f<int, long>(); }", language="cc"))
    assert readers.lcov_totals(read("lcov", "--summary", export(census, "lcov")))["functions"] == (2, 3)


def test_copies_in_two_programs_are_merged(census, build):
    program = build("int main(int argc, char **argv) {\n  if (argc > 1)\n    return 0;\n}")
    census.record("sh", "-c", f"{program}; {build(program.with_suffix('.c'), '-no-pie', name='copy')} argument")
    path = export(census, "lcov")
    assert "FNDA:2,main\nFNF:1\n" in path.read_text()
    assert readers.lcov_totals(read("lcov", "--summary", path, *BRANCHES))["branches"] == (2, 2)


def test_a_cobertura_parser_agrees_with_coverage(sample):
    path = export(sample, "cobertura", warning=ASSEMBLY)
    files, root, totals = readers.cobertura(path), ElementTree.parse(path).getroot(), expected_totals(sample)
    assert [file["file"] for file in files] == [f"{FOLDER}/main.c", f"{FOLDER}/other.c"]
    assert {(str(Path(root.findtext("sources/source"), file["file"])), line["line"]): line["hit"]
            for file in files for line in file["lines"]["details"]} == lines(sample)
    for kind, total in totals.items():
        assert tuple(sum(file[kind][key] for file in files) for key in ("hit", "found")) == total
    for kind, rate in ("lines", "line-rate"), ("branches", "branch-rate"):
        assert (int(root.get(f"{kind}-covered")), int(root.get(f"{kind}-valid"))) == totals[kind]
        assert float(root.get(rate)) == round(totals[kind][0] / totals[kind][1], 6)
    assert {name.replace("\uffff", "\\uffff") for name in SHOWN} < {
        function["name"] for function in files[0]["functions"]["details"]}


def test_a_source_map_gives_the_paths(sample):
    path = export(sample, "lcov", "--source-map", f"{sample.program.parent}=/checkout", warning=ASSEMBLY)
    assert "\nSF:/checkout/main.c\n" in path.read_text()


def test_a_source_name_that_no_format_can_hold_stays_text(census, build):
    census.record(build("int main(void) {}", name="=a\nend_of_record\n\udcff"))
    path = export(census, "lcov", warning="will not find")
    assert "=a\\nend_of_record\\n\\xff.c\n" in path.read_text()
    assert readers.lcov_totals(read("lcov", "--summary", path))["lines"] == (1, 1)
    file, = readers.cobertura(export(census, "cobertura", warning="will not find"))
    assert file["file"] == "=a\\nend_of_record\\n\\xff.c"
    for format in "callgrind", "folded", "speedscope", "dot", "pin-mix", "perun":
        assert "\nend_of_record" not in export(census, format).read_text()
    assert decoders.drcov(export(census, "drcov")) and decoders.hpcrun(export(census, "hpcrun"))


def test_drcov_has_the_blocks_that_ran(sample):
    blocks = decoders.drcov(export(sample, "drcov"))
    rows = sample.json("coverage", "--by", "block")["rows"]
    own = {block[1:] for block in blocks if block[0].endswith("/sample")}
    assert rows and all(((row["address"], row["bytes"]) in own) == bool(row["executions"]) for row in rows)
    assert {(Path(name).name, address + i) for name, address, size in blocks for i in range(size)} == {
        (row["module"], row["address"] + i) for row in sample.rows("block") for i in range(row["bytes"])}


def test_drcov_splits_a_long_block_and_leaves_out_generated_code(census, build):
    census.record(build("""
        #include <sys/mman.h>
        int main(void) {
          char *code = mmap(0, 1, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
          *code = 0xc3;
          ((void (*)(void))code)();
          asm(".rept 10000; movabs $1, %rax; .endr");
        }""", "-no-pie"))
    blocks = decoders.drcov(export(census, "drcov", warning="in no ELF file"))
    (_, address, size), (_, following, rest) = (block for block in blocks if block[2] > 30000)
    assert (size, following) == (65530, address + size) and size + rest >= 100000


OPTIMISED = """
    #include <cstdlib>
    volatile long sink;
    __attribute__((noinline)) long leaf(int n)
    {
      long sum = 0;
      for (int i = 0; i < n; i++) sum += i * i % 7;
      return sum;
    }
    void unrun(int n) {
      sink = n;
    }
    static inline void only_inlined(int n) {
      sink += n;
    }
    void also_inlined(int n) {
      sink -= n;
    }
    int main(int argc, char **) {
      auto never = [](int n) {
        sink = 3 * n;
      };
      void (*volatile keep)(int) = never;
      only_inlined(argc);
      also_inlined(argc);
      if (argc > 5)
        goto late;
      sink = 1; if (0) { late: if (sink) keep(1); }
      return leaf(argc * 100) == 1;
    }"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_lcov_2_finds_functions_and_branches_consistent_with_lines(census, build, level):
    census.record(build(OPTIMISED, level, language="cc"))
    functions, branches = decoders.lcov(export(census, "lcov"))
    assert (functions["_Z4leafi"], functions["_Z5unruni"], functions["_Z12also_inlinedi"]) == (1, 0, 1)
    rows = census.json("coverage", "--by", "function")["rows"]
    assert {(row["symbol"], bool(row["covered_functions"])) for row in rows} <= {
        (symbol, bool(count)) for symbol, count in functions.items()}
    assert branches == 2 * len(census.json("coverage", "--by", "branch")["rows"])


def test_lcov_2_accepts_a_large_optimised_program(census):
    census.record(CENSUS, "--help")
    census.run("export", "--format", "lcov", "-o", "own.info")
    assert decoders.lcov(census.folder / "own.info")[0]["main"] == 1
