"""census instrument, and what a rewritten file leaves."""
import os

import pytest
from probe.probed import ALL, OWN, SIMPLE, SIMPLE_CALLS, calls, paths, started


@pytest.fixture
def rewritten(census, build):
    census.run("instrument", *OWN, build(SIMPLE, "-O2"))
    return census.folder / "program.inst"


def test_the_input_stays_and_the_first_reader_imports(census, build):
    program = build(SIMPLE, "-O2")
    before = program.read_bytes()
    assert "5 functions probed" in census.run("instrument", *OWN, "-o", "a copy", program).stderr
    assert program.read_bytes() == before
    assert census.native("./a copy", env={"PATH": ""}).stderr == ""
    assert not (census.folder / "census.data").read_bytes().startswith(b"SQLite")
    assert calls(census) == SIMPLE_CALLS
    assert (census.folder / "census.data").read_bytes().startswith(b"SQLite")
    assert calls(census) == SIMPLE_CALLS


def test_each_run_replaces_the_last_which_is_kept(census, rewritten):
    census.native(rewritten, "4", status=4)
    census.native(rewritten)
    assert census.json("report")["exit_status"] == 0 and calls(census) == SIMPLE_CALLS
    assert census.json("report", "-i", "census.data.old")["exit_status"] == 4


def test_the_raw_file_is_kept_while_its_program_is_away(census, rewritten):
    census.native(rewritten)
    away = rewritten.rename(census.folder / "away")
    assert "has no names" in census.json("report")["warnings"][0]
    away.rename(rewritten)
    assert calls(census) == SIMPLE_CALLS


def test_the_output_can_be_named(census, rewritten):
    census.native(rewritten, env={"CENSUS_OUTPUT": "run %r-%p.data", "PMI_RANK": "3"})
    [output] = census.folder.glob("run 3-[0-9]*.data")
    assert calls(census, "-i", output) == SIMPLE_CALLS
    assert census.native(rewritten, env={"CENSUS_OUTPUT": "/dev/null"}).stderr == ""
    for name, cause in ("missing/x", "its folder does not exist"), ("tmp", "it is not a regular file"):
        result = census.native(rewritten, env={"CENSUS_OUTPUT": name})
        assert result.stdout == "238\n" and cause in result.stderr
    assert not (census.folder / "census.data").exists()


def test_commands_that_also_take_baselines_can_be_the_first_reader(census, rewritten):
    census.native(rewritten)
    census.run("html")
    assert (census.folder / "census.html").exists()
    census.native(rewritten)
    census.native(rewritten)
    assert "main" in [row["name"] for row in census.json("diff", "census.data.old", "census.data")["rows"]]


def test_a_static_program_makes_no_extra_call_to_report_its_status(census, build):
    program = build(SIMPLE, "-O2", "-static")
    census.record(program, "4", status=4)
    expected = calls(census)["__cxa_atexit"]
    census.run("instrument", "-R", "^__cxa_atexit$", "-o", "out", program)
    census.native("./out", "4", status=4)
    assert calls(census) == {"__cxa_atexit": expected} and census.json("report")["exit_status"] == 4


def test_the_translator_warns_of_a_rewritten_program(census, rewritten):
    result = census.record(rewritten)
    assert result.stdout == "238\n" and "already instrumented" in result.stderr


def test_a_stripped_program(census, build):
    program = build(SIMPLE, "-O2")
    address = {row["name"]: row["address"] for row in census.json("functions", program)["rows"]}["leaf"]
    census.native("strip", program)
    census.run("instrument", *ALL, "-o", "out", program)
    assert census.native("./out").stdout == "238\n"
    assert {row["address"]: row["calls"] for row in census.rows()}[address] == 31


