"""Calls and inclusive costs stay exact however many paths a run takes, and whatever the limit on them."""
import random
from subprocess import PIPE

import pytest

from measure.pathed import build_with_spin, ending_in, functions, paths, spun


def limit(count):
    return {"CENSUS_MAX_PATHS": str(count)}


def doubling(levels):
    """fN calls the one before it from two sites, so f0 has 2^N paths."""
    return "KEEP void f0(void) { spin(1); }\n" + "".join(
        f"KEEP void f{n}(void) {{ f{n - 1}(); f{n - 1}(); }}\n" for n in range(1, levels + 1))


LATE_WORK = doubling(13) + """
    void *volatile block;
    KEEP void leak(void) { block = malloc(1000); block = 0; }
    KEEP void tidy(void) { leak(); spin(1); }
    KEEP void leaf(void) { spin(LAPS); }
    KEEP void real_work(void) { for (int i = 0; i < 100; i++) leaf(); }
    int main(void) { f13(); real_work(); tidy(); }"""


@pytest.mark.parametrize("start", ["pthread_t t; pthread_create(&t, 0, serve, 0); pthread_join(t, 0);",
                                   "if (!fork()) { serve(0); _exit(0); } wait(0);"], ids=["threads", "processes"])
def test_workers_that_take_the_same_paths_spend_the_limit_once(census, build, start):
    source = doubling(11) + f"""
        KEEP void *serve(void *unused) {{ f11(); return unused; }}
        int main(void) {{ for (int i = 0; i < 30; i++) {{ {start} }} }}"""
    census.record(build_with_spin(build, source), env=limit(10000))
    report = census.json("report")
    assert report["complete"] and report["warnings"] == []
    assert functions(census)["f0"]["calls"] == 30 * 2**11
    worker = census.rows("thread", "--focus", "f0")[0]
    assert functions(census, "--thread", worker["tid"])["f0"]["calls"] == 2**11


GENERATE = "char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); *code = 0xc3; ((void (*)(void))code)();"


@pytest.mark.parametrize("ending", ["", GENERATE], ids=["guessed", "guessed wrong"])
def test_trees_that_are_merged_while_the_program_runs(census, build, ending):
    source = "#include <sys/mman.h>\n" + doubling(16) + f"""
        int main(void) {{
          for (int i = 0; i < 3; i++) {{ if (!fork()) {{ f16(); _exit(0); }} wait(0); }}
          usleep(100000);
          f2();
          {ending}
        }}"""
    census.record(build_with_spin(build, source))
    rows = functions(census)
    assert (rows["f0"]["calls"], rows["f16"]["calls"]) == (3 * 2**16 + 4, 3)
    assert rows["spin"]["inclusive"] == rows["spin"]["instructions"] and census.json("report")["warnings"] == []
    calls = [functions(census, "--process", str(row["process"]))["f0"]["calls"] for row in census.rows("process")]
    assert sorted(calls) == [4] + [2**16] * 3


GROWERS = {"in its room": "grow(0);",
           "packed": "pthread_t t; pthread_create(&t, 0, grow, 0); pthread_join(t, 0);",
           "child": "if (!fork()) _exit(grow(0) != 0); wait(0);",
           "lent room": "if (!vfork()) _exit(grow(0) != 0); if (!vfork()) { f1(); _exit(0); }"}


