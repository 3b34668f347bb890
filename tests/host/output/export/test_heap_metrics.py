"""Exports of the heap."""
from export import decoders, readers
from export.sample import export, summed
from measure.pathed import build_with_spin

PROGRAM = """
void *volatile kept;
KEEP void brief(void) { free(kept = malloc(100)); }
KEEP void lasting(void) { kept = calloc(3, 1000); }
int main(void) {
  for (int i = 0; i < 7; i++) brief();
  lasting();
}
"""


def test_paths_count_bytes_and_allocations(census, build):
    census.record(build_with_spin(build, PROGRAM), flags=["--heap"])
    for metric, unit, brief, lasting in ("bytes", "bytes", 700, 3000), ("allocations", "count", 7, 1):
        kind, stacks = readers.pprof(export(census, "pprof", "--metric", metric))
        assert kind == f"{metric}/{unit}"
        assert {stack[-2][0]: value for stack, value in stacks.items()} == {"brief": brief, "lasting": lasting}
    peak = export(census, "folded", "--metric", "peak_bytes", "--root", "main")
    assert peak.read_text() == "main;lasting;calloc 3000\n"
    _, sites = decoders.perun(export(census, "perun", warning="--heap --trace"))
    assert summed((site["uid"], site["amount"]) for site in sites) == {"malloc#brief": 700, "calloc#lasting": 3000}


def test_perun_has_each_call_of_an_allocator(census, build):
    census.record(build_with_spin(build, PROGRAM), flags=["--heap", "--trace"])
    header, calls = decoders.perun(export(census, "perun"))
    assert (header["type"], header["units"]) == ("memory", {"memory": "B"})
    assert [(call["uid"], call["amount"]) for call in calls] == [("malloc#brief", 100), ("free#brief", 0)] * 7 + [
        ("calloc#lasting", 3000)]
    assert calls[0]["return-value"] == calls[1]["arg_value#0"]
    assert (calls[-1]["arg_value#0"], calls[-1]["arg_value#1"]) == (3, 1000)
    assert calls[-1]["source-lines"] == calls[0]["source-lines"] + 1
