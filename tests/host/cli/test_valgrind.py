"""census valgrind: its files and figures are those of Valgrind itself, and its clients can read them."""
import random
import re
import signal
from pathlib import Path

import pytest

from harness import BUILD, CENSUS
from measure.test_requests import PROGRAM as SCRIPTED, STEPS

LINK = BUILD / "libexec/census/bin/valgrind"
CACHES = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64", "--cache-sim=yes"]
GUNGRAUN = ["--error-exitcode=0", "--trace-children=yes", "--fair-sched=try", *CACHES]
PLAIN = ["--compress-strings=no", "--compress-pos=no"]
GUNGRAUN_CALLGRIND = ["--tool=callgrind", *GUNGRAUN, *PLAIN, "--dump-line=yes", "--dump-instr=no", "--combine-dumps=no",
                      "--separate-threads=yes"]
WORK = r"""
    #include <stdlib.h>
    char big[1 << 20], copy[1000];
    long counter;
    __attribute__((noipa)) long leaf(long n) { return n ? n + leaf(n - 1) : 0; }
    __attribute__((noipa)) long bench_work(long (*call)(long)) {
      long sum = 0;
      for (int i = 0; i < 1 << 20; i += 64) sum += ((volatile char *)big)[i];
      for (int i = 0; i < 1 << 19; i += 64) __asm__ volatile("incb %0" : "+m"(big[i]));
      for (int i = 0; i < 10; i++) {
        void *to = copy, *from = big;
        long size = 100 * i;
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
        __sync_fetch_and_add(&counter, 1);
        __sync_bool_compare_and_swap(&counter, 3, 4);
        __asm__ volatile("xchg %0, %1; bt %0, %0; adc $0, %0" : "+r"(sum), "+m"(counter));
        sum += call(i);
      }
      return sum;
    }
    int main(int count, char **arguments) { bench_work(leaf); if (count > 1) abort(); return 7; }"""


@pytest.fixture
def work(build):
    return build(WORK, "-O1", "-static")


def both(census, *words, status=0):
    """Run Valgrind and census, and return the text of each one's files, by their names without the pid."""
    tool = "cachegrind" if "--tool=cachegrind" in words else "callgrind"
    results = []
    for name, command in ("peer", "valgrind"), ("ours", LINK):
        folder = census.folder / name
        folder.mkdir(exist_ok=True)
        for old in folder.iterdir():
            old.unlink()
        census.native(command, "-q", f"--{tool}-out-file={name}/out.%p", *words, status=status)
        results.append({re.sub(r"^out\.\d+", "out", path.name): path.read_text() for path in folder.iterdir()})
    return results


def field(text, key):
    return re.findall(f"^{key}: *(.*?) *$", text, re.M)


def totals(text, key="totals"):
    events = field(text, "events")[0].split()
    return dict.fromkeys(events, 0) | dict(zip(events, map(int, field(text, key)[0].split())))


def functions(text):
    """Those that have a cost of their own."""
    return {part.split("\n")[0] for part in text.split("\nfn=")[1:]
            if re.search(r"^(?!calls=).*\n\d+ [1-9]", part, re.M)}


def test_counts_in_a_toggled_function_are_callgrinds(census, work):
    peer, ours = both(census, *GUNGRAUN_CALLGRIND, "--branch-sim=yes", "--collect-bus=yes", "--toggle-collect=bench_*",
                      work, status=7)
    assert set(ours) == set(peer) == {"out", "out-01"}
    assert field(ours["out-01"], "events") == field(peer["out-01"], "events")
    assert field(ours["out-01"], "summary") == field(ours["out-01"], "totals")
    theirs, mine = totals(peer["out-01"]), totals(ours["out-01"])
    for event in "Ir", "Dr", "Dw", "Bi", "Ge":
        assert mine[event] == theirs[event] > 0, event
    for event in "D1mr", "D1mw", "DLmr", "Bc":
        assert mine[event] == pytest.approx(theirs[event], rel=0.01), event


