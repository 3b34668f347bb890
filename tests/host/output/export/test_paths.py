"""The exports of call paths, through their readers."""
import re

import pytest

from export import decoders, readers
from export.sample import HUGE, NAMES, SHOWN, export, line_of, read, summed
from measure.pathed import build_with_spin

SPINS = {"markup": 23, "separators": 25, "lines": 27, "formula": 29, "numbered": 31}


def as_text(name):
    """A name from JSON, which can hold control characters, as the other formats have it."""
    return re.sub("[\0-\x1f]", lambda match: "\\n" if match[0] == "\n" else f"\\x{ord(match[0]):02x}", name)


def reported_stacks(census, *options):
    return summed((tuple(row["path"]), row["instructions"]) for row in census.json("tree", *options)["rows"])


def by_names(stacks):
    return summed((tuple(frame[0] for frame in stack), value) for stack, value in stacks.items())


def folded(census, *options):
    lines = export(census, "folded", *options).read_text().split("\n")[:-1]
    stacks = {stack: int(cost) for stack, cost in (line.rsplit(" ", 1) for line in lines)}
    assert len(stacks) == len(lines)
    return stacks


def test_callgrind_annotate_has_each_function_s_own_cost(sample):
    total, costs = readers.callgrind_annotate(export(sample, "callgrind"))
    assert total == sum(costs.values()) == sample.total
    assert summed((name, cost) for (_, name), cost in costs.items()) == summed(
        (as_text(row["full_name"]), row["instructions"]) for row in sample.rows())
    assert costs["???", "huge"] == HUGE and costs["main.c", "twin"] == 3 * costs["other.c", "twin"]
    assert all(("main.c", name) in costs for name in SHOWN)


def test_callgrind_annotate_has_inclusive_costs_in_the_sources_folder(sample):
    _, costs = readers.callgrind_annotate(export(sample, "callgrind"), "--inclusive=yes", cwd=sample.folder)
    for row in sample.rows("function", "--focus", r"main\.c", "--main-only"):
        if row["name"] not in ("main", "worker", "handler"):  # the reader lists one that another file calls twice
            assert costs["main.c", as_text(row["name"])] == row["inclusive"]


def test_callgrind_annotate_shows_calls_at_their_lines(sample):
    text = read("callgrind_annotate", "--show-percs=no", "--threshold=100", "--auto=no", "--context=99",
                export(sample, "callgrind"), sample.program.parent / "main.c")
    assert re.search(r"// calls twin\n *624 +=> .*main.c:twin \(3x\)\n", text)
    assert re.search(r"// recurses\n *0 +=> .*main.c:descend \(4x\)\n", text)


def test_pprof_has_every_stack(sample):
    kind, stacks = readers.pprof(export(sample, "pprof"))
    assert kind == "instructions/count"
    assert by_names(stacks) == {tuple(map(as_text, path)): cost for path, cost in reported_stacks(sample).items()}
    wrapped, = (stack for stack in stacks if ("wrap", "main.c", line_of("in wrap")) in stack[:-1])
    assert wrapped[-3] == ("main", "main.c", line_of("calls wrap")) and stacks[wrapped] == 101
    top = read("go", "tool", "pprof", "-top", "-nodefraction=0", sample.folder / "export.pprof")
    assert "File: sample\n" in top and f"100% of {sample.total} total" in top
    assert re.search(f"^{HUGE} .* {HUGE} .* huge$", top, re.MULTILINE)


def test_pprof_can_start_at_an_inlined_function(sample):
    _, stacks = readers.pprof(export(sample, "pprof", "--root", "wrap"))
    assert by_names(stacks) == reported_stacks(sample, "--root", "wrap") and by_names(stacks)["wrap", "spin"] == 101


def test_flamegraph_has_the_totals(sample):
    widths = readers.flamegraph(export(sample, "folded"))
    assert widths["all"] == sample.total and widths["huge"] == HUGE
    assert widths["main"] == sample.counts(column="inclusive")["main"]
    assert widths["=1+\\xff\\xc3_42"] == 7 + SPINS["formula"]


def test_a_folded_name_is_one_frame(sample):
    stacks = folded(sample, "--root", "main")
    for function, (_, name) in NAMES.items():
        assert stacks[f"main;{name.replace(';', ':').replace(' 42', '_42')};spin"] == SPINS[function]
    assert stacks["main;descend;spin"] == 5 * 41 and stacks["main;wrap;spin"] == 101
    assert sum(stacks.values()) == sample.counts(column="inclusive")["main"]


def test_speedscope_has_every_stack(sample):
    profile, stacks = readers.speedscope(export(sample, "speedscope"))
    assert (profile["unit"], profile["endValue"]) == ("none", sample.total)
    assert stacks == reported_stacks(sample)


def test_graphviz_draws_the_functions_and_calls(sample):
    nodes, arrows = readers.graphviz(export(sample, "dot", "--root", "main", "--main-only"))
    figures = summed(((node[0], line.split()[1]), readers.number(line.split()[0]))
                     for node in nodes for line in node[2:])
    for name in "main", "ping", "pong", "descend", "twin", "huge":
        assert figures[name, "inclusive"] == sample.counts(column="inclusive")[name]
    assert (figures["huge", "own"], figures["descend", "calls"]) == (HUGE, 5)
    assert arrows["descend", "descend"] == ["4 calls"]
    assert arrows["pong", "spin"] == ["2 calls", "162 inclusive (0.0%)"]
    assert all(("main", name) in arrows for name in SHOWN)


def test_a_pruned_graph_keeps_the_total(sample):
    nodes, _ = readers.graphviz(export(sample, "dot", "--top", "12", warning="the 12 costliest of"))
    assert len(nodes) == 13 and nodes[-1][0].endswith("other functions")
    assert sum(readers.number(line.split()[0]) for node in nodes for line in node if " own (" in line) == sample.total


