"""Allocations, bytes, peaks and leaks equal arithmetic, whatever the allocator."""
import random

import pytest

from measure.heap.heaped import HERE, record, sums

LINKINGS = {"dynamic": [], "optimized": ["-O2"], "static": ["-static"], "jemalloc": ["-ljemalloc"]}
HOT = {"CENSUS_HOT_THRESHOLD": "1"}


@pytest.mark.parametrize("linking", LINKINGS)
def test_each_entry_point_counts_once(linking, census, build):
    record(census, build, HERE / "entries.cc", *LINKINGS[linking], env=HOT if linking == "optimized" else {})
    heap = census.json("heap")
    rows = [row for row in heap["rows"] if "main" in row["path"]]
    assert sorted((row["bytes"], row["allocations"]) for row in rows) == [(3 * size, 3) for size in range(1, 24)]
    assert all(row["live_blocks"] == 0 for row in rows)
    assert heap["warnings"] == [] and heap["totals"]["lost_bytes"] == 0


@pytest.mark.parametrize("linking", [*LINKINGS, "reproducible", "timed"])
def test_lost_and_reachable(linking, census, build):
    options = {"reproducible": ["--reproducible"], "timed": ["--time", "-I", "alloc|free|lose"]}.get(linking, [])
    record(census, build, HERE / "leaks.c", *LINKINGS.get(linking, []), options=options)
    heap = census.json("heap")
    expected = {"lose_blocks": (700, 7, 0, 0), "lose_list": (5 * 48, 5, 4 * 48, 0), "lose_large": (1 << 20, 1, 0, 0),
                "lose_empty": (0, 1, 0, 0), "lose_cycle": (96, 2, 48, 0), "lose_through_freed": (50, 1, 0, 0),
                "lose_in_thread": (60, 1, 0, 0), "keep_in_global": (0, 0, 0, 4 * 48), "keep_by_middle": (0, 0, 0, 70),
                "keep_in_local": (0, 0, 0, 80), "keep_in_mapping": (0, 0, 0, 90), "keep_in_thread": (0, 0, 0, 110),
                "keep_on_stack": (0, 0, 0, 120)}
    keys = ("lost_bytes", "lost_blocks", "indirect_bytes", "reachable_bytes")
    assert {name: sums(heap["rows"], name, *keys) for name in expected} == expected
    assert sums(heap["rows"], "keep_by_middle", "interior_bytes") == (70,)
    assert heap["totals"]["lost_bytes"] == sum(figures[0] for figures in expected.values())


@pytest.mark.parametrize("seed", range(2))
def test_random_calls_equal_a_model(seed, census, build):
    """Each step reallocates, fills or frees one of a few slots, from one of a few sites."""
    choices = random.Random(seed)
    steps = [(choices.randrange(4), choices.randrange(40), choices.choice([0, 0, 1, 8, 100, 3000, 200000]))
             for _ in range(5000)]
    record(census, build, "".join(
        f"FUNCTION void *site{site}(void *old, size_t size) {{ return old ? realloc(old, size) : malloc(size); }}\n"
        for site in range(4)) + """
        void *(*sites[])(void *, size_t) = {site0, site1, site2, site3}, *slots[40];
        int steps[][3] = {""" + ",".join("{%d,%d,%d}" % step for step in steps) + """};
        int main(void) {
          for (int i = 0; i < 5000; i++) {
            void **slot = &slots[steps[i][1]];
            if (steps[i][2]) *slot = sites[steps[i][0]](*slot, steps[i][2]); else free(*slot), *slot = NULL;
          }
        }""", env=HOT if seed else {})

    slots, latest, at_peak = {}, None, []
    allocations, total, temporary = [0] * 4, [0] * 4, [0] * 4
    for site, slot, size in steps:
        if slot in slots:
            temporary[slots.pop(slot)[0]] += slot == latest
        if size:
            slots[slot], latest = (site, size), slot
            allocations[site] += 1
            total[site] += size
        if sum(size for _, size in slots.values()) > sum(size for _, size in at_peak):
            at_peak = list(slots.values())

    heap = census.json("heap")
    for site in range(4):
        peak, live = (sum(size for owner, size in blocks if owner == site) for blocks in (at_peak, slots.values()))
        keys = ("allocations", "bytes", "temporary", "peak_bytes", "reachable_bytes")
        assert sums(heap["rows"], f"site{site}", *keys) == (allocations[site], total[site], temporary[site], peak, live)
    samples = census.json("heap", "--by", "time")["rows"]
    assert max(row["live_bytes"] for row in samples) == heap["totals"]["peak_bytes"] == sum(s for _, s in at_peak)
    assert samples[-1]["live_bytes"] == heap["totals"]["live_bytes"]


