"""Argument locations, checked by stopping the real program at each function's entry and looking there."""
import json
import shutil
import struct
from pathlib import Path

import pytest
from harness import compile_program

HERE = Path(__file__).parent

C_TYPES = """
typedef unsigned short Count; typedef const char *Name; enum Colour { RED = -1, BLUE = 7 };
struct Pair { long a, b; }; struct Mixed { double a; int b; }; struct Floats { float a, b, c; };
struct Big { long a[3]; }; struct __attribute__((packed)) Packed { char a; long b; };
struct Bits { int a : 3; float b; }; union Either { float a; int b; }; struct Empty {};
struct __attribute__((aligned(32))) Wide { long a; }; struct Long { long double a; };
typedef float Vector __attribute__((vector_size(16)));
"""
CPP_TYPES = """
struct Owner { long a, b; ~Owner() { sink = 1; } }; struct Holder { Owner owner; };
struct Copied { double a; Copied() {} Copied(const Copied &) { sink = 2; } };
struct Plain { long a, b; Plain() = default; Plain(const Plain &) = default; Plain(int) {} ~Plain() = default; };
struct Unique { double a; Unique() {} Unique(const Unique &) = delete; };
struct Virtual { virtual void f() {} }; struct Derived : Pair {}; typedef void (Plain::*Method)();
"""
C_PASSED = ["struct Pair", "struct Mixed", "struct Floats", "struct Big", "struct Packed", "struct Bits",
            "union Either", "struct Empty", "struct Wide", "struct Long", "long double", "Vector"]
CPP_PASSED = ["Owner", "Holder", "Copied", "Plain", "Unique", "Virtual", "Derived", "Method"]
SCALARS = [("int", -5, "i"), ("double", 2.5, "d"), ("Count", 600, "H"), ("enum Colour", -1, "i"), ("float", 1.5, "f"),
           ("char", 65, "b"), ("bool", 1, "?"), ("Name", 4096, "Q"), ("long", -(1 << 40), "q")]


def source(is_cpp):
    """Each function takes the scalars twice over, so that they spill, with a value of another type among them."""
    lines = ["#include <stdbool.h>", "volatile double sink; volatile long zero; void *volatile escape;",
             C_TYPES, CPP_TYPES * is_cpp]
    calls = []
    for number, other in enumerate(C_PASSED + CPP_PASSED * is_cpp):
        empty = "{}" if is_cpp and other != "Vector" else f"({other}){{{'0' * (other == 'long double')}}}"
        for name, result in (f"takes{number}", "void"), (f"gives{number}", other):
            parameters = [f"{kind} v{i}" for i, (kind, _, _) in enumerate(SCALARS * 2)]
            values = [f"({kind})({value} + zero)" for kind, value, _ in SCALARS * 2]
            for place in 13, 1:
                parameters.insert(place, f"{other} other{place}")
                values.insert(place, empty)
            body = "".join(f"sink = {'(long)' * (kind == 'Name')}v{i};" for i, (kind, _, _) in enumerate(SCALARS * 2))
            lines.append(f"__attribute__((noinline)) {result} {name}({', '.join(parameters)}) {{ {body} "
                         "escape = &other1, escape = &other13;"
                         f"return {empty * (result != 'void')}; }}")
            calls.append(f"{name}({', '.join(values)});")
    return "\n".join([*lines, "int main(void) {", *calls, "}"])


@pytest.fixture(scope="module")
def spy(tmp_path_factory):
    return compile_program(HERE / "spy.c", tmp_path_factory.mktemp("spy") / "spy.so", "-shared", "-fPIC")


def observe(census, spy, program, pattern):
    """For each function that is called, the bytes at each argument's location; None where it has none."""
    rows = {row["address"]: row for row in census.json("functions", program, "--focus", pattern)["rows"]}
    output = census.native(program, env={"LD_PRELOAD": str(spy), "SPY_AT": " ".join(map(str, rows))}).stdout
    found = {}
    for state in map(json.loads, output.splitlines()):
        row = rows[state["address"]]
        values = found[row["name"]] = {}
        for argument in row["arguments"]:
            place = argument.get("location")
            word = place and (int(place.split()[1]) if place.startswith("constant") else state[place])
            values[argument["name"]] = place and (word % 2**64).to_bytes(8, "little")
    return found


def integers(values):
    return {name: value and struct.unpack_from("i", value)[0] for name, value in values.items()}


def compile_with(census, compiler, text, language, *flags):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    census.native(compiler, "-g", "-w", "-x", language, "-", "-o", "program", *flags,
                  *["-lstdc++"] * (language == "c++"), input=text)
    return census.folder / "program"


