"""Call trees that lag, run ahead or are damaged still add up to the flat count."""
import pytest

from raw_builder import CALL_SPOT, ENTRY_SPOT, LEAF_CODE, NOP, RET, SAMPLE_SOURCE, SIGNAL, START, Log, Raw

FLAT = 100


@pytest.fixture
def imported(census, build):
    """imported(nodes, running) returns the paths' calls and instructions. Edges are named as below."""
    program = build(SAMPLE_SOURCE, language="S")

    def imported(nodes, running, polls=0, top=0):
        raw, start = Raw(options=()), 0x555500000000
        leaf = start + program.read_bytes().index(LEAF_CODE)
        main = leaf + len(LEAF_CODE)
        log = Log(raw, program.name, program)
        mapping = log.file(program, start)
        spots = {10: (ENTRY_SPOT, main), 11: (CALL_SPOT, main), 12: (ENTRY_SPOT, leaf)}
        edges = {"start": (START, 10), "call": (11, 12), "signal": (SIGNAL, 12), "lost": (11, 9999)}
        log.run_code(NOP + RET, FLAT // 2, main, mapping)
        if nodes is not None:
            log.tree(mapping, spots, [(parent, *edges[edge], *counts) for parent, edge, *counts in nodes], running)
        raw.save(census, polls)
        rows = census.rows("path", "--top", top)
        return {" ".join(row["path"]): (row["calls"], row["instructions"]) for row in rows}

    return imported


@pytest.mark.parametrize("polls", [0, 1])
def test_the_running_node_gets_what_the_tree_lacks(census, imported, polls):
    assert imported([(0, "start", 1, 10), (1, "call", 3, 5)], 2, polls) == {"main": (1, 10), "main leaf": (3, 90)}
    assert census.json("report")["complete"]


def test_a_tree_that_is_ahead_is_trimmed(imported):
    assert imported([(0, "start", 1, 70), (1, "call", 3, 40), (1, "signal", 1, 9)], 3) == {
        "main": (1, 70), "main leaf": (3, 30), "main [signal]": (1, 0), "main [signal] leaf": (1, 0)}


@pytest.mark.parametrize("nodes, running", [(None, 0), ([], 0), ([], 77)])
def test_instructions_without_a_tree_have_an_unknown_path(imported, nodes, running):
    assert imported(nodes, running) == {"[unknown]": (0, FLAT)}


@pytest.mark.parametrize("node", [(2, "call", 1, 5), (1, "lost", 1, 5), (1, "call", 1, 2**63), (1, "call", 2**63, 5)])
def test_damage_is_reported(census, imported, node):
    assert sum(instructions for _, instructions in imported([(0, "start", 1, 0), node], 1).values()) == FLAT
    report = census.json("tree")
    assert not report["complete"] and "the raw file is damaged" in report["warnings"][0]


def test_a_path_of_any_depth_is_bounded(imported):
    nodes = [(0, "start", 1, 0)] + [(index, "signal", 0, 0) for index in range(1, 5000)]
    (path, cost), = imported(nodes, len(nodes), top=1).items()
    assert (path.split()[8184:], cost) == (["[truncated]"] + ["[signal]", "leaf"] * 3, (0, FLAT))
