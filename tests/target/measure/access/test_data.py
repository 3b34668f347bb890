"""record --data and report --by object, against arithmetic and DHAT."""
import json
import signal

import pytest

from harness import run

PRELUDE = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#define APART __attribute__((noipa))
APART void fill(volatile char *bytes, long count) { while (count--) bytes[count] = 1; }
APART void sum(volatile long *words, long count) { while (count--) words[count]; }
"""


@pytest.fixture
def record(census, build):
    def record(text, *flags, options=(), status=0, language="c"):
        program = build(PRELUDE + text, "-O1", "-pthread", *flags, language=language)
        census.record(program, flags=["--data", *options], status=status)
        return program

    return record


def traffic(census, kind, *arguments):
    """Bytes read and written by name; for the heap, by the function that called the allocator."""
    sums = {}
    for row in census.rows("object", *arguments):
        name = row["path"][-2] if row["kind"] == "heap" else row["name"]
        if row["kind"] == kind:
            read, written = sums.get(name, (0, 0))
            sums[name] = (read + row["bytes_read"], written + row["bytes_written"])
    return sums


THREADS = r"""
long table[100];
APART long *make_private(void) { return malloc(800); }
APART long *make_shared(void) { return calloc(50, 8); }
static long *shared;
APART void use_stack(void) { char local[3000]; fill(local, sizeof local); }
void *work(void *unused) {
  for (int lap = 0; lap < 300; lap++) {
    long *block = make_private();
    fill((char *)block, 800);
    sum(block, 10);
    free(block);
    sum(shared, 50);
    sum(table, 100);
  }
  use_stack();
  return unused;
}
int main(void) {
  shared = make_shared();
  fill((char *)table, 16);
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) pthread_create(&threads[i], 0, work, 0);
  work(0);
  for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
  free(shared);
}
"""


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["dynamic", "static"])
def test_each_kind_of_object_with_threads(census, record, flags):
    record(THREADS, *flags)
    laps = 4 * 300
    assert traffic(census, "static")["table"] == (laps * 800, 16)
    heap = traffic(census, "heap")
    assert (heap["make_private"], heap["make_shared"]) == ((laps * 80, laps * 800), (laps * 400, 0))
    assert traffic(census, "heap", "--thread", "2")["make_shared"] == (300 * 400, 0)

    rows = census.rows("object", "--per-path")
    on_stacks = [row for row in rows if row["path"][-2:] == ["use_stack", "fill"]]
    assert sorted((row["kind"], row["thread"], row["bytes_written"]) for row in on_stacks) == [
        ("stack", thread, 3000) for thread in (1, 2, 3, 4)]
    private = [row for row in rows if "make_private" in row.get("allocation_path", [])]
    assert {(row["path"][-1], row["bytes_read"], row["bytes_written"]) for row in private} == {
        ("fill", 0, 300 * 800), ("sum", 300 * 80, 0), ("fill", 0, 900 * 800), ("sum", 900 * 80, 0)}
    users = census.json("report", "--by", "object", "--per-path", "--focus", "table", "--ignore", "fill")
    assert {(row["name"], row["path"][-1]) for row in users["rows"]} == {("table", "sum")} and not users["warnings"]
    assert {row["kind"] for row in census.rows("object", "--ignore", "stack")} == {"static", "heap", "unknown"}
    totals = census.json("report", "--by", "object")["totals"]
    assert [sum(row[key] for row in rows) for key in ("bytes_read", "bytes_written")] == [
        totals["bytes_read"], totals["bytes_written"]]


def test_a_block_that_changes_hands_with_no_lock(census, record):
    record(r"""