@pytest.mark.parametrize("linking", ["dynamic", "static", "jemalloc"])
def test_threads(linking, census, build):
    """Each thread churns, fills its row, and after the peak frees its neighbour's."""
    record(census, build, """
        enum { THREADS = 4, HELD = 5000 };
        void *held[THREADS][HELD];
        pthread_barrier_t barrier;
        FUNCTION void churn(void) { for (int i = 0; i < 50000; i++) free(malloc(24)); }
        FUNCTION void fill(long self) { for (int i = 0; i < HELD; i++) held[self][i] = malloc(100 + self); }
        void *work(void *self) {
          churn();
          fill((long)self);
          pthread_barrier_wait(&barrier);
          for (int i = 0; i < HELD; i++) free(held[((long)self + 1) % THREADS][i]);
          return NULL;
        }
        int main(void) {
          pthread_t threads[THREADS];
          pthread_barrier_init(&barrier, NULL, THREADS);
          for (long i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, (void *)i);
          for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
        }""", *LINKINGS[linking])
    heap = census.json("heap")
    keys = ("allocations", "bytes", "peak_bytes", "temporary", "live_bytes")
    assert sums(heap["rows"], "churn", *keys) == (200000, 200000 * 24, 0, 200000, 0)
    assert sums(heap["rows"], "fill", *keys) == (20000, 5000 * 406, 5000 * 406, 0, 0)
    assert sum(row["peak_bytes"] for row in heap["rows"]) == heap["totals"]["peak_bytes"]
    assert heap["warnings"] == [] and heap["totals"]["lost_bytes"] == 0
    thread = census.json("heap", "--thread", "2")
    assert sums(thread["rows"], "churn", "allocations") == (50000,)
    chosen, whole = sum(row["bytes"] for row in thread["rows"]), heap["totals"]["bytes"]
    assert (thread["totals"]["chosen_bytes"], thread["totals"]["bytes"]) == (chosen, whole)
    text = census.run("heap", "--thread", "2").stdout
    assert f"; bytes {chosen:,};" in text and f"Shares are of the whole run's {whole:,} bytes" in text


def test_each_process_has_a_heap(census, build):
    record(census, build, """
        void *volatile kept;
        FUNCTION void before(void) { kept = malloc(1000); }
        FUNCTION void in_child(void) { free(kept); kept = malloc(30); kept = NULL; }
        FUNCTION void after_exec(void) { kept = malloc(7); }
        int main(int count, char **words) {
          if (count > 1) return after_exec(), 0;
          before();
          if (!fork()) return in_child(), 0;
          wait(NULL);
          execl(words[0], words[0], "again", NULL);
        }""")
    heap = census.json("heap")
    assert sums(heap["rows"], "in_child", "bytes", "lost_bytes") == (30, 30)
    assert sums(heap["rows"], "after_exec", "bytes", "reachable_bytes") == (7, 7)
    assert sums(heap["rows"], "before", "allocations", "reachable_bytes", "lost_bytes") == (1, 1000, 0)
    assert heap["totals"]["peak_bytes"] == 1000 and heap["warnings"] == []
    census.run("heap", "--fail-on-leak", "--ignore", "in_child")


@pytest.mark.parametrize("linking", ["dynamic", "static"])
def test_the_c_library_hides_no_leak(linking, census, build):
    """A stream's buffer takes over a table's memory, and the arena points into the last block."""
    record(census, build, """
        FUNCTION void lose(void) {
          void **table = malloc(8000);
          for (int i = 0; i < 1000; i++) table[i] = malloc(24);
          free(table);
        }
        FUNCTION void lose_last(void) { malloc(50008); }
        int main(void) { lose(); puts("done"); lose_last(); }""", *LINKINGS[linking])
    rows = census.json("heap")["rows"]
    assert (sums(rows, "lose", "lost_bytes"), sums(rows, "lose_last", "lost_bytes")) == ((24000,), (50008,))


def test_only_regions_count(census, build):
    record(census, build, """
        FUNCTION void inside(void *old) { free(old); free(malloc(5)); malloc(6); }
        int main(void) { malloc(1); inside(malloc(100)); inside(NULL); }""", options=["--only-in", "inside"])
    heap = census.json("heap")
    assert [heap["totals"][key] for key in ("allocations", "bytes", "lost_bytes")] == [4, 22, 12]
    assert heap["warnings"] == []


def test_deep_recursion_and_handlers(census, build):
    record(census, build, """
        FUNCTION void descend(int depth) { void *block = malloc(10); if (depth) descend(depth - 1); free(block); }
        FUNCTION void handle(int number) { free(malloc(3)); }
        int main(void) { descend(9999); signal(SIGUSR1, handle); raise(SIGUSR1); }""")
    rows = census.json("heap")["rows"]
    assert sums(rows, "descend", "allocations", "peak_bytes") == (10000, 100000)
    assert sums(rows, "handle", "allocations", "bytes") == (1, 3)


