"""Each tool against its definition, worked out byte by byte, on random loads and stores that overlap."""
import random
from collections import Counter, namedtuple

import pytest

from harness import Census, compile_program
from tools.findings import by_key, findings

LAPS, STEPS, SPAN = 3, 400, 200
# The span lies across two pages of shadow memory.
HEAD = """char memory[1 << 20] __attribute__((aligned(1 << 19)));
void work(void); int main(void) { for (int i = 0; i < %d; i++) work(); }
void work(void) {
""" % LAPS
BASE = (1 << 19) - SPAN // 2
REGISTERS = {1: "mov %al", 2: "mov %ax", 4: "mov %eax", 8: "mov %rax", 16: "movups %xmm0"}

Step = namedtuple("Step", "line kind offset size byte")


def instruction(step):
    move, register = REGISTERS[step.size].split()
    place = f"memory+{BASE + step.offset}(%rip)"
    if step.kind == "load":
        return f"{move} {place}, {register}"
    return f"mov ${step.byte * 0x0101010101010101}, %rax; movq %rax, %xmm0; movlhps %xmm0, %xmm0; " \
           f"{move} {register}, {place}"


@pytest.fixture(scope="module", params=[1, 4])
def program(request, tmp_path_factory):
    """The steps that run, in order, and a function that gives a tool's findings about them."""
    choose = random.Random(request.param)
    grain = request.param  # offsets are this far apart
    first = HEAD.count("\n") + 1
    steps = [Step(first + i, choose.choice(["load", "store", "store"]), choose.randrange(4, SPAN, grain),
                  choose.choice(list(REGISTERS)), choose.choice([0, 0, 0, 1])) for i in range(STEPS)]
    census = Census(tmp_path_factory.mktemp("random"))
    (census.folder / "steps.c").write_text(HEAD + "".join(f'asm("{instruction(step)}");\n' for step in steps) + "}")
    compile_program(census.folder / "steps.c", census.folder / "steps")

    def found(tool):
        census.record("./steps", flags=["--tool", tool])
        return [row for row in findings(census) if row["path"][-1] == "work"
                and (tool == "footprint" or first <= row["frames"][-1]["line"] < first + STEPS)]

    return steps * LAPS, found


def lines(row):
    return row["frames"][-1]["line"], row["other_frames"][-1]["line"] if "other_frames" in row else None


def places(step):
    return range(step.offset, step.offset + step.size)


def test_dead_stores(program):
    steps, found = program
    expected, unread = Counter(), {}
    for step in steps:
        for place in places(step):
            writer = unread.pop(place, None)
            if step.kind == "store":
                unread[place] = step.line
                expected[writer, step.line] += writer is not None
    assert by_key(found("dead-stores"), lines) == +expected


def test_silent_stores(program):
    steps, found = program
    expected, memory, writers = Counter(), Counter(), {}
    for step in (step for step in steps if step.kind == "store"):
        is_silent = all(memory[place] == step.byte for place in places(step))
        for place in places(step):
            expected[step.line, writers.get(place)] += is_silent
            memory[place], writers[place] = step.byte, step.line
    assert by_key(found("silent-stores"), lines) == +expected


def test_redundant_loads(program):
    steps, found = program
    expected, memory, loaded, loaders = Counter(), Counter(), {}, {}
    for step in steps:
        is_redundant = all(loaded.get(place) == memory[place] for place in places(step))
        for place in places(step):
            if step.kind == "store":
                memory[place] = step.byte
            else:
                expected[step.line, loaders.get(place)] += is_redundant
                loaded[place], loaders[place] = memory[place], step.line
    assert by_key(found("redundant-loads"), lines) == +expected


def test_footprint(program):
    steps, found = program
    row, = found("footprint")
    assert row["value"] == len({place for step in steps for place in places(step)}) + 16  # rbp and the return address


@pytest.mark.parametrize("grain", [1, 64])
def test_reuse(program, grain):
    steps, found = program
    between_laps = 6  # pop, ret, i++, i < LAPS, call and push
    expected, uses = Counter(), {}
    for index, step in enumerate(steps):
        time, unit = index + index // STEPS * between_laps, (BASE + step.offset) // grain
        if unit in uses:
            distance = time - uses[unit][0] - 1
            expected[step.line, uses[unit][1], distance and 1 << distance.bit_length() - 1, "memory"] += 1
        uses[unit] = time, step.line
    assert by_key(found(f"reuse,grain={grain}"), lambda row: (*lines(row), row["distance"], row["object"])) == expected
