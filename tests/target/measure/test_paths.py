"""Call paths hold, by arithmetic, through every way in which control can leave a function."""
import signal

import pytest

from engine.counted import THRESHOLDS
from measure.pathed import build_with_spin, ending_in, functions, paths, spun


@pytest.fixture
def runs(census, build):
    """Builds a program, and yields after each recording of it: as usual, and with all its code laid out as hot."""

    def runs(text, *flags, status=0, env=None, **options):
        program = build_with_spin(build, text, *flags, **options)
        for threshold in ("default", "1"):
            census.record(program, status=status, env=THRESHOLDS[threshold] | (env or {}))
            yield

    return runs


def sites(census, command, function):
    return sorted((row["name"], row["kind"], row["calls"]) for row in census.json(command, function)["rows"])


@pytest.mark.parametrize("flags", [[], ["-g0", "-fomit-frame-pointer", "-static"], ["-O0", "-no-pie"]], ids=" ".join)
def test_each_path_has_its_own_counts(census, runs, flags):
    source = """
        KEEP void inner(int laps) { spin(laps); }
        KEEP void outer(void) { for (int i = 0; i < 3; i++) inner(10); spin(5); }
        int main(void) {
          void (*volatile pointer)(int) = inner;
          for (int i = 0; i < 5000; i++) { outer(); pointer(7); }
        }"""
    for _ in runs(source, *flags):
        found = paths(census)
        assert ending_in("spin", found) == {
            "main outer inner spin": spun(10, 15000), "main outer spin": spun(5, 5000),
            "main inner spin": spun(7, 5000)}
        rows = functions(census)
        assert [rows[name]["calls"] for name in ("main", "outer", "inner", "spin")] == [1, 5000, 20000, 25000]
        own = [rows[name]["instructions"] for name in ("main", "outer", "inner", "spin")]
        assert rows["main"]["inclusive"] == sum(own)
        assert found["main outer"][1] == rows["outer"]["instructions"]
        assert not any("[" in name for row in census.rows("path", "--focus", "main") for name in row["path"])


def test_direct_recursion_is_one_frame(census, runs):
    source = """
        KEEP void split(int depth) { if (!depth) { spin(4); return; } split(depth - 1); split(depth - 1); }
        int main(void) { split(12); }"""
    for _ in runs(source):
        rows = functions(census)
        assert paths(census) == {"main": (1, rows["main"]["instructions"]), "main split spin": spun(4, 2**12),
                                 "main split": (2**13 - 1, rows["split"]["instructions"])}
        assert rows["split"]["calls"] == 2**13 - 1
        assert rows["split"]["inclusive"] == rows["split"]["instructions"] + spun(4, 2**12)[1]
        assert sites(census, "callers", "split") == [("main", "call", 1), *[("split", "recursion", 2**12 - 1)] * 2]


def test_mutual_recursion_counts_once(census, runs):
    source = """
        void odd(int);
        KEEP void even(int n) { spin(1); if (n) odd(n - 1); }
        KEEP void odd(int n) { spin(2); even(n - 1); }
        int main(void) { even(10000); }"""
    for _ in runs(source):
        rows = functions(census)
        assert [rows[name]["calls"] for name in ("even", "odd")] == [5001, 5000]
        whole = rows["even"]["instructions"] + rows["odd"]["instructions"] + spun(1, 5001)[1] + spun(2, 5000)[1]
        assert rows["even"]["inclusive"] == whole
        found = paths(census)
        assert rows["odd"]["inclusive"] == whole - found["main even"][1] - spun(1)[1]
        assert len(found) < 10
        callers = {row["name"]: (row["calls"], row["inclusive"]) for row in census.json("callers", "even")["rows"]}
        assert callers == {"main": (1, whole), "odd": (5000, 0)}