char *volatile mailbox;
APART char *make(void) { return malloc(64); }
void *consume(void *unused) {
  for (int lap = 0; lap < 500; lap++) {
    while (!mailbox) sched_yield();
    char *block = mailbox;
    sum((long *)block, 8);
    free(block);
    mailbox = 0;
  }
  return unused;
}
int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, consume, 0);
  for (int lap = 0; lap < 500; lap++) {
    char *block = make();
    fill(block, 64);
    while (mailbox) sched_yield();
    mailbox = block;
    fill(alloca(2000), 2000);
  }
  pthread_join(thread, 0);
}""")
    assert traffic(census, "heap")["make"] == (500 * 64, 500 * 64)


def test_bytes_go_to_the_object_that_holds_them(census, record):
    record(r"""
__asm__(".data; .balign 16; .irp name, one, two, three; .type \\name, @object; .size \\name, 3; \\name: .zero 3; .endr;"
        ".zero 7; .text");
extern long one[];
APART char *make_odd(void) { return malloc(13); }
APART char *make_first(void) { return malloc(100); }
APART char *make_grown(char *old) { return realloc(old, 1 << 20); }
APART int counted(void) { static volatile int calls; return calls++; }
int main(void) {
  sum(one, 1);
  sum((long *)make_odd(), 2);
  char *block = make_first();
  fill(block, 100);
  fill(block = make_grown(block), 1 << 20);
  free(block);
  fill(mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 77);
  return counted();
}""")
    statics, heap = traffic(census, "static"), traffic(census, "heap")
    assert [statics[name] for name in ("one", "two", "three", "calls")] == [(3, 0), (3, 0), (2, 0), (4, 4)]
    assert [heap[name] for name in ("make_odd", "make_first", "make_grown")] == [(13, 0), (0, 100), (0, 1 << 20)]
    assert traffic(census, "unknown", "--focus", "fill") == {"[unknown]": (0, 77)}


def test_a_pool_s_blocks_lie_within_its_own(census, record):
    record(r"""
static char *pool, *next;
APART void *pool_get(size_t size) { return (next += size) - size; }
APART void pool_put(void *block) {}
APART char *make_pool(void) { return malloc(1000); }
APART char *make_item(void) { return pool_get(10); }
int main(void) {
  next = pool = make_pool();
  char *first = make_item(), *second = make_item();
  fill(pool, 25);
  pool_put(first);
  fill(pool, 25);
  free(pool);
}""", options=["--allocator", "pool_get,pool_put"])
    heap = traffic(census, "heap")
    assert (heap["make_item"], heap["make_pool"]) == ((0, 30), (0, 20))


def test_libraries_come_and_go(census, record, build):
    for name in "first", "second":
        build(f"namespace space {{ char {name}[64]; }} extern \"C\" char *get() {{ return space::{name}; }}",
              "-shared", "-fPIC", name=f"{name}.so", language="cc")
    record(r"""
APART void use(const char *path, long count) {
  void *library = dlopen(path, RTLD_NOW);
  fill(((char *(*)(void))dlsym(library, "get"))(), count);
  dlclose(library);
}
int main(void) { use("./first.so", 10), use("./second.so", 20), use("./first.so", 30); }""")
    rows = census.rows("object", "--focus", "fill")
    written = [row for row in rows if row["bytes_written"]]
    assert {(row["name"], row["module"], row["size"], row["bytes_written"]) for row in written} == {
        ("space::first", "first.so", 64, 40), ("space::second", "second.so", 64, 20)}


def test_children_and_the_kernel(census, record):
    record(r"""
char letters[64];
APART char *make(void) { return malloc(32); }
int main(int count, char **words) {
  if (count > 1) return fill(letters, 3), 0;
  int ends[2];
  char *block = make();
  fill(letters, 1);
  if (pipe(ends) || write(ends[1], letters, 20) != 20 || read(ends[0], block, 32) != 20) return 1;
  if (!fork()) fill(block, 5), fill(letters, 2), execl(words[0], words[0], "again", NULL);
  wait(0);
  if (!vfork()) fill(letters, 4), _exit(0);
}""")
    assert (traffic(census, "static")["letters"], traffic(census, "heap")["make"]) == ((20, 1 + 2 + 3 + 4), (0, 25))
    assert traffic(census, "heap", "--process", "2")["make"] == (0, 5)


def test_a_crash_keeps_its_last_accesses(census, record):
    record("char letters[9]; int main(void) { fill(letters, 9); fill(0, 1); }", status=128 + signal.SIGSEGV)
    assert traffic(census, "static")["letters"] == (0, 9)


def test_only_the_counted_region(census, record):
    record(r"""
