"""census report --by loop, on loops whose counts follow from their text."""
import random
from pathlib import Path

import pytest
from views.assembly import BARE, START

SHAPES = Path(__file__).parent / "loop_shapes.c"
LINES = {text.split("// ")[-1]: number for number, text in enumerate(SHAPES.read_text().splitlines(), 1)}
EXPECTED = {  # depth, entries, iterations
    "nested outer": (1, 2, 6),
    "nested middle": (2, 6, 30),
    "nested inner": (3, 30, 210),
    "do while": (1, 1, 9),
    "search": (1, 2, 42 + 100),
    "idle": (1, 1, 6),
    "switch": (1, 1, 50),
    "first switch": (1, 1, 100),
    "second switch": (1, 1, 37),
    "inner switch": (2, 37, 37 * 11),
    "recursive": (1, 1 + 3 + 9 + 27, 3 + 9 + 27 + 81),
}


def loops(census, *options):
    return [(row["depth"], row["entries"], row["iterations"]) for row in census.rows("loop", *options)]


def record_assembly(census, build, text):
    census.record(build(START + "function _start\n" + text, *BARE, language="S"))


@pytest.mark.parametrize("flags", ["-O0", "-O1", "-O2", "-O2 -no-pie -fno-pie"])
def test_compiled_loops_with_and_without_their_binary(census, build, flags):
    program = build(SHAPES, *flags.split())
    census.record(program)
    expected = dict(EXPECTED)
    if flags == "-O0":  # otherwise, a test before the loop spares it the entries that would do nothing
        expected |= {"triangle outer": (1, 1, 10), "triangle inner": (2, 10, 45), "call": (1, 1, 8)}
    for has_binary in [True, False]:
        report = census.json("report", "--by", "loop", "--main-only")
        by_line = {row["line"]: row for row in report["rows"]}
        found = {name: by_line[LINES[name]] for name in expected}
        assert {name: (row["depth"], row["entries"], row["iterations"]) for name, row in found.items()} == expected
        assert len(report["rows"]) == 14 and by_line[LINES["triangle inner"]]["iterations"] == 45
        assert {row["function"] for row in report["rows"] if row["estimated"]} == (
            set() if has_binary else {"three_switches"})
        assert all(row["estimated"] != has_binary for row in report["rows"] if row["function"] == "three_switches")
        assert bool(report["warnings"]) != has_binary
        outer, middle = found["nested outer"], found["nested middle"]
        assert (outer["first_line"], outer["last_line"]) == (LINES["nested outer"], LINES["nested end"])
        assert (outer["file"], middle["parent"]) == (str(SHAPES), outer["address"])
        assert outer["instructions"] == outer["self_instructions"] + middle["instructions"]
        program.unlink(missing_ok=True)


@pytest.mark.parametrize("text, expected, instructions", [
    ("mov ecx, 9; 1: nop; loop 1b", [(1, 1, 9)], [18]),
    ("mov ecx, 1; 1: nop; dec ecx; jnz 1b", [(1, 1, 1)], [3]),
    ("mov ecx, 9; 1: test ecx, ecx; jz 2f; dec ecx; jmp 1b; 2:", [(1, 1, 9)], [38]),
    ("mov ecx, 9; jmp 2f; 1: dec ecx; 2: test ecx, ecx; jnz 1b", [(1, 1, 9)], [29]),
    ("mov ecx, 9; 1: dec ecx; jz 2f; jmp 1b; 2:", [(1, 1, 9)], [26]),
    ("mov ecx, 40; 1: .rept 4; dec ecx; .endr; jnz 1b", [(1, 1, 10)], [50]),
    ("mov ecx, 9; 1: cmp ecx, 4; je 2f; dec ecx; jnz 1b; 2:", [(1, 1, 6)], [22]),
    ("mov edx, 3; 1: mov ecx, 5; 2: dec ecx; jnz 2b; dec edx; jnz 1b", [(1, 1, 3), (2, 3, 15)], [39, 30]),
    ("mov edx, 3; 1: mov ecx, 5; 2: cmp edx, 1; je 3f; dec ecx; jnz 2b; dec edx; jnz 1b; 3:",
     [(1, 1, 3), (2, 3, 11)], [49, 42]),
    ("mov ebx, 4; 1: mov eax, 39; syscall; dec ebx; jnz 1b", [(1, 1, 4)], [16]),
    ("mov ecx, 9; function label; nop; function next; dec ecx; jnz label", [(1, 1, 9)], [27]),
], ids=["count", "once", "top", "rotated", "jump back", "unrolled", "early exit", "nested", "exit from two",
        "system call", "across symbols"])
def test_assembly_loops(census, build, text, expected, instructions):
    record_assembly(census, build, text + "\nleave_program")
    assert loops(census) == expected
    assert [row["instructions"] for row in census.rows("loop")] == instructions


def test_a_loop_with_two_ways_in_counts_both(census, build):
    record_assembly(census, build, """
  mov edx, 1; call twice; mov edx, 0; call twice; leave_program
function twice
  mov ecx, 5; test edx, edx; jz 2f
1:nop
2:dec ecx; jnz 1b
  ret""")
    [row] = census.rows("loop")
    assert (row["entries"], row["instructions"]) == (2, 15 + 14)


def test_recursion_is_no_loop_and_a_loop_may_start_a_function(census, build):
    record_assembly(census, build, """
  mov edx, 4; call down; leave_program
function down
  mov ecx, 3; call spin; dec edx; jz 1f; call down
1:ret
function spin
  dec ecx; jnz spin; ret""")
    assert loops(census) == [(1, 4, 12)]
    assert "no loop ran" in census.run("report", "--by", "loop", "--focus", "down").stderr