def test_graphviz_takes_a_very_long_name(census, build):
    name = "f" * 40000
    census.record(build(f"void {name}(void) {{}} int main(void) {{ {name}(); }}"))
    _, arrows = readers.graphviz(export(census, "dot", "--root", "main"))
    assert [callee[:5] for _, callee in arrows] == ["fffff"]


def test_hpcrun_has_the_tree_of_call_sites(sample):
    header, metrics = decoders.hpcrun(export(sample, "hpcrun"))
    assert (header["program-name"], header["program-path"]) == ("sample", str(sample.program))
    assert sum(metrics["instructions"].values()) == sample.total
    row, = (row for row in sample.rows("path") if row["path"][-1] == "huge")
    path, = (path for path, cost in metrics["instructions"].items() if cost == HUGE)
    assert [address for _, address in path] == [frame["address"] for frame in row["frames"]]
    assert path[-1][0] == str(sample.program) and metrics["calls"][path] == 1


def test_hpcrun_of_main_s_subtree(sample):
    _, metrics = decoders.hpcrun(export(sample, "hpcrun", "--root", "main"))
    assert sum(metrics["instructions"].values()) == sample.counts(column="inclusive")["main"]
    assert [len(path) for path, cost in metrics["instructions"].items() if cost == HUGE] == [2]


def test_hpcrun_gives_a_folder_a_file_for_each_thread(sample):
    sample.run("export", "--format", "hpcrun", "-o", "measurements/")
    files = [decoders.hpcrun(path) for path in sorted((sample.folder / "measurements").glob("sample-*.hpcrun"))]
    assert [(header["thread-id"], header["THREAD"]) for header, _ in files] == [("0", 0), ("1", 1)]
    assert [sum(metrics["instructions"].values()) for _, metrics in files] == [
        row["instructions"] for row in sample.rows("thread")]


def test_hpcrun_files_have_plain_names(census, build):
    census.record(build("int main(void) {}").rename(census.folder / "=a b\n\x1b[1m"))
    census.run("export", "--format", "hpcrun", "-o", "measurements/")
    assert [path.name.split("-")[0] for path in (census.folder / "measurements").iterdir()] == ["_a_b___1m"]


def test_perun_has_a_resource_for_each_path(sample):
    header, resources = decoders.perun(export(sample, "perun", "--origin", "a" * 40))
    assert (header["type"], header["origin"]) == ("mixed", "a" * 40)
    assert sum(resource["exclusive"] for resource in resources) == sample.total
    assert sum(resource["amount"] for resource in resources if not resource["caller"]) == sample.total
    spins = {tuple(resource["caller"].split("#")[:2]): resource["amount"] for resource in resources
             if resource["uid"] == "spin"}
    for function, (_, name) in NAMES.items():
        assert spins[name.replace("#", "_"), "main"] == SPINS[function]
    descend, = (resource for resource in resources if resource["uid"] == "descend")
    assert descend["source-lines"] == list(range(line_of("recurses") - 1, line_of("recurses") + 3))


TOTALS = {
    "callgrind": lambda path: readers.callgrind_annotate(path)[0],
    "pprof": lambda path: sum(readers.pprof(path)[1].values()),
    "folded": lambda path: readers.flamegraph(path)["all"],
    "speedscope": lambda path: readers.speedscope(path)[0]["endValue"],
    "dot": lambda path: readers.number(re.search(r': ([\d,]+)"\];', path.read_text())[1]),
    "hpcrun": lambda path: sum(next(iter(decoders.hpcrun(path)[1].values())).values()),
    "perun": lambda path: sum(resource["exclusive"] for resource in decoders.perun(path)[1]),
}


@pytest.mark.parametrize("format", TOTALS)
def test_a_thread_and_a_metric_are_chosen(sample, format):
    worker = sample.rows("thread")[1]
    assert TOTALS[format](export(sample, format, "--thread", worker["tid"])) == worker["instructions"]
    assert TOTALS[format](export(sample, format, "--metric", "calls", "--root", "descend")) == 5 + 5


@pytest.mark.parametrize("option", ["--focus", "--ignore"])
def test_filters_choose_the_paths_that_report_does(sample, option):
    _, stacks = readers.speedscope(export(sample, "speedscope", option, "pong"))
    assert stacks == reported_stacks(sample, option, "pong")


def test_main_only_charges_libraries_to_their_callers(sample):
    stacks = folded(sample, "--main-only", "--root", "main")
    assert stacks["main;handler;spin"] == 121
    assert sum(stacks.values()) == sample.counts(column="inclusive")["main"]


def test_a_flat_profile_gives_functions_without_calls(census, build):
    census.record(build_with_spin(build, "int main(void) { spin(500); }"), flags=["--flat"])
    total = census.json("report")["totals"]["instructions"]
    found, costs = readers.callgrind_annotate(export(census, "callgrind", warning="without --flat"))
    assert (found, costs["???", "spin"]) == (total, 1001)
    stacks = by_names(readers.pprof(export(census, "pprof", warning="without --flat"))[1])
    assert (sum(stacks.values()), stacks["spin", ]) == (total, 1001)
    for format in "folded", "speedscope", "dot", "perun", "hpcrun":
        assert "--flat" in census.run("export", "--format", format, status=2).stderr


def test_perun_has_blocks_by_path(census, build):
    census.record(build_with_spin(build, "int main(void) { spin(500); }"), flags=["--per-path"])
    _, resources = decoders.perun(export(census, "perun", "--root", "main"))
    assert sorted((resource["caller"], resource["amount"]) for resource in resources
                  if resource["uid"].startswith("BBL#spin#")) == [("spin#main", 1), ("spin#main", 1000)]
