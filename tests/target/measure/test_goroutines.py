"""Call paths and arguments in Go, whose scheduler runs on a borrowed stack and whose stacks move."""
import pytest

from harness import run
from measure.pathed import functions, paths

PROGRAM = """
package main

import ("runtime"; "sync")

//go:noinline
func leaf() {}

//go:noinline
func deep(n int) int {
    var padding [100]int
    padding[n%100] = n
    if n == 0 { leaf(); return 0 }
    return deep(n-1) + padding[3]
}

//go:noinline
func step() { deep(200); runtime.Gosched(); leaf() }

//go:noinline
func fail() { panic(1) }

//go:noinline
func survive() { defer func() { recover() }(); fail() }

func grower(group *sync.WaitGroup) { step(); survive(); leaf(); group.Done() }
func reader(group *sync.WaitGroup, values chan int) { for range values { leaf() }; group.Done() }

//go:noinline
func many(a, b, c, d, e, f, g, h int, x float64, text string) (sum int) {
    return a*b + c*d + e*f + g*h + int(x) + len(text)
}

func main() {
    for i := 0; i < 3; i++ { many(i, -2, 3, 4, 5, 6, 7, 8, 1.5, "text") }
    var group sync.WaitGroup
    values := make(chan int)
    group.Add(51)
    for i := 0; i < 50; i++ { go grower(&group) }
    go reader(&group, values)
    for i := 0; i < 100; i++ { values <- i; if i%25 == 0 { runtime.GC() } }
    close(values)
    group.Wait()
}
"""

LEAF_CALLS = {"grower step deep leaf": 50, "grower step leaf": 50, "grower leaf": 50, "reader leaf": 100}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    (folder / "main.go").write_text(PROGRAM)
    run("env", f"GOCACHE={folder}/cache", "go", "build", "-gcflags=-l", "-o", "goroutines", "main.go", cwd=folder)
    return folder / "goroutines"


def leaf_calls(census):
    """By path, without the wrappers that the compiler makes for `go` statements."""
    calls = {}
    for path, (count, _) in paths(census, start="[new stack]").items():
        if path.endswith("main.leaf"):
            names = (name for name in path.split()[2:] if ".func" not in name and ".gowrap" not in name)
            key = " ".join(name.removeprefix("main.") for name in names)
            calls[key] = calls.get(key, 0) + count
    return calls


def test_each_goroutine_keeps_its_path(census, program):
    census.record(program, env={"GOMAXPROCS": "1", "GODEBUG": "gcshrinkstackoff=1,asyncpreemptoff=1"})
    assert leaf_calls(census) == LEAF_CALLS


def test_paths_follow_goroutines_between_threads(census, program):
    census.record(program, env={"GOMAXPROCS": "4", "GODEBUG": "gcshrinkstackoff=1"})
    calls = leaf_calls(census)
    assert sum(calls.values()) == sum(LEAF_CALLS.values())
    assert all(calls[path] >= 40 for path in LEAF_CALLS if "grower" in path), calls


def test_calls_stay_exact_when_stacks_shrink(census, program):
    census.record(program)
    assert sum(leaf_calls(census).values()) == sum(LEAF_CALLS.values())
    assert functions(census)["main.survive"]["calls"] == 50


def test_the_runtime_is_not_own_code(census, program):
    census.record(program)
    names = census.counts("function", "--own-code")
    assert "main.deep" in names and not [name for name in names if name.startswith("runtime.")]


def test_arguments_in_gos_registers(census, program):
    census.record(program, flags=["--args", "-R", "main.many"])
    rest = {"b": -2, "c": 3, "d": 4, "e": 5, "f": 6, "g": 7, "h": None, "x": 1.5, "text": None}
    assert [row["args"] for row in census.rows("call")] == [{"a": i, **rest} for i in range(3)]
