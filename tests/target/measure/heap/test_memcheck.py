"""Allocation totals and lost bytes equal those of Valgrind's memcheck, on real programs."""
import re

import pytest

from measure.heap.heaped import HERE

PROGRAMS = {
    "sort": ["sort", "--parallel=1", "-S", "1M", HERE / "test_sites.py"],
    "sed": ["sed", "-E", "s/([a-z]+)_([a-z]+)/\\2-\\1/g", HERE / "test_sites.py"],
    "as": ["as", "-o", "empty.o", "/dev/null"],
}


def numbers(pattern, text):
    match = re.search(pattern.replace("N", r"([\d,]+)"), text)
    return [int(number.replace(",", "")) for number in match.groups()] if match else [0]


@pytest.mark.parametrize("name", PROGRAMS)
def test_totals_equal_memchecks(name, census):
    env = {"LC_ALL": "C"}
    text = census.native("valgrind", "--run-libc-freeres=no", "--run-cxx-freeres=no", *PROGRAMS[name], env=env).stderr
    census.record(*PROGRAMS[name], flags=["--heap"], env=env)
    totals = census.json("heap")["totals"]
    assert [totals["allocations"], totals["bytes"]] == numbers("usage: N allocs, .* frees, N bytes allocated", text)
    assert [totals["live_bytes"]] == numbers("in use at exit: N bytes", text)
    assert totals["lost_bytes"] == sum(numbers("definitely lost: N", text) + numbers("indirectly lost: N", text))
