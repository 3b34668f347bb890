"""record --pid."""
import os
import signal
from pathlib import Path

import pytest
from harness import TIMEOUT_SECONDS, compile_program, wait_until
from probe.probed import ALL, HERE, attach, await_original_code, calls, code_of, mappings, started

CYCLES = int(os.environ.get("ATTACH_CYCLES", 12))


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    return compile_program(HERE / "busy.c", tmp_path_factory.mktemp("busy") / "busy", "-O2", "-pthread")


def ask(process, count=0):
    print(count, file=process.stdin, flush=True)
    assert process.stdout.readline() == "ok\n"


@pytest.fixture
def target(census, busy):
    with started(census, busy, "0") as process:
        assert process.stdout.readline() == "ok\n"
        yield process


def detach(recorder):
    recorder.send_signal(signal.SIGINT)
    errors = recorder.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert recorder.returncode == 0, errors


def test_only_calls_while_attached_count_and_ctrl_c_detaches(census, target):
    original = code_of(target.pid)
    ask(target, 10)
    recorder = attach(census, target, "-R", "counted")
    assert code_of(target.pid) != original
    ask(target, 123)
    detach(recorder)
    ask(target, 10)
    assert calls(census) == {"counted": 123} and code_of(target.pid) == original
    envelope = census.json("report", "--by", "process")
    assert envelope["complete"] and envelope["rows"][0]["ending"] == "detached" and envelope["command"][1] == "..."
    assert not list(census.tmpdir.iterdir())


def test_cycles_leave_a_busy_process_as_it_was(census, busy):
    def size():
        return sum(int(end, 16) - int(start, 16) for start, end in (m[0].split("-") for m in mappings(process.pid)))

    variants = [[], ["--time-loops"], ["--coverage", "block"], ["--trace", "--module-include", "libc"]]
    with started(census, busy, "2") as process:
        assert process.stdout.readline() == "ok\n"
        original, first_size, counted = code_of(process.pid), size(), 0
        for cycle in range(CYCLES):
            flags = variants[cycle % len(variants) if cycle % 16 < 4 else cycle % 3]
            result = census.run("record", "-q", "--pid", process.pid, "--duration", "0.01", *ALL, *flags)
            assert "left in memory" not in result.stderr
            counted += calls(census).get("fibonacci", 0)
            assert code_of(process.pid) == original and size() == first_size
        ask(process, 5)
        assert counted and process.communicate("")[0] == "" and process.returncode == 0


@pytest.mark.parametrize("keeper_too", [False, True])
def test_the_process_outlives_a_census_that_is_killed(census, target, keeper_too):
    original = code_of(target.pid)
    recorder = attach(census, target, *ALL)
    ask(target, 50)
    if keeper_too:
        keeper = int(census.native("pgrep", "-P", recorder.pid).stdout)
        os.kill(keeper, signal.SIGSTOP)
    recorder.kill()
    recorder.communicate()
    if keeper_too:
        os.kill(keeper, signal.SIGKILL)
        ask(target)
        census.run("record", "--pid", target.pid, "--duration", "0", "-o", "/dev/null")
    await_original_code(target.pid, original)
    ask(target, 7)
    census.run("recover")
    assert calls(census)["counted"] == 50


def test_a_stopped_process_stays_stopped(census, target):
    def is_stopped():
        return "T (stopped)" in Path(f"/proc/{target.pid}/status").read_text()

    target.send_signal(signal.SIGSTOP)
    wait_until(is_stopped)
    original = code_of(target.pid)
    census.run("record", "--pid", target.pid, "--duration", "0.01")
    wait_until(is_stopped)
    assert code_of(target.pid) == original


