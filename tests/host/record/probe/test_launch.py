"""record --probe, and the views of its profile."""
import signal

import pytest
from harness import ROOT
from probe.probed import ALL, HERE, OWN, SIMPLE, SIMPLE_CALLS, calls, paths, run_probed

MODES = ["launch", "instrument", "attach"]


@pytest.fixture
def simple(build):
    return build(SIMPLE, "-O2")


@pytest.mark.parametrize("mode", MODES)
def test_calls_times_paths_and_arguments(census, simple, mode):
    assert run_probed(census, mode, simple, "7", flags=[*OWN, "--args", "--trace"], status=7).stdout == "238\n"
    assert calls(census) == SIMPLE_CALLS
    assert paths(census) == {"main": 1, "main middle": 2, "main middle leaf": 30, "main leaf": 1, "main rests": 1}
    times = census.counts(column="time_ns")
    assert times["main"] >= times["rests"] >= 29_000_000  # through a tail call into the C library
    kept = census.rows("call")
    assert [row["args"] for row in kept if row["name"] == "middle"] == [{"n": 10}, {"n": 20}]
    assert [row["args"] for row in kept if row["name"] == "leaf"][3] == {"n": 3, "text": 4, "x": 0.5}
    envelope = census.json("report")
    assert envelope["complete"] and envelope["totals"] == {"calls": 35}
    assert envelope.get("exit_status") == (None if mode == "attach" else 7)


def test_views_have_no_instruction_counts(census, simple):
    summary = census.run("record", "--probe", *OWN, "--", simple).stderr
    assert "35 calls" in summary and "main > rests" in summary and "instructions" not in summary
    shown = [["report", "--by", by] for by in ("function", "module", "thread", "process", "path")]
    for view in [*shown, ["tree"], ["tree", "--bottom-up"], ["callers", "leaf"], ["callees", "main"]]:
        rows = census.json(*view)["rows"]
        assert rows and all("self_time_ns" in row and not {"instructions", "inclusive"} & {*row} for row in rows), view
    assert census.rows()[0]["name"] == "rests"
    refused = [["report", "--by", by] for by in ("line", "block", "instruction", "loop", "syscall")]
    refused += [["mix"], ["annotate", "main"], ["report", "--own-code"], ["report", "--sort", "instructions"],
                ["export", "--format", "folded", "--metric", "instructions"], ["export", "--format", "pin-mix"]]
    for view in refused:
        assert "has no instruction counts" in census.run(*view, status=2).stderr, view
    assert census.json("diff", "census.data", "census.data")["totals"]["new"] >= 29_000_000
    assert "--coverage" in census.run("coverage", status=2).stderr
    census.run("html")
    folded = dict(line.rsplit(" ", 1) for line in census.run("export", "--format", "folded").stdout.splitlines())
    assert int(folded["main;rests"]) >= 29_000_000


def test_the_program_is_not_traced_and_keeps_its_environment(census):
    script = "grep TracerPid /proc/$$/status; grep ^Sig[BI] /proc/self/status; env | grep -v ^_=; ls /proc/self/fd"
    assert census.record("sh", "-c", script, flags=["--probe"]).stdout == census.native("sh", "-c", script).stdout


def test_programs_that_are_started_by_exec_are_probed(census, simple):
    script = f"{simple}; {simple} 1; ./missing; exec {simple} 5"
    assert census.record("sh", "-c", script, flags=["--probe", *OWN], status=5).stdout == "238\n" * 3
    assert calls(census) == {name: 3 * count for name, count in SIMPLE_CALLS.items()}
    assert census.json("report")["complete"]
    census.record("sh", "-c", f"{simple}; true", flags=["--probe", "--no-children", *OWN])
    assert calls(census) == {}


@pytest.mark.parametrize("flags", [["-static"], ["-static-pie"], ["-no-pie"], ["-O0"], ["-fcf-protection"]], ids=str)
@pytest.mark.parametrize("mode", ["launch", "instrument"])
def test_kinds_of_program(census, build, mode, flags):
    assert run_probed(census, mode, build(SIMPLE, "-O2", *flags), flags=ALL).stdout == "238\n"
    assert SIMPLE_CALLS.items() <= calls(census).items()


def test_libraries_that_are_loaded_later_and_again(census, build):
    build("int plug(int n) { return n + 1; }", "-O2", "-shared", "-fPIC", name="libplug.so")
    program = build(r"""
        #include <dlfcn.h>
        #include <stdlib.h>
        int main(void) {
          for (int i = 0; i < 5; i++) {
            void *library = dlopen("./libplug.so", RTLD_NOW);
            if (((int (*)(int))dlsym(library, "plug"))(i) != i + 1 || !getenv("TMPDIR")) return 1;
            dlclose(library);
          }
        }""", "-O2")
    census.record(program, flags=["--probe", "-R", "^(plug|main)$"])
    assert paths(census) == {"main": 1, "main plug": 5}


