"""Blocks and loops of compiled code, as census functions reports them."""
import pytest
from harness import run

CASES = "".join(f"case {i}: for (int j = 0; j < n; j++) sink += {i} * j; break;" for i in range(7))
LABELS = "".join(f"op{i}: sink += {i}; goto *table[*code++];" for i in range(5))
PROGRAM = f"""
#include <stdlib.h>
volatile int sink;
void dispatch(const int *code, int n) {{ for (;;) switch (*code++) {{ {CASES} default: return; }} }}
void two_tables(int a, int n) {{ switch (a) {{ {CASES} }} sink = 1; switch (sink) {{ {CASES} }} }}
void threaded(const char *code) {{
  static void *table[] = {{&&op0, &&op1, &&op2, &&op3, &&op4, &&stop}};
  goto *table[*code++]; {LABELS} stop:;
}}
__attribute__((noipa)) void die(void) {{ sink = 1; exit(1); }}
void dies_in_loop(void) {{ for (;;) die(); }}
int main(void) {{}}
"""


def rows(census, program, *options):
    return {row["name"]: row for row in census.json("functions", program, *options)["rows"]}


@pytest.mark.parametrize("flags", ["-O0", "-O1", "-O2", "-O0 -fno-pie -no-pie", "-O1 -fno-pie -no-pie",
                                   "-O1 -fcf-protection"])
def test_loops_through_jump_tables(census, build, flags):
    found = rows(census, build(PROGRAM, *flags.split()))
    assert (found["dispatch"]["loops"], found["dispatch"]["outer_loops"]) == (8, 1)
    assert (found["two_tables"]["loops"], found["two_tables"]["outer_loops"]) == (14, 14)
    assert found["threaded"]["outer_loops"] == 1
    assert found["dies_in_loop"]["loops"] == 0


def test_a_loop_that_only_an_exception_closes(census, build):
    program = build("""
        __attribute__((noipa)) void attempt() { throw 1; }
        __attribute__((noipa)) void maybe(int n) { if (n) attempt(); }
        void retry(int n) { for (;;) try { maybe(n); return; } catch (int) { n--; } }
        int main() {}""", "-O2", language="cc")
    found = rows(census, program)
    assert "retry(int) [clone .cold]" in run("nm", "-C", program).stdout
    assert found["retry"]["loops"] == 1 and "retry.cold" not in found
    run("strip", program)
    stripped = rows(census, program)[f"program+{found['retry']['address']:#x}"]
    assert all(stripped[key] == found["retry"][key] for key in ("loops", "blocks", "instructions", "size"))


def test_data_in_code_and_overlapping_instructions(census, build):
    [row] = rows(census, build("""
        .globl _start
        _start: jmp 1f
        .byte 0x06, 0x06
        1: je 2f + 1
        2: lock incl (%rdi)
        ret
        """, "-nostdlib", "-static", language="S"), "--disassemble").values()
    assert [line["text"].split()[0] for line in row["disassembly"]] == ["jmp", "jz", "lock", "inc", "ret"]


def test_a_stripped_table_goes_on_past_a_case_in_a_cold_part(census, build):
    program = build(f"""volatile int sink;
        void dispatch(const int *code, int n) {{
          for (;;) switch (*code++ + 1) {{ case -1: __builtin_trap(); {CASES} default: return; }}
        }}
        int main(void) {{}}""", "-O2")
    whole = rows(census, program)["dispatch"]
    run("strip", program)
    stripped = rows(census, program)[f"program+{whole['address']:#x}"]
    assert (stripped["loops"], stripped["outer_loops"]) == (8, 1)
