"""Every entry point of musl, jemalloc, mimalloc and tcmalloc counts once, under each name that it is shipped with."""
import pytest

from harness import run
from measure.heap.heaped import FLAGS, HERE, PRELUDE, record, sums

# Each statement allocates N bytes once, unless it has a 1 in it too, and frees them.
STANDARD = ["@free(@malloc(N))", "@free(@calloc(N / 2, 2))", "@free(@realloc(@malloc(1), N))", "@free(@valloc(N))",
            "@free(@memalign(64, N))", "@posix_memalign(&p, 64, N), @free(p)"]
MUSL = [*STANDARD, "free(aligned_alloc(256, N))", "free(reallocarray(0, N / 2, 2))", "free(strdup(TEXT(N)))"]
JEMALLOC = [*STANDARD, "@dallocx(@mallocx(N, 0), 0)", "@sdallocx(@rallocx(@mallocx(1, 0), N, 0), N, 0)",
            "@free(@aligned_alloc(2, N))"]
TCMALLOC = [*STANDARD, "tc_cfree(tc_pvalloc(N))", "tc_free_sized(tc_malloc_skip_new_handler(N), N)",
            "tc_delete(tc_new(N))", "tc_delete_sized(tc_new_nothrow(N, std::nothrow), N)",
            "tc_deletearray(tc_newarray(N))", "tc_deletearray_nothrow(tc_newarray(N), std::nothrow)",
            "tc_delete_aligned(tc_new_aligned(N, WIDE), WIDE)", "delete[] new char[N]", "free(malloc(N))",
            "tc_deletearray_sized_aligned(tc_newarray_aligned_nothrow(N, WIDE, std::nothrow), N, WIDE)"]
MIMALLOC_BLOCKS = ["malloc(%sN)", "zalloc(%sN)", "malloc_small(%sN)", "calloc(%sN / 2, 2)", "mallocn(%sN / 2, 2)",
                   "malloc_aligned(%sN, 64)", "zalloc_aligned_at(%sN, 64, 8)", "calloc_aligned(%sN / 2, 2, 4096)",
                   "realloc(%smi_malloc(1), N)", "reallocf(%smi_malloc(1), N)", "reallocn(%s0, N / 2, 2)",
                   "rezalloc(%s0, N)", "recalloc(%s0, N / 2, 2)", "realloc_aligned(%smi_malloc(1), N, 64)",
                   "recalloc_aligned_at(%s0, N / 2, 2, 64, 0)", "strdup(%sTEXT(N))", "strndup(%sTEXT(200), N - 1)"]
MIMALLOC = [*STANDARD, *(f"mi_free(mi_{call % ''})" for call in MIMALLOC_BLOCKS),
            *(f"mi_free(mi_heap_{call % 'mi_heap_get_default(), '})" for call in MIMALLOC_BLOCKS),
            "mi_free_size(mi_new(N), N)", "mi_free_aligned(mi_new_aligned(N, 64), 64)", "mi_cfree(mi_new_n(N / 2, 2))",
            "mi_free(mi_reallocarray(0, N / 2, 2))", "p = 0, mi_reallocarr(&p, N / 2, 2), mi_free(p)",
            "mi_free(mi_aligned_recalloc(0, N / 2, 2, 64))", "free(strdup(TEXT(N)))", "delete[] new char[N]",
            "mi_free(mi_mbsdup((unsigned char *)TEXT(N)))"]
JEMALLOC_NAMES = "malloc calloc realloc valloc memalign posix_memalign aligned_alloc free mallocx rallocx xallocx " \
                 "dallocx sdallocx mallctl".split()


def program_of(statements, prefix, heading=""):
    """One function for each statement, so that the first has N = 20, the next 22, and so on."""
    functions = [f"FUNCTION void case{i}(void) {{ enum {{ N = {20 + 2 * i} }}; void *p; {text.replace('@', prefix)}; }}"
                 for i, text in enumerate(statements)]
    return "\n".join([heading, "char text[201];", "#define TEXT(size) (text + sizeof text - (size))", *functions,
                      "int main(void) { memset(text, 'x', 200);", *(f"case{i}();" for i in range(len(statements))),
                      "}"])


def assert_each_counts_once(census, statements):
    heap = census.json("heap")
    found = {(i, text): sums(heap["rows"], f"case{i}", "allocations", "bytes", "live_bytes")
             for i, text in enumerate(statements)}
    assert found == {(i, text): (1 + ("(1" in text), 20 + 2 * i + ("(1" in text), 0) for i, text in found}
    assert heap["warnings"] == []
    census.run("heap", "--fail-on-leak")


def assert_finds_the_leaks(census):
    lost = {"lose_blocks": 700, "lose_list": 240, "lose_large": 1 << 20, "lose_cycle": 96, "lose_through_freed": 50,
            "lose_in_thread": 60}
    heap = census.json("heap")
    assert {name: sums(heap["rows"], name, "lost_bytes")[0] for name in lost} == lost
    assert heap["totals"]["lost_bytes"] == sum(lost.values()) and heap["warnings"] == []


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["dynamic", "static"])
def test_musl(flags, census):
    (census.folder / "all.c").write_text(PRELUDE + program_of(MUSL, ""))
    for source, check in ("all.c", lambda: assert_each_counts_once(census, MUSL)), \
            (HERE / "leaks.c", lambda: assert_finds_the_leaks(census)):
        census.native("musl-gcc", "-g", *FLAGS, *flags, source, "-o", "program")
        census.record("./program", flags=["--heap"])
        check()