@pytest.mark.skipif(not {"avx2", "fma"} <= set(Path("/proc/cpuinfo").read_text().split()), reason="needs AVX2 and FMA")
def test_gathers_and_fused_operands_are_read_by_lane(census, build):
    lines = [f"{name} (%rdi), %{size}mm1, %{size}mm0" for name in ("vfmadd231pd", "vfnmsub132ps") for size in "xy"]
    lines += ["vfmadd213sd (%rdi), %xmm1, %xmm0", "vfmadd231ps %ymm2, %ymm1, %ymm0"]
    for names, shapes in (("vpgatherdd vgatherdps", "xx yy"), ("vpgatherdq vgatherdpd", "xx xy"),
                          ("vpgatherqd vgatherqps", "xx yx"), ("vpgatherqq vgatherqpd", "xx yy")):
        lines += [f"vpcmpeqd %ymm2, %ymm2, %ymm2; {name} %{data}mm2, (%rdi,%{index}mm1), %{data}mm0"
                  for name in names.split() for index, data in shapes.split()]
    code = "".join(f"vpxor %ymm1, %ymm1, %ymm1; {line}; vmovups %ymm0, (%rdi); call part; " for line in lines)
    program = build(f"""
        asm("bench: {code} ret; .type bench, @function; .size bench, . - bench");
        void part(void) {{}}
        void bench(void *);
        int main(void) {{ static char data[32]; bench(data); }}""", "-O1", "-static")
    peer, ours = ([totals(files[f"out.{i + 1}"])["Dr"] for i in range(len(lines))] for files in
                  both(census, "--tool=callgrind", *CACHES, "--toggle-collect=bench", "--dump-before=part", program))
    assert ours == peer


@pytest.mark.parametrize("flags", ["--cacheuse=no", "--cache-sim=no --cacheuse=no", "--LL=65536,2,64 --cache-sim=no"])
def test_an_option_of_the_simulator_turns_it_on(census, flags):
    peer, ours = both(census, "--tool=callgrind", *flags.split(), "/bin/true")
    assert field(ours["out"], "events") == field(peer["out"], "events")


def test_cachegrinds_caches_stay_warm_from_one_start_to_the_next(census, build):
    program = build("""
        #include <valgrind/valgrind.h>
        #define REQUEST(n) VALGRIND_DO_CLIENT_REQUEST_STMT(VG_USERREQ_TOOL_BASE('C', 'G') + n, 0, 0, 0, 0, 0)
        volatile char lines[64 * 100];
        int main(void) {
          for (int lap = 0; lap < 5; lap++) { REQUEST(0); for (int i = 0; i < 100; i++) lines[64 * i]; REQUEST(1); }
        }""", "-O1")
    census.run("valgrind", "--tool=cachegrind", "--instr-at-start=no", "--cachegrind-out-file=out", program)
    counts = totals((census.folder / "out").read_text(), "summary")
    assert counts["Dr"] >= 500 and 100 <= counts["DLmr"] <= counts["D1mr"] < 110


def test_a_shared_name_loses_only_the_files_that_collide_and_says_so(census, work):
    flags = "-q", "--tool=callgrind", "--trace-children=yes", "--dump-after=bench_work", "--callgrind-out-file=out"
    result = census.run("valgrind", *flags, "sh", "-c", f"{work}; exit 0")
    assert field((census.folder / "out").read_text(), "cmd")[0].startswith("sh -c")
    assert field((census.folder / "out.1").read_text(), "cmd") == [str(work)]
    assert result.stderr.count("out holds another's; put %p in --callgrind-out-file") == 1
    result = census.run("valgrind", *flags, "--trace-children-skip=*/true", "sh", "-c", f"{work}; exec /bin/true")
    assert field((census.folder / "out").read_text(), "cmd") == [str(work)] and "lost" not in result.stderr


def test_cachegrind_counts_a_modify_as_a_read(census, work):
    def of_work(text):
        costs = [line.split()[1:] for part in text.split("fn=bench_work\n")[1:]
                 for line in re.match(r"(\d.*\n)*", part)[0].splitlines()]
        return dict(zip(field(text, "events")[0].split(), (sum(map(int, column)) for column in zip(*costs))))

    peer, ours = both(census, "--tool=cachegrind", *GUNGRAUN, work, status=7)
    assert field(ours["out"], "events") == field(peer["out"], "events")
    assert field(ours["out"], "cmd") == [str(work)]
    theirs, mine = of_work(peer["out"]), of_work(ours["out"])
    for event in "Ir", "Dr", "Dw", "D1mr":
        assert mine[event] == pytest.approx(theirs[event], rel=0.01), event


