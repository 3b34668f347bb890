"""census functions: its rows, and each selection option."""
import json
import re
from pathlib import Path

import pytest
from harness import compile_program, run

SOURCE = Path(__file__).parent / "shapes.c"
LOOPS = {"looping", "weak_loop", "nested", "forever"}
DEFAULT = {"main", "straight", *LOOPS}
OWN = DEFAULT | {"tiny", "tiny_too", "indirect", "greets"}


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return compile_program(SOURCE, tmp_path_factory.mktemp("shapes") / "shapes")


def rows(census, *arguments, **options):
    return {row["name"]: row for row in census.json("functions", *arguments, **options)["rows"]}


def selected(census, *arguments, **options):
    return set(rows(census, *arguments, "--list", "selected", **options))


def test_rows(census, shapes):
    found = rows(census, shapes)
    listing = run("objdump", "-d", "--no-show-raw-insn", shapes).stdout
    for address, size, name in re.findall(r"^(\w+) (\w+) [TtW] (.*)", run("nm", "-S", shapes).stdout, re.M):
        row = found[name]
        assert (row["address"], row["size"], row["module"]) == (int(address, 16), int(size, 16), "shapes")
        assert sum(row["categories"].values()) == row["instructions"]
        if name in OWN:
            assert row["instructions"] == len(re.search(f"<{name}>:\n(.*?)\n\n", listing, re.S)[1].splitlines())
    nested, tiny = found["nested"], found["tiny"]
    assert (nested["loops"], nested["outer_loops"], nested["blocks"]) == (2, 1, 7)
    assert (nested["visibility"], found["weak_loop"]["linkage"]) == ("protected", "weak")
    assert found["indirect"]["signature"] == "int indirect(int (*)(int))"
    assert found["main"]["signature"] == "int main(int, char **)"
    assert tiny["reason"] == f"{tiny['instructions']} instructions, under --min-instructions 64"


def test_takes_the_options_of_every_table(census, shapes):
    assert selected(census, shapes, "--main-only") == DEFAULT
    report = census.json("functions", shapes, "--thread", "1", "--process", "1", "--region", "1")
    assert report["rows"] and "runs nothing" in report["warnings"][0]


def test_every_rule_gives_its_verdict(census, shapes):
    row = rows(census, shapes, "-E", "tiny", "-I", "tiny")["tiny"]
    assert {rule: verdict for rule, verdict in row["rules"].items() if verdict != "pass"} == {
        "function-exclude": "reject", "function-include": "accept", "min-instructions": "reject"}
    assert (row["selected"], row["reason"]) == (False, "--function-exclude 'tiny' matches")


@pytest.mark.parametrize("options, expected", [
    ("", DEFAULT),
    ("-I tiny", DEFAULT | {"tiny"}),
    ("-I ^tiny", DEFAULT | {"tiny", "tiny_too"}),
    ("-E loop -E main", {"straight", "nested", "forever"}),
    ("-R tiny -R greet", {"tiny", "greets"}),
    ("--module-restrict shapes.c", OWN),
    ("--module-restrict shapes.c -R tiny", {"tiny"}),
    ("--module-include shapes.c", OWN),
    ("--module-exclude shapes -I tiny", set()),
    ("--caller-include puts", DEFAULT | {"greets"}),
    ("--caller-include ^puts$", DEFAULT | {"greets"}),
    ("--dynamic-callsites --module-exclude shapes.c -E ^_", set()),
    ("--dynamic-callsites -R main -E ^_", {"main", "indirect"}),
    ("--instruction-exclude idiv", DEFAULT - {"nested"}),
    ("--min-instructions 100", {"main", "straight"}),
    ("--min-instructions 1000 --min-instructions-loop 0", {"main", *LOOPS}),
    ("--min-instructions-loop 1000", {"main", "straight"}),
    ("--min-address-range 200", {"main", "straight"}),
    ("--min-address-range 1 -E ^_|tm_clones|frame_dummy", OWN),
    ("--min-address-range-loop 50", {"main", "straight", "nested"}),
    ("--linkage local,WEAK", {"main", "looping", "weak_loop"}),
    ("--visibility protected", {"main", "nested"}),
    ("--main-function greets", DEFAULT - {"main"} | {"greets"}),
    ("--label return,args -R ^int.*char", {"main"}),
])
def test_options(census, shapes, options, expected):
    assert selected(census, shapes, *options.split()) == expected