@pytest.mark.parametrize("compiler, language, flags", [
    ("gcc", "c", "-O0"), ("gcc", "c", "-O2 -gz"), ("gcc", "c++", "-O0 -gdwarf-4"), ("gcc", "c++", "-O2"),
    ("clang", "c", "-O2"), ("clang", "c++", "-O0 -std=c++17 -fstandalone-debug")])
def test_every_scalar_is_found_around_every_kind_of_aggregate(census, spy, compiler, language, flags):
    is_cpp = language == "c++"
    found = observe(census, spy, compile_with(census, compiler, source(is_cpp), language, *flags.split()),
                    "^(takes|gives)")
    assert len(found) == 2 * len(C_PASSED + CPP_PASSED * is_cpp)
    for name, values in found.items():
        assert values["other1"] is None
        seen = [values[f"v{i}"] and struct.unpack_from(form, values[f"v{i}"])[0]
                for i, (_, _, form) in enumerate(SCALARS * 2)]
        assert seen == [value for _, value, _ in SCALARS * 2], name


CHANGED = """
volatile int sink, zero;
struct Box { int a, b; };
#define LOCAL __attribute__((noinline)) static
LOCAL void f_constant(int a, int b, int c) { sink = a * b; sink = c; }
LOCAL void f_unused(int a, int b, int c) { sink = b; sink = c; sink = 4; }
LOCAL void f_split(struct Box *box, int b, int c) { sink = box->a + box->b; sink = b; sink = c; }
LOCAL void f_assigned(int a, int b, int c) { a = c; sink = a; sink = b; sink = 5; }
LOCAL void f_reset(int a, int b, int c) { a = 9; sink = a; sink = b; sink = c; }
__attribute__((noinline)) void f_global(int a, int b, int c) { sink = c; sink = b; }
__attribute__((noinline, ms_abi)) void f_windows(int a, int b, int c) { sink = a; sink = b; sink = c; }
int main(void) {
  struct Box box = {zero, zero};
  for (int i = zero; i < 2; i++) {
    f_constant(1, 2 + zero, 3 + zero), f_unused(1 + zero, 2 + zero, 3 + zero), f_split(&box, 2 + zero, 3 + zero);
    f_assigned(1 + zero, 2 + zero, 3 + zero), f_reset(1 + zero, 2 + zero, 3 + zero);
    f_global(1 + zero, 2 + zero, 3 + zero), f_windows(1 + zero, 2 + zero, 3 + zero);
  }
}"""


@pytest.mark.parametrize("compiler, flags", [("gcc", "-O0"), ("gcc", "-O2"), ("gcc", "-O3 -gdwarf-4"),
                                             ("gcc", "-O2 -flto"), ("clang", "-O0"), ("clang", "-O2")])
def test_changed_conventions_never_give_a_wrong_value(census, spy, compiler, flags):
    found = observe(census, spy, compile_with(census, compiler, CHANGED, "c", *flags.split()), "^f_")
    assert len(found) == 7
    for name, values in found.items():
        seen = integers(values)
        assert [seen.get(key) or right for key, right in zip("abc", (1, 2, 3))] == [1, 2, 3], name
        if compiler == "gcc" and name != "f_windows":
            assert seen["b"] == 2, name
    if flags == "-O2" and compiler == "gcc":
        assert integers(found["f_constant.constprop.0"]) == {"a": 1, "b": 2, "c": 3}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_hidden_parameters_and_packs(census, spy, level):
    found = observe(census, spy, compile_with(census, "gcc", """
        volatile int sink;
        struct Base { int x; };
        struct Part : virtual Base { __attribute__((noipa)) Part(int a) { sink = a; } };
        struct Whole : Part { Whole() : Part(1) {} __attribute__((noipa)) void set(int a) { sink = a; } };
        template <class... Rest> __attribute__((noipa)) void pack(int a, Rest... rest) { ((sink = rest), ...); }
        int main() { Whole().set(1); pack(1, 2, 3); }""", "c++", level), "Part::Part|Whole::set|^pack")
    assert [integers(values)["a"] for values in found.values()] == [1, 1, 1]
    assert list(integers(found["pack<int, int>"]).values()) == [1, 2, 3]


def test_a_parameter_that_clang_does_not_describe_shifts_nothing(census, spy):
    found = observe(census, spy, compile_with(census, "clang", """
        struct Owner { ~Owner() {} };
        int skips(Owner unused, int a) { return a; }
        int main() { return skips({}, 1) - 1; }""", "c++"), "skips")
    assert integers(found["skips"])["a"] == 1