def test_valgrinds_readers_have_no_complaint(census, work):
    def read(*command):
        result = census.native(*command)
        assert not result.stderr and "WARNING" not in result.stdout
        return result.stdout

    for flags in ([], ["--dump-instr=yes", "--collect-jumps=yes", "--simulate-cache=yes"],
                  [*GUNGRAUN_CALLGRIND, "--separate-threads=no"]):
        census.run("valgrind", "--tool=callgrind", *flags, "--callgrind-out-file=out", work, status=7)
        text = (census.folder / "out").read_text()
        assert re.search(f"{totals(text)['Ir']:,} .*PROGRAM TOTALS", read("callgrind_annotate", "out"))
        assert ("\njcnd=16383/16384 " in text) == ("--collect-jumps=yes" in flags)
    census.run("valgrind", "--tool=cachegrind", "--cachegrind-out-file=new", work, status=7)
    assert "bench_work" in read("cg_annotate", "new")
    assert set(field(read("cg_diff", "new", "new"), "summary")[0].split()) == {"0"}
    census.record(work, status=7)
    census.run("export", "--format", "cachegrind", "--metric", "instructions,branches", "-o", "exported")
    assert re.search(f"{sum(census.counts().values()):,} .*PROGRAM TOTALS", read("cg_annotate", "exported"))


def test_gungrauns_rules(census, build):
    program = build("""
        #include <pthread.h>
        #include <unistd.h>
        #include <sys/wait.h>
        #include <valgrind/callgrind.h>
        namespace outer::wrapper { int bench(int n) { return getpid() + n; } }
        void *in_thread(void *) { outer::wrapper::bench(1); return 0; }
        int main(int count, char **arguments) {
          outer::wrapper::bench(0);
          if (count > 1) return 0;
          CALLGRIND_DUMP_STATS;
          pthread_t thread;
          pthread_create(&thread, 0, in_thread, 0);
          pthread_join(thread, 0);
          if (!fork()) execl(arguments[0], arguments[0], "a secret", nullptr);
          wait(0);
          return 3;
        }""", language="cc")
    census.native("env", "-i", f"PATH={LINK.parent}", "valgrind", *GUNGRAUN_CALLGRIND, "--verbose",
                  "--callgrind-out-file=c.out.#%p", "--log-file=c.log.#%p", "--toggle-collect=*::wrapper::*", program,
                  status=3)
    logs = {path.name.split("#")[1]: path.read_text() for path in census.folder.glob("c.log.*")}
    commands = {pid: re.search(r"Command: (.*)", log.split(f"=={pid}== \n")[0])[1] for pid, log in logs.items()}
    assert all(line.startswith(f"=={pid}== ") for pid, log in logs.items() for line in log.splitlines())
    parent, child = sorted(commands, key=commands.get)
    assert (commands[parent], commands[child]) == (str(program), f"{program} a secret")
    assert f"Parent PID: {parent}\n" in logs[child]
    parts = {path.name.split("#")[1]: path.read_text() for path in census.folder.glob("c.out.*") if path.stat().st_size}
    assert set(parts) == {f"{parent}.1-01", f"{parent}-01", f"{parent}-02", f"{child}-01"}
    for name, text in parts.items():
        header, body = text.split("events: Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw\n")
        pid = re.match(r"\d+", name)[0]
        assert header.startswith("# callgrind format\nversion: 1\n")
        assert [field(header, key) for key in ("pid", "cmd", "thread")] == [[pid], [commands[pid]], [name[-1]]]
        for line in body.splitlines():
            assert re.fullmatch(r"(summary:|totals:|\d+)( \d+){9}|(c?ob|c?fn|fl|c?fi|fe)=[^(].*|calls=\d+ \d+|", line)
        assert ("outer::wrapper::bench(int)" in functions(text)) == (name != f"{parent}-01")


