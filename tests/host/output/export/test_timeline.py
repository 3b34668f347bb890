"""The exports of times and kept calls."""
import json

import pytest

from export import decoders, readers
from export.sample import NAMES, export, summed
from harness import Census, compile_program, run
from measure.pathed import build_with_spin

CALLS = """
KEEP void leaf(long size, void *place, const char *text) { spin(100); }
KEEP void slow(void) { usleep(20000); }
KEEP void markup(void) {}
KEEP void *branch(void *unused) {
  for (int i = 0; i < 3; i++) leaf(i == 2 ? (1L << 60) + 1 : i, (void *)0x1234, "four");
  return NULL;
}
KEEP void leave(void) { _exit(0); }
int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, branch, NULL);
  pthread_join(thread, NULL);
  branch(NULL);
  slow();
  markup();
  leave();
}
"""
HOSTILE = NAMES["markup"][0] + b"\n\xff"
SHOWN = NAMES["markup"][1] + "\n\\xff"


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    census = Census(tmp_path_factory.mktemp("traced"))

    def build(text, *flags):
        (census.folder / "calls.c").write_text(text)
        return compile_program(census.folder / "calls.c", census.folder / "calls", *flags)

    program = build_with_spin(build, CALLS)
    run("objcopy", "--redefine-sym", b"markup=" + HOSTILE, program)
    census.record(program, flags=["--trace", "--args", "-R", "^(main|branch|leaf|slow|leave)$|script"])
    return census


def shape(calls):
    return [(call["name"], *shape(call["children"])) for call in calls]


def flatten(calls):
    return [inner for call in calls for inner in (call, *flatten(call["children"]))]


def test_devtools_nests_the_calls_of_each_thread(traced):
    tracks = {track["tid"]: track for track in readers.devtools(export(traced, "chrome"))}
    first, second = (tracks.pop(row["tid"]) for row in traced.rows("thread"))
    branch = "branch", ("leaf",), ("leaf",), ("leaf",)
    assert shape(first["calls"]) == [("main", branch, ("slow",), (SHOWN,), ("leave",))]
    assert shape(second["calls"]) == [branch] and not tracks and first["name"] == "calls"
    calls = flatten(first["calls"] + second["calls"])
    assert sorted((call["name"], call["args"]["[instructions]"]) for call in calls) == sorted(
        (row["name"], row["instructions"]) for row in traced.rows("call"))
    slow, = (call for call in calls if call["name"] == "slow")
    assert round(slow["dur"] * 1000) == traced.rows("call", "--focus", "slow")[0]["elapsed_ns"] >= 20_000_000
    assert [[call["args"][name] for name in ("size", "place", "text")] for call in second["calls"][0]["children"]] == [
        [size, "0x1234", 4] for size in (0, 1, str(2**60 + 1))]


def test_a_least_duration_leaves_out_shorter_calls(traced):
    def events(*options):
        return [event for event in json.loads(export(traced, "chrome", *options).read_text())["traceEvents"]
                if event["ph"] == "X"]

    assert events("--min-duration", 20_000_000) == [event for event in events() if event["dur"] >= 20_000]
    export(traced, "chrome", "--min-duration", 10**15, warning="--min-duration")


def test_calls_that_end_together_still_nest(census, build):
    census.record(build_with_spin(build, "KEEP void deep(int n) { n ? deep(n - 1) : _exit(0); spin(1); }\n"
                                         "int main(void) { deep(99); }"), flags=["--trace", "-I", "deep"])
    track, = readers.devtools(export(census, "chrome"))
    assert [len(call["children"]) for call in flatten(track["calls"])] == [1] * 100 + [0]


def test_coroutines_get_tracks_on_which_they_nest(census, build):
    census.record(build_with_spin(build, """
        static ucontext_t contexts[2];
        static char stack[1 << 16];
        KEEP void pass(int from) { swapcontext(&contexts[from], &contexts[!from]); }
        KEEP void routine(void) { for (;;) pass(1); }
        int main(void) {
          getcontext(&contexts[1]);
          contexts[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
          makecontext(&contexts[1], routine, 0);
          for (int i = 0; i < 50; i++) pass(0);
        }"""), flags=["--trace", "-R", "^(main|pass|routine)$"])
    tracks = readers.devtools(export(census, "chrome"))
    assert summed((call["name"], 1) for track in tracks for call in flatten(track["calls"])) == {
        "main": 1, "routine": 1, "pass": 100}
    assert len(tracks) <= 3


def test_perun_has_each_call_with_its_arguments(traced):
    header, resources = decoders.perun(export(traced, "perun"))
    assert header["units"] == {"mixed(time delta)": "us"}
    assert sorted(round(resource["amount"] * 1000) for resource in resources) == sorted(
        row["time_ns"] for row in traced.rows("call"))
    leaves = [resource for resource in resources if resource["uid"] == "leaf"]
    assert [(leaf["caller"], leaf["arg_value#0"]) for leaf in leaves] == [
        (caller, size) for caller in ("branch", "branch#main") for size in (0, 1, 2**60 + 1)]
    assert (leaves[0]["arg_name#2"], leaves[0]["arg_type#2"], leaves[0]["arg_value#2"]) == ("text", "const char *", 4)


def test_time_is_a_metric_of_paths(traced):
    profile, stacks = readers.speedscope(export(traced, "speedscope", "--metric", "time"))
    assert profile["unit"] == "nanoseconds"
    assert summed((stack[-1], weight) for stack, weight in stacks.items()) == summed(
        (row["name"], row.get("self_time_ns", 0)) for row in traced.rows("path"))
    assert readers.pprof(export(traced, "pprof", "--metric", "time"))[0] == "time/nanoseconds"


@pytest.mark.parametrize("flags", [["--time-blocks"], ["--time-blocks", "--trace"]])
def test_perun_has_timed_blocks_under_each_chain_of_callers(census, build, flags):
    census.record(build("""
        volatile long sink;
        struct Table { void operator[](int n) { while (n--) sink++; } } table;
        void fill(int n) { while (n--) sink++; table[20000]; }
        void fill(long n) { while (n--) sink--; table[20000]; }
        int main() { table[20000]; fill(20000); fill(20000L); }""", language="cc"), flags=flags)
    _, resources = decoders.perun(export(census, "perun", warning="shared among"))
    blocks = [resource for resource in resources if resource["uid"].startswith("BBL#")]
    name = "Table::operator\uff3b\uff3d"
    assert {block["caller"] for block in blocks} == {"main", "fill#main", f"{name}#main", f"{name}#fill#main"}
    assert sum(block["amount"] for block in blocks if block["caller"].startswith(name)) * 1000 == pytest.approx(
        next(row["self_time_ns"] for row in census.rows() if row["name"] == "Table::operator[]"), abs=len(blocks))
    main, = (resource for resource in resources if resource["uid"] == "main")
    assert all(0 <= resource["timestamp"] - main["timestamp"] <= main["amount"] - resource["amount"]
               for resource in resources)
