"""Under --reproducible, threads and processes take turns in an order that depends only on what they execute."""
import os
import re
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest

from harness import compile_program

HERE = Path(__file__).parent
ALWAYS_LISTED = {"files' times and inode numbers", "process and thread ids",
                 "the arguments, environment and input files"}


@pytest.fixture(scope="module")
def races(tmp_path_factory):
    program = tmp_path_factory.mktemp("races") / "races"
    compile_program(HERE / "races.c", program, "-O1", "-pthread")
    return program


def result(census, *command, flags=(), threshold=0, **options):
    """The output and the total."""
    output = census.record(*command, flags=["--reproducible", *flags], env={"CENSUS_HOT_THRESHOLD": str(threshold)},
                           **options).stdout
    return output, census.json("report")["totals"]["instructions"]


def may_vary(census):
    return set(census.json("report")["may_vary"]) - ALWAYS_LISTED


def use_one_core():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


@pytest.mark.parametrize("scene", ["locks", "conditions", "pipes", "sockets", "kills", "timers", "memory", "spawns",
                                   "returns", "ids", "priorities", "closes"])
def test_a_race_has_one_result(census, races, scene):
    first = result(census, races, scene)
    assert may_vary(census) == set()
    assert result(census, races, scene) == first, "with the translations of the first run"
    assert result(census, races, scene, flags=["--flat"], threshold=1) == first
    assert result(census, races, scene, threshold=3, preexec_fn=use_one_core) == first


def test_a_pipeline_has_one_result(census):
    command = "sh", "-c", "seq 30000 | gzip | wc -c; yes | head -1"
    first = result(census, *command)
    assert first[0] == census.native(*command).stdout
    assert result(census, *command, flags=["--flat"]) == first


def test_requests_over_tcp_have_one_result(census, races):
    first = result(census, races, "requests")
    assert may_vary(census) == {"what arrives on sockets, and when"}
    assert result(census, races, "requests") == first


def test_bulk_traffic_over_tcp_is_warned_of(census, races):
    assert "how TCP paces bulk traffic" in census.record(races, "bulk", flags=["--reproducible"]).stderr


def test_a_child_that_ends_just_after_the_first_process_is_counted_whole(census, races):
    assert 0 < result(census, races, "straggler")[1] - 2 * 100_000_000 < 500_000
    assert census.json("report")["complete"] and may_vary(census) == set()


@pytest.mark.parametrize("daemon", ["sleep 60", "sh -c 'while :; do :; done'"])
def test_a_daemon_does_not_keep_the_run(census, daemon):
    result(census, "sh", "-c", f"{daemon} <&- >&- 2>&- &")
    with sqlite3.connect(census.folder / "census.data") as profile:
        os.kill(profile.execute("SELECT pid FROM processes ORDER BY id DESC").fetchone()[0], signal.SIGKILL)
    assert "how far a process that outlives the run has come" in may_vary(census)


def test_listing_processes_is_named(census):
    result(census, "sh", "-c", "cd /proc; echo *")
    assert "files in /proc and /sys" in may_vary(census)


def test_a_timer_counts_its_overruns(census, races):
    assert result(census, races, "overruns")[0].split()[:2] == ["9", "9"]


def test_runs_that_overlap_have_different_ids(census):
    with start(census, "sh", "-c", "echo $$; read line") as first:
        ids = [int(first.stdout.readline()), int(result(census, "sh", "-c", "echo $$")[0])]
        assert "process and thread ids" in census.json("report")["may_vary"] or ids[1] == 2**22 + 3
        first.communicate("\n", timeout=20)
    assert ids[0] != ids[1] and [id % 2**14 for id in ids] == [3, 3] and min(ids) > 2**22


def test_a_new_thread_has_its_shown_id_until_its_first_system_call(census, build):
    """That is when glibc 2.39 prints it. Locks then need the real one."""
    program = build("""
        #define _GNU_SOURCE
        #include <sched.h>
        #include <stdio.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        static int word, first, later;
        static char stack[65536] __attribute__((aligned(16)));
        static int begin(void *unused) { first = word, syscall(SYS_getuid), later = word; return 0; }
        int main(void) {
          int id = clone(begin, stack + sizeof stack, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_SETTLS |
                         CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID, 0, &word, __builtin_thread_pointer(), &word);
          while (word) sched_yield();
          printf("%d %d %d", id, first, later);
        }""", "-Wl,-z,now")
    shown, first, later = map(int, result(census, program)[0].split())
    assert first == shown > 2**22 and later == census.rows("thread", "--thread", "2")[0]["tid"]