def test_codspeeds_rules(census, build):
    program = build(r"""
        #include <string.h>
        #include <unistd.h>
        #include <valgrind/callgrind.h>
        volatile char lines[64 * 100];
        void lap(int sleeps) { for (int i = 0; i < 100; i++) lines[64 * i]; if (sleeps) usleep(20000); }
        int main(void) {
          if (!RUNNING_ON_VALGRIND) return 1;
          CALLGRIND_DUMP_STATS_AT("Metadata: test 1.0");
          char name[301] = "";
          for (int i = 0; i < 2; i++) {
            lap(0);
            CALLGRIND_ZERO_STATS;
            CALLGRIND_START_INSTRUMENTATION;
            lap(i);
            CALLGRIND_STOP_INSTRUMENTATION;
            CALLGRIND_DUMP_STATS_AT(memset(name, 'a' + i, 300));
          }
        }""", "-static")
    result = census.run("valgrind", "-q", "--tool=callgrind", "--trace-children=yes", "--trace-children-skip=*esbuild",
                        *CACHES, "--instr-atstart=no", "--collect-systime=nsec", "--read-inline-info=yes",
                        "--compress-strings=no", "--combine-dumps=yes", "--dump-line=no", "--callgrind-out-file=out",
                        program)
    assert not result.stderr
    text = (census.folder / "out").read_text()
    assert field(text, "part") == ["1", "2", "3", "4"] and text.count("callgrind format") == 1
    names = "Metadata: test 1.0", "a" * 300, "b" * 300
    assert field(text, "desc: Trigger") == [*(f"Client Request: {name}" for name in names), "Program termination"]
    metadata, quick, sleepy, last = map(totals, text.split("\npart: ")[1:])
    assert not any(metadata.values()) and not any(last.values())
    assert quick["DLmr"] >= 100 and sleepy["DLmr"] >= 100, "a start empties the caches"
    assert (quick["sysCount"], quick["sysTime"], sleepy["sysCount"]) == (0, 0, 1)
    assert sleepy["sysTime"] >= 20e6 and sleepy["sysTime"] > sleepy["sysCpuTime"] > 0


STARTS = {
    "as it is": [],
    "both off": ["--instr-atstart=no", "--collect-atstart=no", "--separate-threads=yes"],
    "nested toggles": ["--toggle-collect=ins?de", "--toggle-collect=step1*"],
    "toggles that exclude": ["--toggle-collect=inside", "--collect-atstart=yes", "--separate-threads=yes"],
    "by function": ["--dump-before=step7", "--dump-after=inside", "--zero-before=step2*", "--separate-threads=yes"],
}


@pytest.mark.parametrize("start", STARTS)
def test_each_part_has_the_functions_that_callgrinds_has(census, build, start):
    program = build(SCRIPTED, "-static")
    for seed in range(2):
        chance = random.Random(f"{start} {seed}")
        script = ""
        while len(script) < STEPS - 12:
            script += "".join(chance.choices("SSSPTTTDDZ..", k=chance.randint(1, 3)))
            # Callgrind takes a thread that starts while instrumentation is off for the one before.
            script += chance.choice(["[%s]", "[.[%s].]", "S(%s)", "S([%s])"]) % "".join(chance.choices("TD..", k=2))
        peer, ours = ({name: (field(text, "desc: Trigger"), {each for each in functions(text) if "step" in each})
                       for name, text in files.items()}
                      for files in both(census, "--tool=callgrind", *PLAIN, *STARTS[start], program, script))
        assert ours == peer, script


def test_an_exception_and_a_tail_call_end_nested_toggles(census, build):
    program = build("""
        #define KEPT extern "C" __attribute__((noipa))
        volatile int sink;
        KEPT void counted() { sink++; }
        KEPT void excluded() { sink++; }
        KEPT void afterwards() { sink++; }
        KEPT void toggle_inner(int throws) { excluded(); if (throws) throw 1; }
        KEPT void toggle_outer(int throws) { counted(); toggle_inner(throws); }
        int main() {
          for (int i = 0; i < 20000; i++) {
            try { toggle_outer(i % 1000 == 0); } catch (int) {}
            afterwards();
          }
        }""", "-O2", language="cc")
    census.run("valgrind", "--tool=callgrind", *PLAIN, "--toggle-collect=toggle_*", "--callgrind-out-file=out", program)
    text = (census.folder / "out").read_text()
    assert functions(text) == {"toggle_outer", "counted"}
    assert re.search(r"cfn=counted\ncalls=20000 ", text)