def test_lists_labels_and_disassembly(census, shapes):
    assert set(rows(census, shapes, "--list", "excluded")) == set(rows(census, shapes)) - DEFAULT
    assert set(rows(census, shapes, "--list", "coverage", "--linkage", "local")) == selected(census, shapes, "-R", ".")
    [row] = rows(census, shapes, "--focus", "looping", "--label", "file,line,return,args", "--disassemble").values()
    assert row["label"] == "void looping(int) [shapes.c:15]"
    code = row["disassembly"]
    assert (code[0]["text"], code[0]["address"], len(code)) == ("push rbp", row["address"], row["instructions"])
    assert sorted({(line["block"], line["loop_depth"]) for line in code}) == [(1, 0), (2, 1), (3, 1), (4, 0)]
    assert re.search(r"tiny .*\n.*push rbp", census.run("functions", shapes, "--focus", "tiny", "--disassemble").stdout)


def test_calls_through_the_got_are_direct(census, build):
    program = build(SOURCE, "-fno-plt")
    assert selected(census, program, "--caller-include", "puts") == DEFAULT | {"greets"}
    assert "greets" not in selected(census, program, "--dynamic-callsites")


def test_cpp_names_and_clones(census, build):
    program = build("""
        namespace ns { struct List { int operator[](int) const; }; int List::operator[](int i) const { return i; }
        __attribute__((noinline)) static int load(int a, int b) { return a * b; } }
        int main(int n, char **) { return ns::load(n, 77) + ns::load(n + 1, 77); }""", "-O2", language="cc")
    for pattern in "ns::List::operator[]", "ns::List::operator[](int) const", "_ZNK2ns4ListixEi":
        assert selected(census, program, "-R", pattern) == {"ns::List::operator[]"}
    assert selected(census, program, "-R", "ns::load") == {"ns::load.constprop.0"}


def test_an_anchored_identifier_finds_its_mangled_forms_and_no_other(census, build):
    program = build("""int step(int) { return 1; } int step(long) { return 2; } int steps() { return 3; }
                       namespace inner { int step() { return 4; } } int main() {}""", language="cc")
    found = census.json("functions", program, "--list", "selected", "-R", "^step$")["rows"]
    assert {row["full_name"] for row in found} == {"step(int)", "step(long)"}


def test_rules_about_patching_apply_only_to_it(census, build):
    program = build("""
        .macro function name; .globl \\name; .type \\name, @function; \\name:
        .endm
        .macro end name; .size \\name, . - \\name
        .endm
        function _start; mov $1, %eax; hlt; end _start
        function tight; xor %eax, %eax; ret; end tight
        function tight_exit; mov $1, %eax; call *%rax; ret; end tight_exit
        function loops_early; nop; 1: dec %rdi; jnz 1b; ret; end loops_early
        function shared; mov $1, %eax; 2: mov $2, %ecx; ret; end shared
        function intruder; mov $3, %eax; jmp 2b; end intruder
        function roomy; mov $4, %eax; jmp shared; end roomy
        """, "-nostdlib", "-static", language="S")
    everything = [program, "-R", "."]
    assert len(selected(census, *everything)) == 7
    assert selected(census, *everything, "--probe") == {"roomy", "loops_early"}
    assert selected(census, *everything, "--probe", "--traps") == {"roomy", "tight", "tight_exit", "loops_early"}
    overlapping = selected(census, *everything, "--probe", "--allow-overlapping")
    assert overlapping == {"roomy", "loops_early", "shared", "intruder"}
    assert set(rows(census, program, "--list", "overlapping")) == {"shared", "intruder"}


