"""A program's own allocators, and bad frees."""
import pytest

from measure.heap.heaped import PRELUDE, line_of, record, sums

KEYS = ("allocations", "bytes", "live_bytes", "lost_bytes")


# Position-independent, since megabytes of blocks at low addresses are now and then reached by an ordinary number.
@pytest.mark.parametrize("flags", [[], ["-O2", "-static-pie"]], ids=["dynamic", "static"])
def test_own_malloc(flags, census, build):
    """Its functions call one another, and its blocks lie in a variable, where freed ones keep nothing alive."""
    record(census, build, """
        static char arena[16 << 20] __attribute__((aligned(16)));
        static size_t used;
        FUNCTION void *malloc(size_t size) { size_t at = used + 16; used = at + (size + 15 & -16); return arena + at; }
        FUNCTION void free(void *block) {}
        FUNCTION void *calloc(size_t count, size_t size) { return malloc(count * size); }
        FUNCTION void *realloc(void *old, size_t size) { void *block = malloc(size); free(old); return block; }
        FUNCTION void tidy(void) { free(realloc(calloc(2, 5), 20)); free(strdup("copy")); }
        FUNCTION void lose(void) { void **holder = malloc(8); *holder = malloc(16); free(holder); }
        int main(void) { for (int i = 0; i < 50000; i++) tidy(), lose(); }""", *flags)
    heap = census.json("heap")
    assert sums(heap["rows"], "tidy", *KEYS) == (150000, 50000 * 35, 0, 0)
    assert sums(heap["rows"], "lose", *KEYS) == (100000, 50000 * 24, 50000 * 16, 50000 * 16)
    assert heap["warnings"] == []


@pytest.mark.parametrize("header", [0, 16])
def test_own_operators(header, census, build):
    """`delete` may have been inlined where `new` was not."""
    record(census, build, f"enum {{ HEADER = {header} }};" + """
        FUNCTION void *operator new(size_t size) { return (char *)malloc(size + HEADER) + HEADER; }
        FUNCTION void operator delete(void *block) { free((char *)block - HEADER); }
        FUNCTION void paired() { operator delete(operator new(10)); delete[] new char[20]; }
        FUNCTION void inlined() { free((char *)operator new(300) - HEADER); }
        FUNCTION void lose() { operator new(40); }
        int main() { paired(); inlined(); lose(); }""", language="cc")
    heap = census.json("heap")
    found = [sums(heap["rows"], name, *KEYS) for name in ("paired", "inlined", "lose")]
    assert found == [(2, 30, 0, 0), (1, 300, 0, 0), (1, 40, 40, 40)] and heap["warnings"] == []


POOL = """
    typedef struct { char *start, *next; } Pool;
    FUNCTION void *pool_get(Pool *pool, size_t size) { pool->next += size; return pool->next - size; }
    FUNCTION void pool_put(Pool *pool, void *block) {}
    FUNCTION void use(Pool *pool) { pool_put(pool, pool_get(pool, 24)); pool_get(pool, 41); }
    FUNCTION void fill(Pool *pool, char *memory) {
      *pool = (Pool){memory, memory};
      for (int i = 0; i < 900; i++) use(pool);
    }
    Pool pool;
    char variable[1 << 16];
    FUNCTION void in_variable(void) { fill(&pool, variable); }
    FUNCTION void in_block(void) { fill(&pool, malloc(1 << 16)); free(pool.start); }
    FUNCTION void in_mapping(void) {
      fill(&pool, mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
      munmap(pool.start, 1 << 16);
    }
    int main(void) { in_variable(); in_block(); in_mapping(); }"""


def test_a_pool_takes_its_blocks_with_it(census, build):
    record(census, build, POOL, options=["--allocator", "pool_get(_, size), pool_put(_, pointer)"])
    heap = census.json("heap")
    assert sums(heap["rows"], "in_variable", *KEYS) == (1800, 900 * 65, 900 * 41, 900 * 41)
    assert sums(heap["rows"], "in_block", *KEYS) == (1801, 900 * 65 + 65536, 0, 0)
    assert sums(heap["rows"], "in_mapping", *KEYS) == (1800, 900 * 65, 0, 0)
    assert heap["warnings"] == []


@pytest.mark.parametrize("flags", [[], ["-static-libstdc++"], ["-static"], ["-Wl,--no-as-needed", "-ljemalloc"]],
                         ids=["dynamic", "static-libstdc++", "static", "jemalloc"])