char letters[100];
APART char *make(void) { return malloc(50); }
APART void chosen(char *block) { fill(letters, 7), fill(block, 8); }
int main(void) { char *block = make(); fill(letters, 100), chosen(block), fill(block, 50), chosen(block); }
""", options=["--only-in", "chosen"])
    assert {(row["kind"], row["bytes_written"]) for row in census.rows("object") if row["kind"] != "stack"} == {
        ("static", 14), ("heap", 16)}


def test_a_metric_on_every_view_of_paths(census, record):
    record("char letters[900]; APART void outer(void) { fill(letters, 900); __asm__(\"\"); }\n"
           "int main(void) { outer(), outer(), fill(letters, 50); }")
    metric = ["--metric", "bytes_written"]
    row, = (row for row in census.rows("path", *metric) if row["path"][-2:] == ["main", "fill"])
    assert (row["value"], row["inclusive"], row["tool"]) == (50, 50, "data")
    functions = {row["name"]: (row["value"], row["inclusive"]) for row in census.rows("function", *metric)}
    assert (functions["fill"], functions["outer"]) == ((1850, 1850), (16, 1816))
    tree = census.json("tree", "--root", "outer", "--sort", "value", *metric)["rows"]
    assert [(row["path"], row["inclusive"]) for row in tree] == [(["outer"], 1816), (["outer", "fill"], 1800)]
    callers = census.json("callers", "fill", *metric)["rows"]
    assert [(row["name"], row["inclusive"]) for row in callers] == [("outer", 1800), ("main", 50)]
    assert "it has bytes_read, bytes_written" in census.run("tree", "--metric", "other", status=2).stderr
    assert "shared out" in census.run("report", "--by", "loop", "--metric", "bytes_written").stderr
    assert "fill < outer:" in census.run("report", "--by", "object", "--per-path", "--focus", "fill").stdout


def test_a_profile_without_data_says_so(census):
    census.record("true")
    assert "census record --data" in census.run("report", "--by", "object", status=2).stderr
    assert "--data" in census.run("tree", "--metric", "bytes_read", status=2).stderr


def test_symbolize_keeps_the_charges(census, record):
    program = record("char letters[9]; int main(void) { fill(letters, 9); }")
    (census.folder / "symbols").mkdir()
    run("objcopy", "--only-keep-debug", program, census.folder / "symbols" / "program.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink", census.folder / "symbols" / "program.debug", program)
    census.record(program, flags=["--data"])
    census.run("symbolize", "--debug-dir", "symbols")
    assert traffic(census, "static", "--focus", "fill") == {".bss": (0, 9)}


def test_sites_equal_dhat_s(census, build):
    """On the blocks of bzip2's compressor. Both get a plain memset, since DHAT replaces glibc's."""
    plain = build("""