def test_a_call_that_never_returns_closes_no_loop(census, build):
    record_assembly(census, build, """
  jmp 2f
1:call quit
2:jmp 1b
function quit
  leave_program""")
    assert loops(census) == []


def test_computed_gotos_make_one_loop(census, build):
    program = build("""
#define NEXT goto *labels[*code++]
volatile int sink;
__attribute__((noipa)) void interpret(const char *code) {
  static void *labels[] = {&&stop, &&add, &&twice, &&flip};
  NEXT;
add: sink++; NEXT;
twice: sink *= 2; NEXT;
flip: sink ^= 5; NEXT;
stop:;
}
int main(void) { interpret("\\1\\2\\3\\1\\2\\3\\1\\2\\3"); }""", "-O2", "-fno-gcse", "-fno-crossjumping")
    census.record(program)
    assert loops(census, "--focus", "interpret") == [(1, 1, 10)]
    program.unlink()
    assert loops(census, "--focus", "interpret") == [(1, 1, 10)]


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -s"])
def test_a_loop_that_catches(census, build, flags):
    program = build("""
volatile int sink;
struct Guard { ~Guard() { sink = 1; } };
__attribute__((noipa)) void fail(int i) { Guard guard; if (i % 3) throw i; }
__attribute__((noipa)) void retry(int count) {
  for (int i = 0; i < count; i++) try { fail(i); } catch (int) { sink = 2; }
}
int main() { retry(30); }""", *flags.split(), language="cc")
    census.record(program)
    with_binary = census.rows("loop", "--main-only")
    assert loops(census, "--main-only") == [(1, 1, 30)]
    program.unlink()
    assert [row | {"estimated": False} for row in census.rows("loop", "--main-only")] == with_binary


def test_generated_code_libraries_and_threads(census, build):
    census.record(build("""
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
static void (*spin)(long);
static void *work(void *laps) { spin((long)laps); spin((long)laps); return NULL; }
int main(void) {
  spin = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(spin, "\\xff\\xcf\\x75\\xfc\\xc3", 5);  // dec edi; jnz back; ret
  pthread_t other;
  pthread_create(&other, NULL, work, (void *)70);
  spin(5);
  static char digits[5001];
  return pthread_join(other, NULL) + strtol(memset(digits, '0', 5000), NULL, 10);
}""", "-pthread"))
    assert loops(census, "--focus", "[generated]") == [(1, 3, 145)]
    assert loops(census, "--focus", "[generated]", "--thread", "2") == [(1, 2, 140)]
    assert (1, 1, 5000) in loops(census, "--focus", "libc.so.6")
    assert all(row["instructions"] <= census.counts("module")[row["module"]] for row in census.rows("loop")[:3])


def test_a_scalar_loop_stands_out(census, build):
    census.record(build("""
#include <math.h>
float a[1024], b[1024];
__attribute__((noipa)) void packed(void) { for (int i = 0; i < 1024; i++) a[i] += b[i]; }
__attribute__((noipa)) void scalar(void) { for (int i = 1; i < 1024; i++) a[i] = fabsf(a[i - 1]) - (float)i; }
int main(void) { packed(); scalar(); }""", "-O2", "-ftree-vectorize"))
    assert {row["function"]: (row["vector_bits"], row["iterations"], row["flops"])
            for row in census.rows("loop", "--main-only")} == {"packed": (128, 256, 1024), "scalar": (0, 1023, 1023)}


def test_a_rebuilt_binary_is_not_consulted(census, build):
    census.record(build(SHAPES, "-O2"))
    before = loops(census, "--main-only")
    build(SHAPES, "-O1")
    assert loops(census, "--main-only") == before
    assert "estimated, as in three_switches" in census.run("report", "--by", "loop", "--main-only").stderr


def test_inlined_code_counts_as_the_line_of_its_call(census, build):
    census.record(build("""static volatile int sink, count = 5;
static inline void step(int i) { sink = i; }
static inline void walk(void) {
  for (int i = 0, end = count; i < end; i++)
    step(i);
}
int main(void) { walk(); }""", "-O2"))
    [row] = census.rows("loop", "--main-only")
    assert [row[key] for key in ["function", "inlined", "line", "first_line", "last_line"]] == ["main", "walk", 4, 4, 5]


def test_a_loop_that_rewrites_itself(census, build):
    text = "mov ecx, 6; 1: mov al, 0; inc byte ptr [rip + 1b + 1]; dec ecx; jnz 1b; leave_program"
    census.record(build(START + "function _start\n" + text, *BARE, "-Wl,-N,--no-warn-rwx-segments", language="S"))
    assert [(row["entries"], row["iterations"], row["instructions"]) for row in census.rows("loop")] == [(1, 6, 24)]


def random_nest(chance, depth, entries, expected):
    """Loops in a row, each with loops inside. Their counts are appended to `expected`."""
    text = ""
    for _ in range(chance.randint(depth == 1, 3) if depth <= 4 else 0):
        laps, name, counter = chance.randint(1, 5), f".L{len(expected)}", f"r{7 + depth}d"
        expected.append((depth, entries, entries * laps))
        body = "nop\n" + random_nest(chance, depth + 1, entries * laps, expected) + f"dec {counter}\n"
        text += f"mov {counter}, {laps}\n" + chance.choice([
            f"{name}: {body} jnz {name}\n",
            f"{name}: test {counter}, {counter}; jz {name}end; {body} jmp {name}; {name}end:\n",
            f"jmp {name}test; {name}: {body} {name}test: test {counter}, {counter}; jnz {name}\n"])
    return text


def test_random_nests(census, build):
    chance, expected = random.Random(5), []
    record_assembly(census, build, "".join(random_nest(chance, 1, 1, expected) for _ in range(20)) + "leave_program")
    assert sorted(loops(census)) == sorted(expected) and len(expected) > 200