def test_musls_table_of_exit_handlers_is_no_leak(census):
    (census.folder / "exits.c").write_text(
        "#include <stdlib.h>\nvoid bye(void) {}\nint main(void) { for (int i = 0; i < 70; i++) atexit(bye); }")
    census.native("musl-gcc", "-static", "exits.c", "-o", "program")
    census.record("./program", flags=["--heap"])
    totals = census.json("heap", "--fail-on-leak")["totals"]
    assert (totals["allocations"], totals["lost_blocks"]) == (2, 0)


@pytest.mark.parametrize("statements, prefix, header, library", [
    (JEMALLOC, "", "jemalloc/jemalloc.h", "-ljemalloc"),
    (MIMALLOC, "mi_", "mimalloc.h", "-lmimalloc"),
    (TCMALLOC, "tc_", "gperftools/tcmalloc.h", "-ltcmalloc_minimal"),
    (TCMALLOC, "tc_", "gperftools/tcmalloc.h", "-l:libtcmalloc_minimal.a"),
], ids=["jemalloc", "mimalloc", "tcmalloc", "static-tcmalloc"])
def test_entry_points(statements, prefix, header, library, census, build):
    heading = f"#include <new>\n#include <{header}>\n#define WIDE std::align_val_t(64)"
    record(census, build, program_of(statements, prefix, heading), library, language="cc")
    assert_each_counts_once(census, statements)


@pytest.mark.parametrize("flags", [["-lmimalloc"], ["-ltcmalloc_minimal"], ["-l:libjemalloc_pic.a", "-lm"]],
                         ids=["mimalloc", "tcmalloc", "static-jemalloc"])
def test_an_allocators_own_tables_hide_no_leak(flags, census, build):
    record(census, build, HERE / "leaks.c", *flags)
    assert_finds_the_leaks(census)


@pytest.mark.parametrize("flags", [["-ljemalloc"], ["-l:libjemalloc_pic.a", "-lm"]], ids=["dynamic", "static"])
def test_jemallocs_keys_of_the_address_space_hide_no_leak(flags, census, build):
    """A key is the address at which a gibibyte starts, and a block of this size holds one."""
    record(census, build, """
        FUNCTION void lose(void) { malloc((1 << 30) + (1 << 20)); }
        FUNCTION void wipe_stack(void) { memset(alloca(16384), 0, 16384); }
        int main(void) { lose(); wipe_stack(); }""", *flags)
    assert sums(census.json("heap")["rows"], "lose", "lost_bytes") == ((1 << 30) + (1 << 20),)


def prefixed_jemalloc(census, prefix):
    """Flags that link jemalloc beside the C library's allocator, as Redis and Rust's crate do."""
    archive = run("gcc", "-print-file-name=libjemalloc_pic.a").stdout.strip()
    census.native("objcopy", *(f"--redefine-sym={name}={prefix}{name}" for name in JEMALLOC_NAMES), archive, "je.a")
    return [*(f"-D{name}={prefix}{name}" for name in JEMALLOC_NAMES), census.folder / "je.a", "-lm"]


@pytest.mark.parametrize("prefix", ["je_", "_rjem_", "any_other_"])
def test_jemalloc_with_a_prefix(prefix, census, build):
    source = program_of(JEMALLOC, "", "#include <jemalloc/jemalloc.h>")
    record(census, build, source, *prefixed_jemalloc(census, prefix))
    assert_each_counts_once(census, JEMALLOC)


def test_a_stripped_allocator_beside_the_c_librarys_is_a_gap(census, build):
    record(census, build, "int main(void) { malloc(100); }", *prefixed_jemalloc(census, "je_"), "-s")
    assert "stripped allocator" in census.run("heap", "--fail-on-leak", status=2).stderr


def test_a_block_that_is_resized_in_place(census, build):
    record(census, build, """
        #include <jemalloc/jemalloc.h>
        void *kept;
        FUNCTION void grow(void) { xallocx(kept, 112, 0, 0); }
        FUNCTION void fail(void) { xallocx(kept, 5000, 0, 0); }
        int main(void) { kept = mallocx(100, 0); grow(); fail(); }""", "-ljemalloc")
    rows = census.json("heap")["rows"]
    assert [sums(rows, name, "allocations", "live_bytes") for name in ("main", "grow", "fail")] == [
        (2, 112), (1, 112), (0, 0)]


def test_a_heap_of_mimalloc_that_is_destroyed_frees_its_blocks(census, build):
    record(census, build, """
        #include <mimalloc.h>
        FUNCTION void destroyed(void) {
          mi_heap_t *heap = mi_heap_new();
          for (int i = 0; i < 100; i++) mi_free(mi_heap_malloc(heap, 10)), mi_heap_zalloc(heap, 20);
          mi_heap_t *old = mi_heap_set_default(heap);
          malloc(30);
          mi_heap_set_default(old);
          mi_heap_destroy(heap);
        }
        FUNCTION void deleted(void) { mi_heap_t *heap = mi_heap_new(); mi_heap_malloc(heap, 40); mi_heap_delete(heap); }
        int main(void) { destroyed(); deleted(); destroyed(); }""", "-lmimalloc")
    heap = census.json("heap")
    assert [sums(heap["rows"], name, "allocations", "live_bytes") for name in ("destroyed", "deleted")] == [
        (402, 0), (1, 40)]
    assert heap["warnings"] == []


def test_functions_that_only_share_a_prefix_are_left_alone(census, build):
    record(census, build, """
        FUNCTION void *tc_new(long kind) { return malloc(8); }
        FUNCTION void mi_free(void *holder) { free(*(void **)holder); }
        int main(void) { void *block = tc_new(1000); mi_free(&block); }""")
    heap = census.json("heap")
    assert (heap["totals"]["bytes"], heap["totals"]["live_bytes"], heap["warnings"]) == (8, 0, [])