@pytest.mark.parametrize("start, most", [*((start, 2**24) for start in GROWERS), ("in its room", 2**20)])
def test_a_tree_that_is_read_while_it_grows(census, build, start, most):
    """The importer places the first paths during the sleep, and they go on counting. Under the lower limit, the tree
    starts a new generation after that."""
    source = doubling(15) + f"""
        KEEP void first(void) {{ f14(); }}
        KEEP void second(void) {{ f15(); }}
        KEEP void *grow(void *unused) {{
          for (volatile int i = 0; i < 3; i++) {{ first(); if (i) second(); usleep(50000); }}
          return unused;
        }}
        int main(void) {{ {GROWERS[start]} usleep(50000); }}"""
    census.record(build_with_spin(build, source), env=limit(most))
    assert census.json("report")["warnings"] == []
    rows = functions(census)
    leaves = 7 * 2**14 + 2 * (start == "lent room")
    assert (rows["f0"]["calls"], rows["spin"]["inclusive"]) == (leaves, spun(1, leaves)[1])
    one_f14 = sum(rows[f"f{n}"]["instructions"] // rows[f"f{n}"]["calls"] * 2**(14 - n) for n in range(15))
    one_f14 += spun(1, 2**14)[1]
    assert rows["first"]["inclusive"] == rows["first"]["instructions"] + 3 * one_f14
    assert rows["f15"]["inclusive"] == rows["f15"]["instructions"] + 4 * one_f14


def test_a_guests_tree_is_renewed_after_its_host_has_ended(census, build):
    """The child of clone shares the memory of a process that ends while the child's first tree is read."""
    source = "#include <sched.h>\n" + doubling(13) + """
        char stack[1 << 16];
        int ends[2];
        KEEP int guest(void *unused) {
          f12();
          usleep(250000);
          for (volatile int i = 0; i < 40; i++) { f13(); f12(); f11(); usleep(3000); }
          return 0;
        }
        int main(void) {
          if (pipe(ends)) return 2;
          if (!fork()) _exit(clone(guest, stack + sizeof stack, CLONE_VM, 0) < 0 || usleep(150000));
          close(ends[1]);
          return read(ends[0], stack, 1) || usleep(20000);
        }"""
    program = build_with_spin(build, source, "-D_GNU_SOURCE")
    for _ in range(3):  # the importer is too slow for it until the symbols are cached
        census.record(program, env=limit(320000))
        rows = functions(census)
        assert [rows[f"f{n}"]["calls"] for n in (13, 12, 11, 0)] == [40, 121, 282, 282 * 2**11]
        assert (rows["spin"]["calls"], rows["spin"]["inclusive"]) == spun(1, 282 * 2**11)


def test_a_snapshot_copies_the_trees_of_a_process_in_another_pid_namespace(census, build):
    """Its pid is nobody's out here. Each of its threads gives its room back as it ends."""
    source = "#include <sched.h>\n#include <stdio.h>\n#include <sys/prctl.h>\n" + doubling(15) + """
        KEEP void *run(void *unused) { f15(); usleep(2000); return unused; }
        int main(void) {
          if (unshare(CLONE_NEWUSER | CLONE_NEWPID)) return 0;
          if (fork()) return getchar() != EOF;
          prctl(PR_SET_PDEATHSIG, SIGKILL);
          for (char name[32]; sprintf(name, "/proc/%d", getpid()) && !access(name, F_OK);)
            if (fork()) _exit(getpid() == 1 && pause());
          dprintf(1, "ready\\n");
          for (pthread_t t; !pthread_create(&t, 0, run, 0);) pthread_join(t, 0);
        }"""
    program = build_with_spin(build, source, "-D_GNU_SOURCE")
    with census.start("record", "-q", "--", program, stdin=PIPE, stdout=PIPE) as process:
        if not process.stdout.readline():
            pytest.skip("cannot make a pid namespace")
        for number in range(3):
            census.run("snapshot", process.pid, "-o", f"snapshot{number}")
    for number in range(3):
        assert not [text for text in census.json("report", "-i", f"snapshot{number}")["warnings"] if "damaged" in text]


def test_costly_paths_stay_whole_though_they_come_late(census, build):
    census.record(build_with_spin(build, LATE_WORK, "-DLAPS=10000"), env=limit(2000))
    report = census.json("report", "--by", "path")
    assert ending_in("spin", paths(census))["main real_work leaf spin"] == spun(10000, 100)
    shortened = sum(row["instructions"] for row in report["rows"] if "[truncated]" in row["path"])
    share = f"{100 * shortened / report['totals']['instructions']:.1f}%"
    assert report["complete"] and shortened and f"more than 2000 call paths, so {share}" in report["warnings"][0]
    rows = functions(census)
    assert [rows[f"f{n}"]["calls"] for n in range(14)] == [2**(13 - n) for n in range(14)]
    for n in range(14):
        below = spun(1, 2**13)[1] + sum(rows[f"f{i}"]["instructions"] for i in range(n + 1))
        assert rows[f"f{n}"]["inclusive"] == below
    assert sum(row["instructions"] for row in census.rows("line", "--own-code")) == report["totals"]["instructions"]
    assert "[truncated]" in census.run("tree", "--top", 0).stdout


def test_the_path_on_which_a_program_is_killed_stays_whole(census, build):
    source = doubling(13) + """
        KEEP void last(void) {
          for (volatile int i = 0; i < 1000000; i++) continue;
          __builtin_trap();
        }
        KEEP void doomed(void) { last(); spin(1); }
        int main(void) { f13(); doomed(); spin(1); }"""
    census.record(build_with_spin(build, source), env=limit(200), status=132)
    path = census.rows("path", "--top", 1)[0]["path"]
    assert path[-3:] == ["main", "doomed", "last"] and "[truncated]" not in path


def test_heap_sites_timers_and_contexts_keep_their_innermost_frames(census, build):
    program = build_with_spin(build, LATE_WORK, "-DLAPS=10000")
    census.record(program, flags=["--heap", "--data", "--time", "-I", "^leak$", "--min-instructions", 1], env=limit(20))
    innermost = ["[truncated]", "tidy", "leak"]
    site, = census.json("heap", "--leaks")["rows"]
    assert site["path"][-4:-1] == innermost and site["lost_bytes"] == 1000
    timed, = [row for row in census.rows("path") if row.get("time_ns") and row["name"] == "leak"]
    assert timed["path"][-3:] == innermost
    written = census.rows("path", "--metric", "bytes_written")
    assert innermost in [row["path"][-3:] for row in written]


def test_no_view_hides_the_marker(census, build):
    census.record(build_with_spin(build, LATE_WORK, "-DLAPS=10000"), env=limit(20))
    for option in "--own-code", "--main-only":
        for view in ["tree"], ["report", "--by", "path"]:
            found = [row["path"] for row in census.json(*view, option)["rows"]]
            assert ["[truncated]", "tidy", "leak"] in [path[-3:] for path in found], (view, option)
            assert not any("[unknown]" in path for path in found)
        assert ";[truncated];tidy;leak" in census.run("export", "--format", "folded", option).stdout
    total = census.json("report")["totals"]["instructions"]
    assert sum(row["instructions"] for row in census.json("tree", "--own-code", "--top", 0)["rows"]) == total
    assert "leak#tidy#[truncated]" in census.run("export", "--format", "perun", "--origin", "a" * 40).stdout


def test_a_leak_in_a_kept_frame_is_judged(census, build):
    source = """
        #include <stdlib.h>
        KEEP void leak(void) { void *volatile lost = malloc(24); lost = 0; }
        KEEP void few(void) { spin(1); }
        KEEP void deep0(void) { leak(); few(); spin(1); }
    """ + "".join(f"KEEP void deep{n + 1}(void) {{ deep{n}(); deep{n}(); spin(1); }}\n" for n in range(10))
    source += "int main(void) { deep10(); }"
    census.record(build_with_spin(build, source), flags=["--heap"], env=limit(20))
    for ceiling, status in (1024, 0), (1023, 1):
        census.run("check", "census.data", "--function-limit", f"leak:allocations={ceiling}", status=status)
    census.run("check", "census.data", "--function-limit", "deep7:inclusive_allocations=1M", status=2)


def random_program(seed):
    """Functions call later ones, and now and then an earlier one, in three threads and a child."""
    chance, count = random.Random(seed), 14
    text = "".join(f"void g{n}(int);\n" for n in range(count))
    for n in range(count):
        callees = [chance.randrange(count) if chance.random() < 0.3 else min(n + chance.randint(1, 3), count - 1)
                   for _ in range(chance.randint(2, 4))]
        calls = "".join(f"g{callee}(fuel - {chance.randint(1, 2)}); " for callee in callees)
        text += f"KEEP void g{n}(int fuel) {{ spin({chance.randint(1, 30)}); if (fuel > 0) {{ {calls}}} spin(1); }}\n"
    return text + """
        KEEP void *run(void *fuel) { g0((long)fuel); return 0; }
        int main(void) {
          for (long fuel = 7; fuel < 10; fuel++) {
            pthread_t t; pthread_create(&t, 0, run, (void *)fuel); pthread_join(t, 0);
          }
          if (!fork()) _exit(run((void *)9) != 0);
          wait(0);
        }"""


def exact_figures(census, *options):
    def own(rows):
        return [row for row in rows if row["name"] in ("run", "spin") or row["name"][1:].isdigit()]

    keys = "name", "of", "address", "kind", "calls", "recursive_calls", "instructions", "inclusive"
    views = [census.json(*command, *options)["rows"]
             for command in [["report"], ["callers", "^(g[0-9]+|spin)$"], ["callees", "^(g[0-9]+|run)$"]]]
    return [sorted(str([row.get(key) for key in keys]) for row in own(rows)) for rows in views]


@pytest.mark.parametrize("seed", range(4))
def test_no_limit_changes_the_figures_of_a_function_or_a_call_site(census, build, seed):
    program = build_with_spin(build, random_program(seed))
    census.record(program, flags=["-o", "whole"])
    census.record(program, flags=["-o", "short"], env=limit(10 * 4**seed))
    assert "[truncated]" in census.json("report", "-i", "short")["warnings"][0]
    for thread in [], ["--thread", 3]:
        whole = exact_figures(census, "-i", "whole", *thread)
        assert all(whole) and exact_figures(census, "-i", "short", *thread) == whole
    census.run("merge", "-o", "mixed", "whole", "short")
    census.record(program, flags=["-o", "again"])
    census.run("merge", "-o", "twice", "whole", "again")
    assert exact_figures(census, "-i", "mixed") == exact_figures(census, "-i", "twice")


def test_a_path_that_is_too_deep_is_shortened(census, build):
    depth = 8300
    chain = "".join(f".type h{n}, @function; h{n}: call h{n + 1}; ret; .size h{n}, .-h{n};" for n in range(depth))
    source = f"""
        __asm__(".text; {chain} .type h{depth}, @function; h{depth}: ret; .size h{depth}, 1");
        void h0(void);
        int main(void) {{ h0(); }}"""
    census.record(build_with_spin(build, source))
    report = census.json("report")
    assert report["complete"] and "call paths are over 8184 deep" in report["warnings"][0]
    rows = functions(census)
    assert [(rows[f"h{n}"]["calls"], rows[f"h{n}"]["inclusive"]) for n in range(depth + 1)] == [
        (1, 2 * (depth - n) + 1) for n in range(depth + 1)]


def test_a_suspended_stack_keeps_its_path_through_generations(census, build):
    source = doubling(12) + """
        ucontext_t outside, inside;
        char stack[1 << 16];
        KEEP void pause_here(void) { swapcontext(&inside, &outside); spin(7); }
        KEEP void routine(void) { for (;;) pause_here(); }
        int main(void) {
          getcontext(&inside);
          inside.uc_stack = (stack_t){stack, 0, sizeof stack};
          makecontext(&inside, routine, 0);
          for (int i = 0; i < 4; i++) { swapcontext(&outside, &inside); f12(); }
        }"""
    census.record(build_with_spin(build, source), env=limit(20000))
    assert census.json("report")["warnings"] == []
    assert ending_in("spin", paths(census, start="routine")) == {"routine pause_here spin": spun(7, 3)}
    assert functions(census)["f0"]["calls"] == 4 * 2**12


def test_a_gate_judges_all_but_the_figures_that_were_shortened(census, build):
    for name, laps in [("old", 10000), ("new", 20000)]:
        program = build_with_spin(build, LATE_WORK, f"-DLAPS={laps}", name="program")
        census.record(program, flags=["--heap", "-o", name], env=limit(20))
    census.run("check", "old", "new", "--function-limit", "^f5$:inclusive=1%", "--function-limit", "^f5$:calls=1%")
    census.run("check", "old", "new", "--function-limit", "^real_work$:inclusive=1%", status=1)
    census.run("check", "old", "new", "--function-limit", "^main$:inclusive_allocations=1%")
    refusal = census.run("check", "old", "new", "--function-limit", "^f7$:inclusive_allocations=1%", status=2)
    assert "call paths through it were shortened" in refusal.stderr