def test_tools_find_a_process_by_the_id_that_it_sees(census):
    script = "sleep 9 & ps -o pid=,ppid= -p $!; pgrep -P $$ sleep; echo $! $$ $!; kill $!"
    words = result(census, "sh", "-c", script)[0].split()
    assert words[:3] == words[3:] and int(words[0]) > 2**22
    assert int(result(census, "sh", "-c", "echo $$", flags=["--parallel"])[0]) < 2**22


def test_a_trigger_leaves_the_order_alone(census, races):
    output, _ = result(census, races, "locks")
    assert result(census, races, "locks", flags=["--start-at", "icount:100000"])[0] == output


def test_a_seed_picks_the_order_and_the_random_bytes(census, races):
    for command in [races, "locks"], ["od", "-N8", "/dev/urandom"]:
        results = [result(census, *command, flags=["--seed", seed]) for seed in (0, 1, 2, 1)]
        assert results[0] == result(census, *command) and results[1] == results[3]
        assert len({output for output, _ in results}) == 3


def test_the_program_sees_the_processors_that_were_asked_for(census):
    def seen(*flags):
        script = "nproc; getconf _NPROCESSORS_ONLN; nproc --all; grep -c ^cpu[0-9] /proc/stat; taskset 1 nproc"
        return census.record("sh", "-c", script, flags=flags).stdout.split()

    assert seen("--reproducible") == ["2", "2", "2", "2", "1"]
    assert "the number of processors, and which one runs" not in may_vary(census)
    assert seen("--cpus", 7) == ["7", "7", "7", "7", "1"]
    real = census.record("nproc", flags=["--reproducible", "--parallel"], preexec_fn=use_one_core).stdout
    assert real == "1\n" and "the number of processors, and which one runs" in may_vary(census)
    for count in 0, 65:
        assert "from 1 to 64" in census.record("true", flags=["--cpus", count], status=125).stderr


def test_one_thread_counts_as_it_does_in_parallel(census, races):
    result(census, races, "locks")
    images = census.folder / "cache/census/code"
    assert len(list(images.iterdir())) == 1
    alone = result(census, races)
    assert not list(images.iterdir()), "code with the schedule's tests is not kept for one thread"
    assert alone == result(census, races) == result(census, races, flags=["--parallel"])


def test_the_summary_gives_the_serial_share(census, races):
    summary = census.run("record", "--reproducible", "--", races, "shares").stderr
    with sqlite3.connect(census.folder / "census.data") as profile:
        total, work, chain = profile.execute(
            "SELECT instructions, scheduled_instructions, serial_instructions FROM run").fetchone()
    part = 2 * 10_000_000
    assert work == total and 0 < total - 5 * part < 500_000 and 0 < chain - 3 * part < 500_000
    assert re.search(rf"Serial: 60\.\d%\. Of {total:,} instructions, .* {chain:,}\n", summary)
    assert "Serial" not in census.run("record", "--reproducible", "--parallel", "--", races, "shares").stderr


def test_pipelines_side_by_side_have_the_chain_of_one(census):
    def chain(count):
        summary = census.run("record", "--reproducible", "--", "sh", "-c", "seq 100000 | md5sum & " * count + "wait")
        return int(re.search(r"in order has ([\d,]+)", summary.stderr)[1].replace(",", ""))

    assert chain(4) == pytest.approx(chain(1), rel=0.1)