def test_all_of_the_c_library_can_be_probed(census, build):
    program = build(HERE / "hazards.cc", "-O2", "-pthread")
    native = census.native(program, status=3).stdout
    assert census.record(program, flags=["--probe", "--module-include", "."], status=3).stdout == native
    assert calls(census)["pthread_create"] == 13


def test_calls_that_end_unseen_leave_the_paths_right(census, build):
    census.record(build(HERE / "hazards.cc", "-O2", "-pthread"), flags=["--probe", *ALL], status=3)
    found = paths(census)
    assert found["main catcher thrower"] == 50 and found["main jumps jumper"] == 40
    assert found["main signals handler"] == 2 and found["main keeps_registers"] == 1
    assert found["counts leaf"] == 12000 and found["main forks leaf"] == 2
    assert len(census.rows("thread")) == 15


@pytest.mark.parametrize("mode", ["launch", "instrument"])
def test_signals_that_interrupt_probes_lose_no_call(census, build, mode):
    program = build(r"""
        #include <setjmp.h>
        #include <signal.h>
        #include <stdio.h>
        #include <sys/time.h>
        static volatile long ticks, turns;
        static sigjmp_buf escape;
        __attribute__((noipa)) void turn(void) { turns++; }
        __attribute__((noipa)) void tick(void) { ticks++; }
        __attribute__((noipa)) void last(void) { turns++; }
        static void handle(int signal) { tick(); if (ticks % 4 == 0) siglongjmp(escape, signal); }
        int main(void) {
          signal(SIGALRM, handle);
          if (!sigsetjmp(escape, 1)) setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, 0);
          while (ticks < 200) turn();
          signal(SIGALRM, SIG_IGN);
          last();
          printf("%ld", ticks);
        }""", "-O2")
    ticks = int(run_probed(census, mode, program, flags=["-R", "^(main|turn|tick|last)$"]).stdout)
    assert calls(census)["tick"] == ticks and paths(census)["main last"] == 1


TIGHT = """
    .macro function name; .globl \\name; .type \\name, @function; \\name:
    .endm
    .macro end name; .size \\name, . - \\name
    .endm
    function tiny; ret; end tiny
    function tight_exit; mov $1, %eax; call tiny; ret; end tight_exit
    function main; push %rax; call tight_exit; call tight_exit; call tiny; mov $0, %eax; pop %rcx; ret; end main
    .section .note.GNU-stack, "", @progbits
"""


@pytest.mark.parametrize("mode", MODES)
def test_traps_serve_entries_and_exits_without_room(census, build, mode):
    program, flags = build(TIGHT, language="S"), ["-R", "^(main|tiny|tight_exit)$"]
    reasons = {row["name"]: row["reason"] for row in census.json("functions", program, "--probe", *flags)["rows"]}
    assert "at its entry; see --traps" in reasons["tiny"] and "at its exit" in reasons["tight_exit"]
    run_probed(census, mode, program, flags=flags)
    assert calls(census) == {"main": 1}
    assert mode == "instrument" or "no probes in tiny, tight_exit" in census.json("report")["warnings"][0]
    run_probed(census, mode, program, flags=[*flags, "--traps"])
    assert paths(census) == {"main": 1, "main tight_exit": 2, "main tight_exit tiny": 2, "main tiny": 1}


def test_loops_are_timed(census, build):
    program = build("""#include <unistd.h>
        int main(void) {
          for (int i = 0; i < 3; i++)
            for (int j = 0; j < 5; j++)
              usleep(2000);
          usleep(1000);
        }""", "-O0")
    census.record(program, flags=["--probe", "--time-loops"])
    outer, inner = census.rows("loop")
    assert [(row["depth"], row["entries"], row["line"]) for row in (outer, inner)] == [(1, 1, 3), (2, 3, 4)]
    assert census.counts(column="time_ns")["main"] - 900_000 > outer["time_ns"] >= inner["time_ns"] > 29_000_000
    census.record(program, flags=["--time-loops", "--coverage", "block"])
    assert [(row["iterations"], "time_ns" in row) for row in census.rows("loop")] == [(3, True), (15, True)]


@pytest.mark.parametrize("mode", MODES)
def test_function_coverage(census, simple, mode):
    run_probed(census, mode, simple, flags=["--coverage", "function"])
    envelope = census.json("coverage", "--by", "function")
    assert {row["name"]: row["executions"] for row in envelope["rows"]} == SIMPLE_CALLS | {"unused": 0}
    assert "blocks" not in envelope["totals"] and "unused" in census.run("coverage").stdout
    assert "--coverage block" in census.run("coverage", "--by", "line", status=2).stderr