void *memset(char *to, int byte, unsigned long size) { while (size--) to[size] = byte; return to; }
void *memmove(char *to, const char *from, unsigned long size) {
  for (unsigned long i = 0; i < size; i++) to[to < from ? i : size - 1 - i] = from[to < from ? i : size - 1 - i];
  return to;
}
void *memcpy(char *to, const char *from, unsigned long size) { return memmove(to, from, size); }
""", "-shared", "-fPIC", "-fno-builtin", name="plain.so")
    (census.folder / "input").write_text("".join(f"{number * number}\n" for number in range(3000)))
    command = ["bzip2", "-1", "-c", "input"]
    options = {"env": {"LD_PRELOAD": str(plain)}, "text": False}
    census.native("valgrind", "-q", "--tool=dhat", "--dhat-out-file=dhat.json", *command, **options)
    census.record(*command, flags=["--data"], **options)
    peer = json.loads((census.folder / "dhat.json").read_text())
    expected = sorted((site["rb"], site["wb"]) for site in peer["pps"]
                      if any("BZ2_bzCompressInit" in peer["ftbl"][frame] for frame in site["fs"][:2]))
    observed = sorted((row["bytes_read"], row["bytes_written"]) for row in census.rows("object")
                      if "BZ2_bzCompressInit" in row["path"])
    assert len(expected) == 4 and observed == expected


NEIGHBOURS = r"""
#include <setjmp.h>
#include <sys/time.h>
struct { long first[2], rest[6]; } shared __attribute__((aligned(64)));
APART void touch(void *near, void *other) {
  __asm__ volatile("mov (%0), %%rax; mov %%rax, 8(%0); mov (%1), %%rax; mov 16(%0), %%rax; mov %%eax, 24(%0)"
                   : : "r"(near), "r"(other) : "rax", "memory");
}
"""


def test_accesses_that_share_a_record_stop_at_a_fault(census, record):
    record(NEIGHBOURS + r"""
sigjmp_buf back;
void leave(int number) { siglongjmp(back, 1); }
int main(void) {
  signal(SIGSEGV, leave);
  for (volatile long lap = 0; lap < 20000; lap++)
    if (!sigsetjmp(back, 1)) touch(&shared, lap % 100 ? (void *)&lap : 0);
}""")
    assert traffic(census, "static")["shared"] == (20000 * 8 + 19800 * 8, 20000 * 8 + 19800 * 4)


def test_accesses_that_share_a_record_may_lie_in_two_objects(census, record):
    record(NEIGHBOURS + r"""
APART void *make(void) { return malloc(26); }
int main(void) { for (long lap = 0; lap < 100; lap++) touch(make(), &lap); }""")
    assert traffic(census, "heap")["make"] == (100 * (8 + 8), 100 * (8 + 2))


# Such a loop counts without records, once it has run for long with no allocation.
STEADY = NEIGHBOURS + r"""
enum { LAPS = 300000 };
long elsewhere;
APART void spin(void *near) { for (long lap = 0; lap < LAPS; lap++) touch(near, &elsewhere); }
"""
SPIN = (300000 * 16, 300000 * 12)


def times(count, pair):
    return count * pair[0], count * pair[1]


def test_a_steady_loop_follows_its_address_from_object_to_object(census, record):
    record(STEADY + r"""
APART void *first(void) { return malloc(64); }
APART void *second(void) { return malloc(64); }
int main(void) {
  for (volatile int round = 0; round < 6; round++) {
    void *block = round % 3 == 2 ? 0 : round % 3 ? second() : first();
    spin(block ? block : &shared);
    free(block);
  }
}""")
    heap = traffic(census, "heap")
    assert heap["first"] == heap["second"] == traffic(census, "static")["shared"] == times(2, SPIN)


def test_a_steady_loop_keeps_its_callers_apart(census, record):
    callers = ["one", "two", "three", "four", "five"]
    record(STEADY + "".join(f"APART void {name}(void) {{ touch(&shared, &elsewhere); }}" for name in callers) + r"""
int main(void) {
  for (long lap = 0; lap < LAPS; lap++) one(), two(), two();
  for (long lap = 0; lap < LAPS; lap++) one(), two(), three(), four(), five();
}""")
    written = {name: traffic(census, "static", "--focus", name)["shared"][1] // 12 for name in callers}
    assert written == {"one": 600000, "two": 900000, "three": 300000, "four": 300000, "five": 300000}


def test_a_steady_loop_stops_at_a_fault_within_its_object(census, record):
    record(STEADY + r"""
