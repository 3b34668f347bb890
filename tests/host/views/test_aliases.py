"""A function is found under its other symbols, and under the indirect function that it is a version of."""
import pytest

PROGRAM = """
#include <string.h>
static int chosen(int n) { return n + 1; }
static void *resolve(void) { return chosen; }
int indirect(int n) __attribute__((ifunc("resolve")));
int real(int n) { return n; }
int other_name(int n) __attribute__((alias("real")));
int main(int argc, char **argv) {
    for (int i = 0; i < 70; i++) argc += indirect(i) + other_name(i) + strncmp(argv[0], "a", i);
}
"""


@pytest.mark.parametrize("name", ["indirect", "other_name", "strncmp"])
def test_calls_are_found_under_the_name_in_the_source(census, build, name):
    program = build(PROGRAM, "-fno-builtin")
    census.record(program, flags=["-R", name])
    assert [row["calls"] for row in census.json("callers", name)["rows"] if row["name"] == "main"] == [70]
    assert 70 in [row["calls"] for row in census.rows("function", "--focus", name)]
    assert 70 in [row["calls"] for row in census.rows("time")]
    census.record(program, flags=["--only-in", name])
    assert 70 in [row["calls"] for row in census.rows()]