def test_the_summary_explains_a_run_without_calls(census, simple):
    assert "No probed function was called" in census.run("record", "--probe", "-R", "^unused$", "--", simple).stderr


@pytest.mark.parametrize("mode", ["launch", "instrument"])
def test_the_call_that_sets_up_thread_local_storage_ends(census, build, mode):
    flags = ["-R", "^(__libc_start_main|__libc_setup_tls|main)$"]
    run_probed(census, mode, build(SIMPLE, "-O2", "-static"), flags=flags)
    assert set(paths(census)) == {"__libc_start_main", "__libc_start_main __libc_setup_tls", "__libc_start_main main"}
    times = census.counts("function", column="time_ns")
    assert times["__libc_setup_tls"] + times["main"] <= times["__libc_start_main"]


def test_a_crash_keeps_its_calls(census, build):
    program = build("#include <stdlib.h>\nvoid dies(void) { abort(); }\nint main(void) { dies(); }")
    census.record(program, flags=["--probe", "-I", "dies"], status=128 + signal.SIGABRT)
    assert paths(census) == {"main": 1, "main dies": 1} and not census.json("report")["complete"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_exceptions_leave_the_handlers_of_faults(census, build, level):
    program = build(ROOT / "tests/target/programs/throw_from_handler.cc", level, "-fnon-call-exceptions", "-pthread")
    for mode in "instrument", "launch":
        assert "thrown: ok" in run_probed(census, mode, program, flags=ALL).stdout
        assert calls(census)["spinner"] == 20


@pytest.mark.parametrize("flags, message", [
    (["--probe", "--heap"], "--heap needs the translator"),
    (["--coverage", "block", "--only-in", "main"], "--only-in needs the translator"),
    (["--duration", "1"], "needs --pid"),
    (["--pid", "1"], "takes no program"),
])
def test_options_that_do_not_go_together(census, flags, message):
    assert message in census.record("true", flags=flags, status=125).stderr


@pytest.mark.parametrize("mode", MODES)
def test_unoptimised_functions_that_only_make_calls_need_no_trap(census, build, mode):
    program = build("""static int count;
        int inner(void) { return ++count; }
        int once(void) { return inner(); }
        void twice(void) { once(); once(); }
        int main(void) { twice(); return once(); }""", "-O0")
    run_probed(census, mode, program, flags=["--coverage", "block", "-R", "^(inner|once|twice|main)$"], status=3)
    assert calls(census) == {"main": 1, "twice": 1, "once": 3, "inner": 3} and paths(census)["main once inner"] == 1
    totals = census.json("coverage", "--by", "block")["totals"]
    assert totals["blocks"] == totals["covered_blocks"]


@pytest.mark.parametrize("name", ["auxv_describes_program", "exec_chain", "fork_while_threaded", "raw_clone_thread",
                                  "rlimit_address_space", "vfork_shares_memory"])
def test_programs_of_the_engine_run_as_natively(census, build, name):
    program = build(ROOT / "tests/target/programs" / f"{name}.c", "-O2", "-D_GNU_SOURCE", "-pthread")
    native = census.native(program).stdout
    for mode in "instrument", "launch":
        assert run_probed(census, mode, program, flags=ALL).stdout == native, mode
    assert census.json("report")["complete"]


def test_a_program_that_cannot_start(census):
    assert "No such file" in census.record("./missing", flags=["--probe"], status=127).stderr
    (census.folder / "script").write_text("#!/missing\n")
    (census.folder / "script").chmod(0o755)
    assert "its interpreter does not exist" in census.record("./script", flags=["--probe"], status=127).stderr
    assert not (census.folder / "census.data").exists() and not list(census.tmpdir.iterdir())


@pytest.mark.parametrize("mode", ["launch", "instrument", "attach"])
def test_probes_stop_when_the_counter_is_turned_off(mode, census, build):
    program = build("""
        #include <sys/prctl.h>
        #include <unistd.h>
        void work(void) {}
        int main(void) {
          work(), prctl(PR_SET_NAME, "named"), work(), prctl(PR_SET_TSC, PR_TSC_SIGSEGV), work();
          _exit(7);
        }""", *(["-static"] if mode == "instrument" else []))
    run_probed(census, mode, program, flags=ALL if mode == "attach" else ["-R", "^work$"], status=7)
    assert "time-stamp counter" in census.run("report").stderr
    assert calls(census)["work"] == 2 and not census.json("report")["complete"]