@pytest.mark.parametrize("ending, status", [("*(volatile char *)0 = 0", 139), ("abort()", 134),
                                            ("kill(getpid(), SIGINT)", 130)])
def test_a_process_that_a_signal_ends_is_scanned(ending, status, census, build):
    record(census, build, f"""
        FUNCTION void hold(void) {{ char *volatile block = malloc(9); {ending}; }}
        int main(void) {{ hold(); }}""", status=status)
    assert sums(census.json("heap")["rows"], "hold", "lost_bytes", "reachable_bytes") == (0, 9)


@pytest.mark.parametrize("ending", ["exit(0)", "abort()", 'execl("/bin/true", "true", NULL)'],
                         ids=["exit", "abort", "exec"])
def test_a_running_threads_registers_are_roots_and_its_dead_stack_is_none(ending, census, build):
    record(census, build, r"""
        volatile int ready;
        FUNCTION void lose(void) { void *volatile frame[1024]; frame[0] = malloc(100); }
        FUNCTION void *keep(void) { return malloc(200); }
        FUNCTION void wipe_stack(void) { memset(alloca(4096), 0, 4096); }
        #define HOLD(reg, lap) FUNCTION void *in_##reg(void *unused) { \
          lose(); \
          __asm__ volatile("call keep; mov %rax, %rbx; call wipe_stack; mov %rbx, %" #reg "; xor %eax, %eax;" \
                           ".ifnc " #reg ", rbx; xor %ebx, %ebx; .endif; lock incl ready(%rip); 1:" lap "; jmp 1b"); }
        HOLD(rbx, "pause") HOLD(r10, "pause") HOLD(r11, "test %r11, %r11") HOLD(r12, "call wipe_stack")
        int main(void) {
          void *(*const threads[])(void *) = {in_rbx, in_r10, in_r11, in_r12};
          for (int i = 0; i < 4; i++) pthread_create(&(pthread_t){0}, NULL, threads[i], NULL);
          while (ready < 4) usleep(1000);
          usleep(10000);
          """ + ending + "; }", status=128 + 6 if ending == "abort()" else 0)
    rows = census.json("heap")["rows"]
    assert sums(rows, "lose", "live_bytes", "lost_bytes") == (400, 400)
    assert sums(rows, "keep", "live_bytes", "lost_bytes") == (800, 0)


@pytest.mark.parametrize("ending", ["in a thread", "by a signal"])
@pytest.mark.parametrize("stage", [1, 2], ids=["before the copy", "after it"])
def test_what_a_block_points_to_is_kept_while_realloc_moves_it(stage, ending, census, build):
    stop = "raise(SIGINT)" if ending == "by a signal" else "for (ready = 1;;) pause()"
    record(census, build, f"""
        enum {{ SLOT = 4096, ITEMS = 20, HEADER = 16 }};  // ld.so keeps a stale pointer to the start of a page
        volatile int ready;
        FUNCTION void wipe_stack(void) {{ memset(alloca(4096), 0, 4096); }}
        FUNCTION void reach(int stage) {{ if (stage == {stage}) {stop}; }}
        #define NEW(size) (mmap(NULL, size + SLOT, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + HEADER)
        FUNCTION void *malloc(size_t size) {{ return NEW(size); }}
        FUNCTION void *calloc(size_t count, size_t size) {{ return malloc(count * size); }}
        FUNCTION void free(void *block) {{}}
        FUNCTION void *realloc(void *old, size_t size) {{
          reach(1);
          void *volatile moved = NEW(size);
          memcpy(moved, old, ITEMS * sizeof(void *));
          munmap(old - HEADER, SLOT);
          munmap(mmap(NULL, 16 * SLOT, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 16 * SLOT);
          reach(2);
          return moved;
        }}
        FUNCTION void keep(void **items) {{ for (int i = 0; i < ITEMS; i++) items[i] = malloc(10); }}
        FUNCTION void lose(void) {{ malloc(7); }}
        FUNCTION void *grow(void *unused) {{
          void **items = malloc(ITEMS * sizeof *items);
          lose(), keep(items), wipe_stack();
          return realloc(items, SLOT);
        }}
        int main(void) {{
          if ({int(ending == "by a signal")}) grow(NULL);
          pthread_create(&(pthread_t){{0}}, NULL, grow, NULL);
          while (!ready) usleep(1000);
        }}""", status=128 + 2 if ending == "by a signal" else 0)
    rows = census.json("heap")["rows"]
    assert sums(rows, "keep", "live_bytes", "lost_bytes") == (200, 0)
    assert sums(rows, "lose", "lost_bytes") == (7,)