def test_a_pool_from_operator_new(flags, census, build):
    """Its first block starts where it does, and is freed before it or with it."""
    record(census, build, """
        #include <new>
        char *next;
        FUNCTION void *get(size_t size) { next += size; return next - size; }
        FUNCTION void put(void *block) {}
        FUNCTION void first_freed() { char *pool = next = new char[4096]; put(get(24)); get(40); delete[] pool; }
        FUNCTION void none_freed() {
          char *pool = next = new (std::nothrow) char[1000];
          get(24), get(40);
          delete[] pool;
        }
        int main() { first_freed(); none_freed(); next = 0; }""", *flags, language="cc",
           options=["--allocator", "get,put"])
    heap = census.json("heap")
    assert sums(heap["rows"], "first_freed", *KEYS, "peak_bytes") == (3, 4160, 0, 0, 4136)
    assert sums(heap["rows"], "none_freed", *KEYS) == (3, 1064, 0, 0)
    assert heap["warnings"] == []


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["dynamic", "static"])
def test_operator_new_on_a_named_allocator(flags, census, build):
    record(census, build, """
        alignas(16) char arena[1 << 20];
        size_t used;
        FUNCTION void *get(size_t size) { used += size + 16; return arena + used - size; }
        FUNCTION void put(void *block) {}
        FUNCTION void *operator new(size_t size) { void *block = get(size); asm(""); return block; }
        FUNCTION void operator delete(void *block) { put(block); asm(""); }
        FUNCTION void paired() { operator delete(operator new(320)); put(operator new(16)); operator delete(get(32)); }
        FUNCTION void lose() { operator new(48); }
        int main() { paired(); lose(); }""", *flags, language="cc", options=["--allocator", "get,put"])
    heap = census.json("heap")
    assert [sums(heap["rows"], name, *KEYS) for name in ("paired", "lose")] == [(3, 368, 0, 0), (1, 48, 48, 48)]
    assert heap["warnings"] == []


def test_named_wrappers_count_once(census, build):
    record(census, build, """
        FUNCTION void *get(size_t size) { return (char *)malloc(size + 16) + 16; }
        FUNCTION void put(void *block) { free((char *)block - 16); }
        FUNCTION void *grow(void *block, size_t size) { return (char *)realloc((char *)block - 16, size + 16) + 16; }
        void *kept;
        int main(void) { put(grow(get(10), 5000)); kept = get(7); get(3); }""", options=["--allocator", "get,put,grow"])
    heap = census.json("heap")
    assert sums(heap["rows"], "main", *KEYS) == (4, 5020, 10, 3) and heap["warnings"] == []
    assert {row["name"] for row in heap["rows"]} == {"get", "grow"}


@pytest.mark.parametrize("specification, cause", [
    ("", "name is missing"), ("get(bytes)", "not 'bytes'"), ("get(size", "write a function as in"),
    ("get(size,size)", "two arguments"), ("get(_)", "needs a size"), ("a,b,c,d", "give the arguments of d"),
    ("get(_,_,_,_,_,_,size)", "first 6")])
def test_a_bad_specification_is_refused(specification, cause, census):
    result = census.record("echo", "ran", flags=["--allocator", specification], status=125)
    assert cause in result.stderr and result.stdout == ""


def test_missing_allocators_are_named(census, build):
    source = "int main(void) { free(malloc(1)); }"
    assert "nosuch matches no function" in record(census, build, source, options=["--allocator", "nosuch"]).stderr
    assert "no malloc was found" in record(census, build, source, "-static", "-s").stderr
    assert "cannot be checked" in census.run("heap", "--fail-on-leak", status=2).stderr


@pytest.mark.parametrize("kind, statement", [("double", "free(block); free(block);"), ("wild", "free(block + 8);")])
def test_a_bad_free_that_aborts(kind, statement, census, build):
    source = f"""
        FUNCTION char *make(void) {{ return malloc(64); }}
        FUNCTION void spoil(char *block) {{ {statement} }}
        int main(void) {{ spoil(make()); }}"""
    result = record(census, build, source, status=134)
    line = line_of(PRELUDE + source, "void spoil")
    assert f"{kind} free in spoil (program.c:{line})" in result.stderr
    [bad] = census.json("heap", "--by", "bad-free")["rows"]
    assert (bad["kind"], bad["count"], bad["path"][-2:], bad["line"]) == (kind, 1, ["spoil", "free"], line)
    assert ("make" in bad.get("other_path", [])) == (kind == "double")
    live = 0 if kind == "double" else 64
    assert sums(census.json("heap")["rows"], "make", "allocations", "bytes", "live_bytes") == (1, 64, live)


def test_bad_frees_that_pass_change_no_figure(census, build):
    record(census, build, """
        static char arena[1 << 16], *next = arena;
        FUNCTION void *malloc(size_t size) { next += 64; return next; }
        FUNCTION void free(void *block) {}
        int main(void) {
          for (int i = 0; i < 100; i++) {
            char *block = malloc(10);
            free(block + 1);
            free((void *)-8L - i);
            free(block);
            free(block);
          }
        }""")
    totals = census.json("heap")["totals"]
    assert [totals[key] for key in (*KEYS, "peak_bytes", "temporary")] == [100, 1000, 0, 0, 10, 100]
    bad = census.json("heap", "--by", "bad-free")["rows"]
    assert sorted((row["kind"], row["count"]) for row in bad) == [("double", 100), ("wild", 100), ("wild", 100)]
