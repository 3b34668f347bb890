"""In all three modes, probes leave a program's behaviour alone and count what the translator counts."""
import pytest
from harness import compile_program
from probe.probed import ALL, HERE, run_probed

LUA = """
local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
local t = {}
for i = 1, 2000 do t[i] = i * 7919 % 1009 end
table.sort(t)
local co = coroutine.wrap(function() for i = 1, 50 do coroutine.yield(i) end end)
for i = 1, 50 do co() end
collectgarbage()
print(fib(18), t[1000], pcall(error, "x"), (string.format("%d %s %f", 1, "a", 2.5):gsub("a", "bb")))
"""
SQL = """
CREATE TABLE t(id INTEGER PRIMARY KEY, k INTEGER, s TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
INSERT INTO t SELECT i, i * 7919 % 107, printf('row %d', i * 31 % 991) FROM n;
CREATE INDEX by_s ON t(s);
SELECT k, count(*), max(s) FROM t GROUP BY k;
SELECT count(*) FROM t AS a JOIN t AS b ON a.s = b.s WHERE a.k < 30;
"""
PROGRAMS = {
    "lua": ("lua_main.c", LUA, 0, ["-DREPEATABLE", "-no-pie", "-l:liblua5.4.a", "-lm"]),
    "sqlite": ("sqlite_main.c", SQL, 0, ["-l:libsqlite3.a", "-lm"]),
    "hazards": ("hazards.cc", "", 3, ["-pthread"]),
}


@pytest.fixture(scope="module", params=PROGRAMS)
def workload(request, tmp_path_factory):
    source, script, status, flags = PROGRAMS[request.param]
    folder = tmp_path_factory.mktemp(request.param)
    (folder / "script").write_text(script)
    return [compile_program(HERE / source, folder / request.param, "-O2", *flags), folder / "script"], status


def calls_by_address(census, *filters):
    return {row["address"]: row["calls"] for row in census.rows("function", "--main-only", *filters) if row["calls"]}


def test_calls_equal_the_translators_in_every_mode(census, workload):
    command, status = workload
    functions = census.json("functions", command[0], "--probe", *ALL)["rows"]
    selected = {row["address"] for row in functions if row["selected"]}
    assert len(selected) >= 0.95 * len(functions)
    native = census.native(*command, status=status).stdout
    census.record(*command, status=status)
    expected = {address: count for address, count in calls_by_address(census).items() if address in selected}
    of_parent = {at: count for at, count in calls_by_address(census, "--process", "1").items() if at in selected}
    assert len(expected) > 30
    for mode in ("launch", "instrument", "attach"):
        assert run_probed(census, mode, *command, flags=ALL, status=status).stdout == native, mode
        assert calls_by_address(census) == (of_parent if mode == "attach" else expected), mode


def test_coverage_of_a_rewritten_program_equals_the_translators(census, workload):
    command, status = workload

    def coverage():
        views = [census.json("coverage", "--by", by) for by in ("block", "branch")]
        return {str(row | {"module": ""}) for view in views for row in view["rows"]}

    native = census.record(*command, status=status).stdout
    expected = coverage()
    flags = ["--coverage", "block", "--time-loops"]
    assert run_probed(census, "instrument", *command, flags=flags, status=status).stdout == native
    assert len(expected) > 100 and sorted(coverage() ^ expected)[:5] == []


def test_a_stripped_program_with_cold_parts(census, build):
    program = build(r"""
        #include <stdio.h>
        #define APART __attribute__((noipa))
        APART int target(int n) { return n + 1; }
        int (*volatile pointer)(int) = target;
        APART __attribute__((cold)) int forwards(int n) { return pointer(n); }
        APART int splits(int n) { return n % 3 ? target(n) * 2 : forwards(n) * forwards(n + 1) + n; }
        int main(void) {
          int sum = 0;
          for (int i = 0; i < 10; i++) sum += splits(i);
          printf("%d", sum);
        }""", "-O2")
    assert "splits.cold" in census.native("nm", program).stdout
    address = {row["name"]: row["address"] for row in census.json("functions", program)["rows"]}
    census.native("strip", program)
    native = census.native(program).stdout
    assert run_probed(census, "launch", program, flags=["--coverage", "block"]).stdout == native
    found = calls_by_address(census)
    assert [found[address[name]] for name in ("splits", "forwards", "target")] == [10, 8, 14]