def test_libraries_keep_their_soname_and_share_a_profile(census, build):
    flags = ["-O2", "-shared", "-fPIC"]
    library = build("int twice(int n) { return 2 * n; }", *flags, "-Wl,-soname,libtwice.so.1", name="libtwice.so.1")
    plugin = build("int twice(int); int plug(int n) { return twice(n) + 1; }", *flags, name="plug.so")
    program = build(r"""
        #include <dlfcn.h>
        int twice(int);
        int main(void) {
          int sum = twice(1);
          for (int i = 0; i < 3; i++) {
            void *library = dlopen("plug.so", RTLD_NOW);
            sum += ((int (*)(int))dlsym(library, "plug"))(i);
            dlclose(library);
          }
          return sum;
        }""", "-O2", library)
    (census.folder / "probed").mkdir()
    for binary in library, plugin, program:
        census.run("instrument", "-R", "^(main|twice|plug)$", "-o", f"probed/{binary.name}", binary)
    assert "soname: [libtwice.so.1]" in census.native("readelf", "-d", "probed/libtwice.so.1").stdout
    census.native(program, env={"LD_LIBRARY_PATH": "probed"}, status=11)
    assert paths(census) == {"twice": 1, "plug": 3, "plug twice": 3} and census.json("report")["complete"]
    census.native("probed/program", env={"LD_LIBRARY_PATH": "probed"}, status=11)
    assert paths(census) == {"main": 1, "main twice": 1, "main plug": 3, "main plug twice": 3}


def test_code_that_runs_before_the_entry_point_is_counted(census, build):
    program = build(r"""
        static int chosen(void) { return 6; }
        static void *resolve(void) { return chosen; }
        int pick(void) __attribute__((ifunc("resolve")));
        static void early(void) {}
        __attribute__((section(".preinit_array"), used)) static void (*first)(void) = early;
        int main(void) { return pick(); }""")
    census.run("instrument", "-R", "^(main|chosen|pick|resolve|early)$", "-o", "out", program)
    census.native("./out", status=6)
    assert sorted(calls(census).values()) == [1, 1, 1, 1]


def test_a_running_program_can_be_read_and_its_children_join(census, build):
    program = build(r"""
        #include <stdio.h>
        #include <stdlib.h>
        void step(void) {}
        int main(int argc, char **argv) {
          step();
          if (argc > 1 || system("./out child")) return 0;
          puts("ready"), fflush(stdout), getchar();
          for (long i = 0; i < 400000; i++) step();
        }""")
    census.run("instrument", "-R", "^step$", "--trace", "-o", "out", program)
    with started(census, "./out", env=census.env) as process:
        assert process.stdout.readline() == "ready\n"
        assert calls(census) == {"step": 2} and "still running" in census.json("report")["warnings"][0]
        process.communicate("\n")
    assert calls(census) == {"step": 400002} and census.json("report")["complete"]


def test_bad_input_is_named_and_nothing_is_touched(census, build, rewritten):
    (census.folder / "text").write_text("#!/bin/sh\n" * 20)
    os.link(census.folder / "program", census.folder / "alias")
    build(SIMPLE, "-c", name="unlinked")
    before = {path: path.read_bytes() for path in census.folder.iterdir() if path.is_file()}
    for arguments, message in [
        (["-o", "out", rewritten], "already instrumented"),
        (["-o", "alias", "program"], "is the input"),
        (["-o", "tmp", "program"], "Is a directory"),
        (["-o", "missing/out", "program"], "cannot write missing/out"),
        (["-o", "out", "text"], "not an ELF file"),
        (["-o", "out", "unlinked"], "not a program or a shared library"),
        (["-o", "out", "-R", "absent", "program"], "'absent' matches no"),
        (["-o", "out", "--werror", "-I", "absent", "program"], "--werror"),
    ]:
        assert message in census.run("instrument", *arguments, status=2).stderr
    assert "already instrumented" in census.record(rewritten, flags=["--probe"], status=125).stderr
    assert {path: path.read_bytes() for path in census.folder.iterdir() if path.is_file()} == before