def test_the_environment_supplies_options_and_is_named(census, shapes):
    env = {"CENSUS_FUNCTION_RESTRICT": "tiny", "CENSUS_TRAPS": "yes", "CENSUS_MIN_INSTRUCTIONS": "1,000"}
    assert selected(census, shapes, env=env) == {"tiny"}
    assert selected(census, shapes, "-R", "greets", env=env) == {"greets"}
    assert "CENSUS_FUNCTION_RESTRICT=tiny" in census.run("functions", shapes, env=env).stderr
    assert "CENSUS_TRAPS must be" in census.run("functions", shapes, env={"CENSUS_TRAPS": "2"}, status=2).stderr


@pytest.mark.parametrize("option, value, near", [
    ("-I", "stright", "straight"), ("--module-exclude", "shaeps.c", "shapes.c"), ("--caller-include", "tinny", "tiny"),
    ("--main-function", "mian", "main")])
def test_a_pattern_that_matches_nothing_suggests_near_names(census, shapes, option, value, near):
    assert f"did you mean '{near}'" in census.json("functions", shapes, option, value)["warnings"][0]
    assert census.run("functions", shapes, option, value, "--werror", status=2).stdout == ""


@pytest.mark.parametrize("arguments, message", [
    (["-I", "a("], "not a valid regular expression"), (["--linkage", "week"], "did you mean 'weak'"),
    (["--label", ""], "choose from file"), (["--functions-from", "absent"], "cannot open absent"),
    (["--functions-from", "/dev/null"], "lists no function"), (["--functions-from", "/dev/zero"], "not UTF-8"),
    (["--log-file", "absent/log"], "cannot write"), (["--log-file", "/dev/full"], "No space")])
def test_bad_options_get_one_line(census, shapes, arguments, message):
    [line] = census.run("functions", shapes, *arguments, status=2).stderr.splitlines()
    assert message in line


def test_decisions_are_logged(census, shapes, tmp_path):
    result = census.run("functions", shapes, "--verbose", "--log-file", "log")
    for text in result.stderr, (tmp_path / "log").read_text():
        assert "shapes: selected looping: has a loop\n" in text


@pytest.mark.parametrize("form", ["--names", "--csv", "--json"])
def test_a_printed_list_can_be_read_back(census, shapes, tmp_path, form):
    listed = ["--list", "selected"] if form == "--names" else []
    (tmp_path / "list").write_text(census.run("functions", shapes, "-R", "tiny$|nested", form, *listed).stdout)
    assert selected(census, shapes, "--functions-from", "list") == {"tiny", "nested"}


@pytest.mark.parametrize("text", [
    "\ufefftiny\r\n\r\n  nested\t\r\n", "# chosen\ntiny  # small\rnested\u00a0", '"tiny"\n"nested"\ntiny\n',
    "My list\nName; Selected\ntiny;TRUE\n;\ngreets;FALSE\nnested;\n", json.dumps(["tiny", "nested"])])
def test_lists_as_users_save_them(census, shapes, tmp_path, text):
    (tmp_path / "my list").write_bytes(text.encode())
    assert selected(census, shapes, "--functions-from", "my list", "--werror") == {"tiny", "nested"}


def test_mistakes_in_a_list_are_named(census, shapes, tmp_path):
    for text, status, message in [("tiny\nnsted\n", 0, "did you mean 'nested'"),
                                  ('{"rows":\n[', 2, "list:2: not valid"),
                                  (census.run("functions", shapes).stdout, 2, "make it with --names")]:
        (tmp_path / "list").write_text(text)
        assert message in census.run("functions", shapes, "--functions-from", "list", status=status).stderr