def test_tail_calls(census, runs):
    source = """
        void direct(int), conditional(int), indirect(int), ping(int);
        FUNCTION(direct, "nop; jmp spin");
        FUNCTION(conditional, "test $1, %edi; jnz spin; ret");
        FUNCTION(indirect, "lea direct(%rip), %rax; jmp *%rax");
        FUNCTION(ping, "dec %edi; jnz pong; ret");
        FUNCTION(pong, "jmp ping");
        int main(void) {
          for (int i = 0; i < 3000; i++) { direct(2); conditional(3); conditional(4); indirect(5); spin(6); }
          ping(100000);
        }"""
    for _ in runs(source):
        found = paths(census)
        assert ending_in("spin", found) == {
            "main direct spin": spun(2, 3000), "main conditional spin": spun(3, 3000),
            "main indirect direct spin": spun(5, 3000), "main spin": spun(6, 3000)}
        assert found["main conditional"] == (6000, 3000 * 5) and found["main indirect"] == (3000, 6000)
        rows = functions(census)
        assert [(rows[name]["calls"], rows[name]["inclusive"]) for name in ("ping", "pong")] == [
            (100000, 300000), (99999, 299998)]
        assert sites(census, "callees", "indirect") == [("direct", "tail call", 3000)]


@pytest.mark.parametrize("flag", ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt", "-fcf-protection -Wl,-z,ibtplt"])
def test_plt_stubs_and_lazy_binding_leave_no_frame(census, build, runs, flag):
    library = build_with_spin(build, "void lent(int n) { spin(3); if (n) lent(n - 1); }", "-shared", "-fPIC",
                              name="liblent.so")
    source = """
        void lent(int);
        KEEP void user(void) { lent(1); }
        int main(void) { for (int i = 0; i < 2000; i++) user(); }"""
    for _ in runs(source, *flag.split(), library):
        found = paths(census)
        assert ending_in("spin", found) == {"main user lent spin": spun(3, 4000)}
        assert found["main user lent"][0] == functions(census)["lent"]["calls"] == 4000
        assert not any("@plt" in path for path in found)
        assert sites(census, "callers", "lent") == [("lent", "recursion", 2000), ("user", "call", 2000)]


COLD = """
    void host(int);
    FUNCTION(host, "push %rbx; test $1, %edi; jnz host.cold; back: mov $2, %edi; call spin; pop %rbx; ret");
    FUNCTION(host.cold, ".cfi_def_cfa_offset 16; mov $9, %edi; call spin; jmp back");
    int main(void) { for (int i = 0; i < 4000; i++) host(i); }"""


def test_a_cold_part_is_its_functions(census, runs):
    for _ in runs(COLD):
        found = paths(census)
        assert found.keys() == {"main", "main host", "main host spin"}
        assert found["main host"] == (4000, 4000 * 7 + 2000 * 3)
        assert found["main host spin"] == (6000, spun(2, 4000)[1] + spun(9, 2000)[1])
        assert functions(census)["host.cold"]["inclusive"] == 2000 * 3 + spun(9, 2000)[1]
        assert sites(census, "callers", "spin") == [("host", "call", 2000), ("host", "call", 4000)]


def test_a_stripped_cold_part_is_its_functions(census, runs):
    for _ in runs(COLD, "-s"):
        costs = [(row["calls"], row["instructions"]) for row in census.rows("path", "--main-only")]
        assert sorted(cost for cost in costs if cost[0] > 100) == [spun(9, 2000), spun(2, 4000), (4000, 34000)]


def test_exceptions(census, runs):
    source = """
        struct Guard { ~Guard() { spin(3); } };
        KEEP void thrower() { spin(1); throw 1; }
        KEEP void middle() { Guard guard; thrower(); }
        KEEP void catcher() { try { middle(); } catch (int) { spin(5); } spin(7); }
        int main() { for (int i = 0; i < 200; i++) { catcher(); spin(9); } }"""
    for _ in runs(source, "-O2", "-fno-optimize-sibling-calls", language="cc"):
        assert ending_in("spin", paths(census)) == {
            "main catcher middle thrower spin": spun(1, 200), "main catcher middle spin": spun(3, 200),
            "main catcher spin": (400, spun(5, 200)[1] + spun(7, 200)[1]), "main spin": spun(9, 200)}
        rows = functions(census)
        assert [rows[name]["calls"] for name in ("catcher", "middle", "thrower")] == [200] * 3


def test_longjmp(census, runs):
    source = """
        jmp_buf place;
        KEEP void dive(int n) { if (n) dive(n - 1); else { spin(2); longjmp(place, 1); } }
        KEEP void holder(void) { if (!setjmp(place)) dive(5); spin(4); }
        int main(void) { for (int i = 0; i < 3000; i++) { holder(); spin(6); } }"""
    for _ in runs(source):
        found = paths(census)
        assert ending_in("spin", found) == {
            "main holder dive spin": spun(2, 3000), "main holder spin": spun(4, 3000), "main spin": spun(6, 3000)}
        assert (found["main holder"][0], found["main holder dive"][0]) == (3000, 18000)


@pytest.mark.parametrize("flags", ["0", "SA_ONSTACK"])
@pytest.mark.parametrize("leave", ["", "siglongjmp(place, 1)"], ids=["return", "siglongjmp"])
def test_signal_handlers(census, runs, flags, leave):
    source = """
        sigjmp_buf place;
        void trap(void);
        FUNCTION(trap, "int3; ret");
        KEEP void handler(int number) { spin(number); LEAVE; }
        KEEP void victim(void) { if (!sigsetjmp(place, 1)) trap(); spin(2); }
        int main(void) {
          sigaltstack(&(stack_t){malloc(1 << 16), 0, 1 << 16}, 0);
          sigaction(SIGTRAP, &(struct sigaction){.sa_handler = handler, .sa_flags = FLAGS}, 0);
          for (int i = 0; i < 300; i++) { victim(); spin(3); }
        }"""
    for _ in runs(source, f"-DFLAGS={flags}", f"-DLEAVE={leave}"):
        found = paths(census)
        assert ending_in("spin", found) == {"main victim trap [signal] handler spin": spun(signal.SIGTRAP, 300),
                                            "main victim spin": spun(2, 300), "main spin": spun(3, 300)}
        assert found["main victim trap [signal]"] == (300, 0)
        assert found["main victim trap"] == (300, functions(census)["trap"]["instructions"])
        assert functions(census)["handler"]["calls"] == 300


COROUTINES = """
    ucontext_t home, away[2];
    KEEP void pause_in(int which) { swapcontext(&away[which], &home); spin(1 + which); }
    KEEP void first(void) { for (;;) pause_in(0); }
    KEEP void second(void) { for (;;) pause_in(1); }
    KEEP void *drive(void *unused) {
      for (int i = 0; i < 1000; i++) { swapcontext(&home, &away[i & 1]); spin(5); }
      return unused;
    }
    int main(void) {
      for (int i = 0; i < 2; i++) {
        getcontext(&away[i]);
        away[i].uc_stack = (stack_t){malloc(1 << 16), 0, 1 << 16};
        makecontext(&away[i], i ? second : first, 0);
      }
      drive(0);
      pthread_t thread;
      for (int i = 0; i < THREADS; i++) { pthread_create(&thread, 0, drive, 0); pthread_join(thread, 0); }
    }"""


@pytest.mark.parametrize("threads", [0, 2])
def test_coroutines(census, runs, threads):
    for _ in runs(COROUTINES, f"-DTHREADS={threads}"):
        resumes = 500 * (1 + threads) - 1
        assert ending_in("spin", paths(census, start="[new stack]")) == {
            "[new stack] first pause_in spin": spun(1, resumes), "[new stack] second pause_in spin": spun(2, resumes)}
        assert ending_in("spin", paths(census, start="drive")) == {"drive spin": spun(5, 1000 * (1 + threads))}
        assert [functions(census)[name]["calls"] for name in ("first", "second")] == [1, 1]


def test_a_jump_within_a_function_starts_no_stack(census, runs):
    source = """
        static char other_stack[1 << 16];
        KEEP void borrow_stack(void) {
          __asm__ volatile("mov %%rsp, %%rbx; lea 1f(%%rip), %%rax; mov %0, %%rsp; jmp *%%rax;"
                           "1: mov $3, %%edi; call spin; mov %%rbx, %%rsp"
                           : : "d"(other_stack + 4096) : "rax", "rbx", "rcx", "rdi", "memory");
        }
        int main(void) { for (int i = 0; i < 100; i++) borrow_stack(); }"""
    for _ in runs(source):
        assert ending_in("spin", paths(census)) == {"main borrow_stack spin": spun(3, 100)}
        assert not paths(census, start="[new stack]")


def test_threads_merge_and_can_be_told_apart(census, runs):
    source = """
        KEEP void *worker(void *laps) { for (int i = 0; i < 2000; i++) spin((long)laps); return 0; }
        int main(void) {
          pthread_t threads[4];
          for (long i = 0; i < 4; i++) pthread_create(&threads[i], 0, worker, (void *)(i + 1));
          for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
        }"""
    for _ in runs(source):
        rows = [row for row in census.rows("path") if row["name"] == "spin"]
        assert [(row["calls"], row["instructions"]) for row in rows] == [(8000, 2000 * (3 + 5 + 7 + 9))]
        assert paths(census, "--thread", "3", start="worker")["worker spin"] == spun(2, 2000)
        row = functions(census, "--thread", "3")["worker"]
        assert (row["calls"], row["inclusive"]) == (1, row["instructions"] + spun(2, 2000)[1])


def test_a_child_goes_on_in_its_parents_path(census, runs):
    source = """
        KEEP int split(void) { int pid = fork(); spin(pid ? 2 : 3); return pid; }
        int main(void) { for (int i = 0; i < 3; i++) if (split()) wait(0); else { spin(4); _exit(0); } }"""
    for _ in runs(source):
        found = paths(census)
        assert ending_in("spin", found) == {"main split spin": (6, 3 * 5 + 3 * 7), "main spin": spun(4, 3)}
        assert (found["main"][0], found["main split"][0]) == (1, 3)
        assert paths(census, "--process", "2")["main split spin"] == spun(3)


def test_a_killed_program_keeps_its_paths(census, runs):
    source = """
        void last(int, int);
        FUNCTION(last, "mov $1000, %ecx; 1: loop 1b; mov $62, %eax; syscall");
        int main(void) { for (int i = 0; i < 2000; i++) spin(3); last(getpid(), SIGKILL); }"""
    for _ in runs(source, status=137):
        found = paths(census)
        assert found["main spin"] == spun(3, 2000)
        assert found["main last"] == (1, functions(census)["last"]["instructions"]) and found["main last"][1] > 1000


def test_recursion_a_million_deep(census, runs):
    source = """
        KEEP void dive(int n) { if (n) dive(n - 1); else spin(2); __asm__ volatile(""); }
        KEEP void *start(void *unused) { dive(999999); return unused; }
        int main(void) {
          pthread_attr_t roomy;
          pthread_t thread;
          pthread_attr_init(&roomy);
          pthread_attr_setstacksize(&roomy, 64 << 20);
          pthread_create(&thread, &roomy, start, 0);
          pthread_join(thread, 0);
        }"""
    for _ in runs(source):
        found = paths(census, start="dive")
        assert found == {"dive": (1000000, functions(census)["dive"]["instructions"]), "dive spin": spun(2)}
        report = census.json("report")
        assert report["complete"] and "recursion is folded" in report["warnings"][0]


def test_a_bad_cap_is_refused(census):
    result = census.record("true", status=125, env={"CENSUS_MAX_PATHS": "lots"})
    assert "CENSUS_MAX_PATHS must be a whole number up to" in result.stderr


@pytest.mark.parametrize("kind, through", [("thunk", "__x86_indirect_thunk_rax "), ("thunk-inline", "")])
def test_calls_through_a_retpoline(census, build, kind, through):
    text = "void (*volatile call)(int) = spin; int main(void) { for (int i = 0; i < 20000; i++) call(3); }"
    census.record(build_with_spin(build, text, f"-mindirect-branch={kind}", "-fcf-protection=none"))
    assert ending_in("spin", paths(census)) == {f"main {through}spin": spun(3, calls=20000)}


def test_longjmp_out_of_a_cold_part_that_has_moved_its_stack(census, runs):
    source = """
        jmp_buf place;
        volatile int size = 40;
        KEEP void use(char *array) { __asm__ volatile("" : : "r"(array)); }
        KEEP __attribute__((cold, noreturn)) void fail(void) { longjmp(place, 1); }
        KEEP void attempt(void) {
          if (setjmp(place)) { spin(3); use(0); return; }
          { char first[size]; use(first); }
          char second[size];
          use(second);
          if (size) fail();
        }
        int main(void) { for (int i = 0; i < 100; i++) attempt(); }"""
    for _ in runs(source, "-O2", "-fno-optimize-sibling-calls"):
        assert ending_in("spin", paths(census)) == {"main attempt spin": spun(3, 100)}


@pytest.mark.parametrize("ending", ["ret $16", "pop %rcx; lea 16(%rsp), %rdx; mov %rdx, %rsp; push %rcx; ret"])
def test_a_function_that_drops_its_arguments(census, runs, ending):
    source = f"""
        __asm__(".text; .type drop, @function; drop: {ending}; .size drop, .-drop;"
                ".type pass, @function; pass: push %rdi; push %rdi; call drop; mov $3, %edi; call spin; ret;"
                ".size pass, .-pass");
        void pass(void);
        int main(void) {{ for (int i = 0; i < 20000; i++) pass(); }}"""
    for _ in runs(source):
        found = paths(census)
        assert ending_in("spin", found) == {"main pass spin": spun(3, 20000)}
        assert found["main pass drop"] == (20000, 20000 * (1 + ending.count(";")))


@pytest.mark.parametrize("leaves", [False, True], ids=["within its frame", "to its caller's"])
def test_a_load_of_rsp_that_drops_a_few_words(census, runs, leaves):
    ending = "lea 8(%rdx), %rcx; mov %rcx, %rsp; jmp back" if leaves else "mov (%rsp), %rsp; ret"
    source = f"""
        FUNCTION(aligns, "mov %rsp, %rdx; push %rdx; stc; mov $5, %eax; mov (%rsp), %rsp; adc $0, %eax; push %rdx;"
                         "mov $3, %edi; call spin; {ending}");
        FUNCTION(outer, "call aligns; back: ret");
        int outer(void);
        int main(void) {{
          for (int i = 0; i < 20000; i++, spin(2))
            if (outer() != 6) abort();
        }}"""
    for _ in runs(source):
        expected = {"main outer aligns spin": spun(3, 20000), "main spin": spun(2, 20000)}
        assert ending_in("spin", paths(census)) == expected


@pytest.mark.parametrize("last", ["nop", "jz 1f"])
def test_running_on_into_the_next_function_is_a_tail_call(census, runs, last):
    source = f"""
        __asm__(".text; .type checked, @function; checked: test %edi, %edi; {last}; .size checked, .-checked;"
                ".type plain, @function; plain: dec %edi; jnz plain; 1: ret; .size plain, .-plain");
        void checked(int);
        int main(void) {{ for (int i = 0; i < 20000; i++) checked(5); }}"""
    for _ in runs(source):
        found = paths(census)
        assert (found["main checked"], found["main checked plain"]) == ((20000, 2 * 20000), (20000, 11 * 20000))


def test_a_hot_unit_does_not_grow_into_the_next_function(census, runs):
    source = """
        __asm__(".text; .type first, @function; first: nop; .size first, .-first;"
                ".type second, @function; second: nop; ret; .size second, .-second");
        void first(void);
        int main(void) { for (int i = 0; i < 50000; i++) first(); }"""
    for _ in runs(source):
        found = paths(census)
        assert (found["main first"], found["main first second"]) == ((50000, 50000), (50000, 2 * 50000))


def test_a_child_of_vfork_runs_on_in_the_caller(census, build):
    program = build("""
        #include <unistd.h>
        int main(void) {
          if (vfork() == 0) {
            __asm__ volatile("mov $100000, %%ecx; 1: dec %%ecx; jnz 1b" ::: "ecx");
            _exit(0);
          }
        }""")
    census.record(program)
    report = census.json("report")
    inclusive = {row["name"]: row["inclusive"] for row in report["rows"]}
    assert report["warnings"] == [] and inclusive["main"] > 200000


def test_padding_that_is_run_through_gets_no_warning(census, build):
    census.record(build("""
        __asm__(".text; .type first, @function; first: nop; .size first, .-first; .fill 12, 1, 0x90;"
                ".type second, @function; second: ret; .size second, .-second");
        void first(void);
        int main(void) { for (int i = 0; i < 50000; i++) first(); }"""))
    assert census.json("report")["warnings"] == []
    assert paths(census)["main first"] == (50000, 13 * 50000)