@pytest.mark.parametrize("tool, code, other", [("cachegrind", "'G') +", "'T') + 4 +"),
                                               ("callgrind", "'T') + 4 +", "'G') +")])
def test_each_tool_hears_only_its_own_requests(census, build, tool, code, other):
    program = build(f"""
        #include <valgrind/valgrind.h>
        #define OWN(n) VALGRIND_DO_CLIENT_REQUEST_STMT(VG_USERREQ_TOOL_BASE('C', {code} n, 0, 0, 0, 0, 0)
        #define OTHER(n) VALGRIND_DO_CLIENT_REQUEST_STMT(VG_USERREQ_TOOL_BASE('C', {other} n, 0, 0, 0, 0, 0)
        void before(void) {{}} void during(void) {{}} void after(void) {{}}
        int main(void) {{ OTHER(0); before(); OWN(0); OTHER(1); during(); OWN(1); after(); }}""")
    flags = ["--instr-at-start=no"] if tool == "cachegrind" else ["--instr-atstart=no", *PLAIN]
    census.run("valgrind", f"--tool={tool}", *flags, f"--{tool}-out-file=out", program)
    assert functions((census.folder / "out").read_text()) == {"main", "during"}


@pytest.mark.parametrize("flags, counted", [
    ([], []),
    (["--trace-children=yes"], ["/bin/echo a", "/bin/true b"]),
    (["--trace-children=yes", "--trace-children-skip=*none,*/ech?"], ["/bin/true b"]),
    (["--trace-children=yes", "--trace-children-skip-by-arg=b"], ["/bin/echo a"]),
])
def test_children_that_exec(census, flags, counted):
    script = "/bin/echo a; /bin/true b; exit 0"
    result = census.run("valgrind", "-q", "--tool=callgrind", *flags, "sh", "-c", script)
    assert (result.stdout, result.stderr) == ("a\n", "")
    commands = [field(path.read_text(), "cmd")[0] for path in census.folder.glob("callgrind.out.*")]
    assert sorted(commands) == [*counted, f"sh -c {script}"]


def test_starts_and_stops_while_another_thread_runs(census, build):
    program = build("""
        #include <pthread.h>
        #include <valgrind/callgrind.h>
        volatile int done, sink;
        void *spin(void *unused) { while (!done) sink++; return unused; }
        void lap(void) { sink++; }
        int main(void) {
          pthread_t thread;
          pthread_create(&thread, 0, spin, 0);
          for (int i = 0; i < 30; i++) {
            CALLGRIND_START_INSTRUMENTATION; lap(); CALLGRIND_STOP_INSTRUMENTATION; lap();
          }
          done = 1;
          pthread_join(thread, 0);
        }""")
    census.run("valgrind", "--tool=callgrind", *PLAIN, *CACHES, "--instr-atstart=no", "--callgrind-out-file=out",
               program)
    assert "cfn=lap\ncalls=30 " in (census.folder / "out").read_text()


def test_a_forked_child_goes_on_collecting_from_zero(census, build):
    program = build("""
        #include <sys/wait.h>
        #include <unistd.h>
        void in_before(void) {} void in_parent(void) {} void in_child(void) {} void in_after(void) {}
        void bench(void) { in_before(); if (fork()) in_parent(); else in_child(); }
        int main(void) { bench(); in_after(); wait(0); }""")
    census.run("valgrind", "--tool=callgrind", *PLAIN, "--toggle-collect=bench", program)
    counted = [sorted(name for name in functions(path.read_text()) if name.startswith("in_"))
               for path in census.folder.glob("callgrind.out.*")]
    assert sorted(counted) == [["in_before", "in_parent"], ["in_child"]]


