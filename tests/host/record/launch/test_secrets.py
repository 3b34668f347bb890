"""Arguments that the user did not type stay out of profiles, and so out of all that is made from them."""
import subprocess

import pytest

SECRET = "hunter2"
SCRIPT = """cd far; ../true --password=$TOKEN "Bearer $TOKEN" input --from=input -t$TOKEN
            (exec -a $TOKEN ../true); exec ../true $TOKEN"""
WAITS = """#include <stdio.h>
           int main(void) { puts("ready"), fflush(stdout), getchar(); }"""


def commands(census):
    return [row["command"] for row in census.rows("process", "--sort", "process") if row["name"] == "true"]


@pytest.fixture
def record_script(census, build):
    build("int main(void) {}", name="true")
    (census.folder / "far").mkdir()
    (census.folder / "far/input").touch()
    return lambda *flags: census.record("bash", "-c", SCRIPT, flags=flags, env={"TOKEN": SECRET})


@pytest.mark.parametrize("flags", [[], ["--probe"]])
def test_a_child_keeps_its_program_and_the_names_of_files(census, record_script, flags):
    record_script(*flags)
    assert SECRET.encode() not in (census.folder / "census.data").read_bytes()
    assert sorted(command.rpartition("/")[2] for command in commands(census)) == [
        "true", "true ...", "true ... input --from=input ..."]
    first, = (row for row in census.rows("process") if row["origin"] == "first")
    assert first["command"] == "bash -c " + SCRIPT


@pytest.mark.parametrize("flags", [[], ["--probe"]])
def test_keep_arguments_keeps_all(census, record_script, flags):
    record_script("--keep-arguments", *flags)
    assert sorted(commands(census)) == [
        f"../true --password={SECRET} Bearer {SECRET} input --from=input -t{SECRET}", f"../true {SECRET}", SECRET]


def test_keep_arguments_leaves_runs_comparable(census):
    census.record("true")
    census.record("true", flags=["--keep-arguments"])
    census.run("check", "census.data.old", "census.data", "--limit", "instructions=50%")


@pytest.mark.parametrize("flags, kept", [([], "..."), (["--keep-arguments"], SECRET)])
def test_a_process_that_census_did_not_start_is_like_a_child(census, build, flags, kept):
    program = build(WAITS, name="waits")
    census.run("instrument", "-q", *flags, program)
    census.native("./waits.inst", SECRET, "waits.c")
    assert (SECRET.encode() in (census.folder / "census.data").read_bytes()) == bool(flags)
    assert census.json("report")["command"] == ["./waits.inst", kept, "waits.c"]
    with subprocess.Popen(["./waits", SECRET, "waits.c"], cwd=census.folder, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        result = census.run("record", *flags, "--pid", process.pid, "--duration", "0", status=None)
    if "ptrace_scope" in result.stderr:
        pytest.skip("may not trace the process")
    assert (SECRET.encode() in (census.folder / "census.data").read_bytes()) == bool(flags)
    assert census.json("report")["command"] == ["./waits", kept, "waits.c"]