def test_a_gate_sees_one_percent_in_threads(census, build):
    source = r"""
        #include <pthread.h>
        static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        static volatile long sum;
        static void *work(void *unused) {
          for (int i = 0; i < LAPS; i++) pthread_mutex_lock(&lock), sum += i, pthread_mutex_unlock(&lock);
          return unused;
        }
        int main(void) {
          pthread_t threads[4];
          for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, 0);
          for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
        }"""
    for name, laps in ("old", 100000), ("same", 100000), ("new", 101000):
        program = build(source, "-O1", "-pthread", f"-DLAPS={laps}", name="p")
        census.record(program, flags=["--reproducible", "-o", name])
    census.run("check", "old", "same", "--limit", "instructions=0.5%")
    census.run("check", "old", "new", "--limit", "instructions=0.5%", status=1)


def test_a_wait_that_is_not_modelled_goes_on(census, races):
    result(census, races, "fifo")
    assert "a wait that census does not schedule" in may_vary(census)


def test_a_program_that_runs_natively_ends_the_schedule(census):
    flags = ["--reproducible", "--no-children"]
    assert census.record("sh", "-c", "echo a | cat | cat", flags=flags).stdout == "a\n"
    assert "the order of threads after the schedule had to end" in may_vary(census)


def start(census, *command):
    return census.start("record", "-q", "--reproducible", "--", *command, stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE)


def test_input_from_outside_arrives(census, races):
    with start(census, races, "input") as run:
        assert run.stdout.readline() == "waiting\n"
        assert run.communicate("x", timeout=20)[0] == "0\n"
    assert "when input from outside the run arrives" in may_vary(census)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_the_run_goes_on_without_the_holder_of_the_turn(census, races, number):
    with start(census, races, "victim") as run:
        os.kill(int(run.stdout.readline()), number)
        assert run.communicate(timeout=20)[0].split()[0] == str(int(number))
    assert ("a process that was stopped" in may_vary(census)) == (number == signal.SIGSTOP)


@pytest.mark.parametrize("start", ["", "pthread_t t; pthread_create(&t, 0, idle, 0); pthread_join(t, 0);"],
                         ids=["alone", "scheduled"])
def test_a_lock_with_priority_holds_the_id_that_its_maker_knows(census, build, start):
    program = build("""
        #define _GNU_SOURCE
        #include <assert.h>
        #include <errno.h>
        #include <linux/futex.h>
        #include <pthread.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        static void *idle(void *unused) { return unused; }
        static long futex(void *word, int command) { return syscall(SYS_futex, word, command, 0, NULL); }
        int main(void) {""" + start + """
          static unsigned words[16];
          unsigned *word = &words[8], self = gettid();
          *word = self;
          assert(futex(word, FUTEX_LOCK_PI) == -1 && errno == EDEADLK && *word == self);
          assert(futex(word, FUTEX_UNLOCK_PI) == 0 && *word == 0);
          assert(futex(word, FUTEX_LOCK_PI_PRIVATE) == 0 && *word == self);
          *word = 0;
          assert(futex(word, FUTEX_TRYLOCK_PI) == 0 && *word == self);

          pthread_mutex_t mutex;
          pthread_mutexattr_t kind;
          pthread_mutexattr_init(&kind);
          pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
          pthread_mutex_init(&mutex, &kind);
          assert(futex(&mutex, FUTEX_LOCK_PI_PRIVATE) == 0);  // as if its owner had just left it
          assert(pthread_mutex_unlock(&mutex) == 0);
        }""", "-pthread")
    census.native(program)
    census.record(program, flags=["--reproducible"])


def test_a_processs_stat_has_the_runs_times(census, build):
    program = build(r"""
        #include <stdio.h>
        #include <time.h>
        int main(void) {
          for (volatile int i = 0; i < 9000000; i++) continue;
          char text[2][999];
          fgets(text[0], 999, fopen("/proc/self/stat", "r"));
          fgets(text[1], 999, fopen("/proc/thread-self/stat", "r"));
          printf("%s%s%ld", text[0], text[1], clock() / 10000);
        }""")
    *stats, ticks = census.record(program, flags=["--reproducible"]).stdout.splitlines()
    assert int(ticks) > 1 and len(stats) == 2
    for fields in map(str.split, stats):
        assert len(fields) == len(Path("/proc/self/stat").read_text().rpartition(")")[2].split()) + 2
        assert (fields[9:15], fields[19], fields[21]) == (["0", "0", "0", "0", ticks, "0"], "1", "100000")