def test_stored_translations_follow_the_globs(census, work):
    for glob, counted in [("leaf", {"leaf"}), ("bench_*", {"bench_work", "leaf"})] * 3:
        census.run("valgrind", "--tool=callgrind", *PLAIN, f"--toggle-collect={glob}", "--callgrind-out-file=out", work,
                   status=7)
        assert functions((census.folder / "out").read_text()) == counted


def test_the_stack_has_the_size_that_is_asked_for(census):
    result = census.run("valgrind", "--tool=callgrind", "--main-stacksize=2097152", "sh", "-c", "ulimit -s")
    assert result.stdout == "2048\n"


def test_a_fatal_signal_passes_through_after_the_files_are_written(census, work):
    result = census.run("valgrind", "--tool=callgrind", "--callgrind-out-file=out", work, "abort",
                        status=-signal.SIGABRT)
    count = totals((census.folder / "out").read_text())["Ir"]
    assert f"Collected : {count}\n" in result.stderr and re.search(f"I   refs: +{count:,}\n", result.stderr)
    assert not [path for path in census.tmpdir.rglob("*") if path.is_file()]


def test_options_come_from_three_places_and_the_last_one_stands(census, work):
    home = census.folder / "home"
    home.mkdir()
    (home / ".valgrindrc").write_text("--callgrind:collect-bus=yes --memcheck:leak-check=full\r\n--log-file=never\n")
    (census.folder / ".valgrindrc").write_text("\ufeff--callgrind-out-file='the %q{NAME} 100%%'\n")
    env = {"HOME": str(home), "VALGRIND_OPTS": "--callgrind-out-file=never --log-fd=1", "NAME": "file"}
    assert "Events    : Ir Ge\n" in census.run("valgrind", "--tool=callgrind", work, env=env, status=7).stdout
    assert (census.folder / "the file 100%").exists() and not (census.folder / "never").exists()
    assert "Events    : Ir\n" in census.run("valgrind", "--tool=callgrind", "--command-line-only=yes", work, env=env,
                                            status=7).stderr
    (census.folder / ".valgrindrc").chmod(0o666)
    assert "was not read" in census.run("valgrind", "--tool=callgrind", work, env=env, status=7).stderr
    assert (census.folder / "never").exists()


@pytest.mark.parametrize("flags, cause", [
    ("", "'memcheck' is not supported"),
    ("--tool=dhat", "'dhat' is not supported"),
    ("--tool=callgrind --simulate-wb=yes", "--simulate-wb=yes is not supported"),
    ("--tool=callgrind --separate-callers=3", "--separate-callers=3 is not supported"),
    ("--tool=callgrind --leak-check=full", "unknown option '--leak-check'"),
    ("--tool=cachegrind --toggle-collect=main", "unknown option '--toggle-collect'"),
    ("--tool=callgrind --cache-sim=maybe", "--cache-sim cannot be 'maybe'"),
    ("--tool=callgrind --D1=1000,3,64", "--D1=1000,3,64 is not supported"),
    ("--tool=callgrind --log-file=%q{NOT_SET}", "the variable NOT_SET"),
    ("--tool=callgrind --log-file=a%", "a % must begin"),
    ("--tool=callgrind --log-fd=99", "descriptor 99"),
    ("--tool=callgrind --callgrind-out-file=nowhere/out", "cannot write nowhere/out"),
    ("--tool=callgrind --callgrind-out-file=mine.c", "mine.c is a source file"),
])
def test_refusals_name_their_cause_and_run_nothing(census, flags, cause):
    (census.folder / "mine.c").write_text("int x;")
    result = census.run("valgrind", *flags.split(), "echo", "ran", status=125)
    assert cause in result.stderr and not result.stdout


def test_the_link_is_alone_in_its_folder_and_answers_as_valgrind(census):
    assert list(LINK.parent.iterdir()) == [LINK] and LINK.resolve() == CENSUS.resolve()
    assert re.match(r"valgrind-3\.\d+\.\d+", census.native(LINK, "--version").stdout)
    assert "--toggle-collect" in census.native(LINK, "--tool=callgrind", "--help").stdout
    assert "not found" in census.native(LINK, "--tool=callgrind", "no-such-program", status=127).stderr