char pages[8192] __attribute__((aligned(4096)));
sigjmp_buf back;
void leave(int number) { siglongjmp(back, 1); }
APART void reach(void) {
  for (volatile long lap = 0; lap <= LAPS; lap++) touch(&shared, pages + lap / LAPS * 4096);
}
int main(void) {
  signal(SIGSEGV, leave);
  mprotect(pages + 4096, 4096, PROT_NONE);
  for (volatile int round = 0; round < 3; round++)
    if (!sigsetjmp(back, 1)) reach();
}""")
    statics = traffic(census, "static")
    assert statics["shared"] == times(3, (SPIN[0] + 8, SPIN[1] + 8))
    assert statics["pages"] == (3 * 300000 * 8, 0)


def test_a_steady_loop_counts_only_in_its_own_process_and_region(census, record):
    record(STEADY + r"""
int is_parent;
APART void chosen(void) {
  for (volatile int round = 0; round < 2; round++) {
    spin(&shared);
    if (!round && fork()) wait(0), is_parent = 1;
  }
}
int main(void) { spin(&shared), chosen(); if (is_parent) spin(&shared); }""", options=["--only-in", "chosen"])
    assert traffic(census, "static")["shared"] == times(3, SPIN)


def test_a_steady_loop_that_is_killed_keeps_what_it_did_long_before(census, record):
    record(STEADY + r"""
char late[64];
int main(void) {
  volatile long *done = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int child = fork();
  if (!child)
    for (spin(&shared);; ++*done) spin(late);
  while (*done < 30) usleep(1000);
  kill(child, SIGKILL), wait(0);
}""")
    statics = traffic(census, "static")
    assert statics["shared"] == SPIN and statics["late"][0] > 20 * SPIN[0]


def test_a_short_run_that_is_killed_keeps_nearly_all(census, record):
    record(STEADY + r"""
int main(void) {
  volatile long *done = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int child = fork();
  if (!child)
    for (spin(&shared), *done = 1;;) continue;
  while (!*done) usleep(1000);
  kill(child, SIGKILL), wait(0);
}""")
    assert 0.95 * SPIN[0] < traffic(census, "static")["shared"][0] <= SPIN[0]


def test_a_thread_that_drains_alone_keeps_its_vector_registers(record):
    record(r"""
#define EACH_VECTOR(text) ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15;" text ";.endr;"
enum { PAGES = 20000 };
APART long visit(char *next, long count) {
  long kept = -1, word;
  __asm__ volatile(EACH_VECTOR("pcmpeqd %%xmm\\n, %%xmm\\n")
                   "1: cmpb $0, (%0); add $4096, %0; dec %1; jnz 1b;"
                   EACH_VECTOR("movq %%xmm\\n, %3; and %3, %2")
                   : "+r"(next), "+r"(count), "+r"(kept), "=&r"(word));
  return kept;
}
void *work(void *unused) {
  for (int round = 0; round < 5; round++)
    if (visit(mmap(0, PAGES * 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGES) != -1) abort();
  return unused;
}
int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, work, 0), pthread_join(thread, 0);
}""")


def test_busy_threads_beside_signals_frees_and_forks(census, record):
    record(NEIGHBOURS.replace("mov %%eax, 24(%0)", "") + r"""
APART void *make(void) { return malloc(64); }
void *work(void *unused) {
  for (long round = 0; round < 40; round++) {
    void *block = make();
    for (long lap = 0; lap < 20000; lap++) touch(block, &shared), touch(&shared, block);
    free(block);
  }
  return unused;
}
void tick(int number) {}
int main(void) {
  pthread_t threads[3];
  signal(SIGPROF, tick);
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, 0);
  for (int i = 0; i < 3; i++) pthread_create(&threads[i], 0, work, 0);
  for (int i = 0; i < 5; i++) {
    if (!fork()) _exit(!make());
    wait(0);
  }
  for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
}""")
    laps = 3 * 40 * 20000
    assert traffic(census, "static")["shared"] == traffic(census, "heap")["make"] == (laps * 24, laps * 8)