def test_a_program_whose_file_is_gone(census, build):
    program = build(r"""
        #include <stdio.h>
        void work(void) {}
        int main(void) { while (puts("ready"), fflush(stdout), getchar() != EOF) work(); }""")
    with started(census, program) as process:
        assert process.stdout.readline() == "ready\n"
        program.unlink()
        recorder = attach(census, process, "-R", "work")
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "ready\n"
        detach(recorder)
    assert calls(census) == {"work": 1}


def is_asleep(process):
    clock_nanosleep, restart_syscall = "230", "219"
    return Path(f"/proc/{process.pid}/syscall").read_text().split()[0] in (clock_nanosleep, restart_syscall)


def test_a_sleep_is_not_cut_short_and_a_child_drops_its_probes(census, build):
    program = build(r"""
        #include <signal.h>
        #include <stdio.h>
        #include <string.h>
        #include <sys/wait.h>
        #include <unistd.h>
        volatile sig_atomic_t is_woken;
        void wake(int signal) { is_woken = 1; }
        void work(void) {}
        int main(void) {
          char before[5];
          int status;
          memcpy(before, work, 5);
          puts("ready"), fflush(stdout), getchar();
          if (!fork()) work(), _exit(memcmp(before, work, 5) != 0);
          wait(&status), work();
          printf("%d\n", status), fflush(stdout);
          signal(SIGUSR1, wake);
          return !sleep(3600) || !is_woken;
        }""")
    with started(census, program) as process:
        assert process.stdout.readline() == "ready\n"
        recorder = attach(census, process, "-R", "work")
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "0\n"
        wait_until(lambda: is_asleep(process))
        detach(recorder)
        wait_until(lambda: process.poll() is not None or is_asleep(process))
        process.send_signal(signal.SIGUSR1)
        assert process.wait() == 0 and calls(census) == {"work": 1}


def refusal(census, pid, **options):
    return census.run("record", "--pid", pid, "--duration", "0", status=125, **options).stderr


def test_a_process_that_cannot_be_probed_is_left_alone(census, build, busy, target):
    with started(census, "true") as gone:
        wait_until(lambda: "zombie" in Path(f"/proc/{gone.pid}/status").read_text())
        assert "it has ended" in refusal(census, gone.pid)
    assert f"process {gone.pid}: there is no such process" in refusal(census, gone.pid)
    assert "not a process id" in refusal(census, "self")
    thread = max(map(int, os.listdir(f"/proc/{target.pid}/task")[:2]))
    assert f"a thread of process {target.pid}" in refusal(census, thread)
    assert "number of seconds" in census.run("record", "--pid", target.pid, "--duration", "soon", status=125).stderr
    recorder = attach(census, target, "-o", "first.data")
    assert "another census is attached" in refusal(census, target.pid)
    detach(recorder)
    ask(target)
    census.run("instrument", "-o", "rewritten", busy)
    with started(census, "./rewritten", env={"CENSUS_OUTPUT": "/dev/null"}) as process:
        process.stdout.readline()
        assert "has probes already" in refusal(census, process.pid)
    assert not (census.folder / "census.data").exists() and not list(census.tmpdir.iterdir())


def test_attach_can_be_denied(census, build):
    traced = build("""#include <stdio.h>
        #include <sys/ptrace.h>
        int main(void) { ptrace(PTRACE_TRACEME, 0, 0, 0), puts("ready"), fflush(stdout); return getchar(); }""")
    with started(census, traced) as process:
        process.stdout.readline()
        assert f"process {os.getpid()} is tracing it" in refusal(census, process.pid)
        assert process.communicate("A") and process.returncode == ord("A")


def test_a_32_bit_process_is_refused(census, build):
    program = build(".globl _start; _start: mov $29, %eax; int $0x80", "-m32", "-nostdlib", "-static", language="S")
    try:
        with started(census, program) as process:
            assert "not an x86-64 process" in refusal(census, process.pid) and process.poll() is None
    except OSError:
        pytest.skip("the kernel runs no 32-bit programs")
    assert "not an x86-64" in census.record(program, flags=["--probe"], status=125).stderr
