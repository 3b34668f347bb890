"""Debug data in packages, supplementary files, .gnu_debugdata and debuginfod."""
import functools
import http.server
import os
import re
import shutil
import threading

import pytest
from binary.symbolizer_matrix import check
from harness import BUILD, run

PROGRAM = """
enum Kind { SMALL, LARGE };
void *volatile sink;
static __attribute__((noinline)) void leaf(int n) { for (volatile int i = 0; i < n;) i = i + 1; }
static inline __attribute__((always_inline)) void wrapper(int n) { leaf(n); sink = 0; }
__attribute__((noinline)) int outer(int count, enum Kind kind) { wrapper(count); return kind; }
int main(int count, char **words) { return outer(1000 + count, (enum Kind)count) - 1; }
"""
SEEN = (["outer", "wrapper", "leaf"], {"count": 1001, "kind": 1}, [])


def look(census, program, *flags, **options):
    census.record(program, flags=["--args", "-R", "outer", *flags], **options)
    path = census.rows("path", "--focus", "leaf")[0]["path"][-3:]
    return path, census.rows("call")[0]["args"], census.json("report")["warnings"]


def compile_split(census, compiler, *flags):
    (census.folder / "unit.c").write_text(PROGRAM)
    census.native(compiler, "-g", "-O1", "-gsplit-dwarf", *flags, "-c", "unit.c")
    census.native(compiler, "unit.o", "-o", "program")
    return census.folder / "program"


@pytest.mark.parametrize("compiler, form, linker", [("g++", "dwp2", "bfd"), ("clang++", "dwp5", "lld")])
def test_names_lines_and_inlined_frames_are_those_of_llvm_symbolizer(tmp_path, compiler, form, linker):
    differences, inlined = check(BUILD / "tests" / "binary_inspect", tmp_path, compiler, form, linker)
    assert differences == [] and inlined > 500


@pytest.mark.parametrize("compiler, flags, packager", [
    ("g++", "-gdwarf-4 -fdebug-types-section", "dwp"),
    ("g++", "-gdwarf-5 -fdebug-types-section", None),
    ("gcc", "-gdwarf-5 -gz", None),
    ("clang++", "-xc++ -gdwarf-5 -fdebug-types-section", "llvm-dwp-19"),
    ("clang", "-gdwarf-4 -fsplit-dwarf-inlining", "llvm-dwp-19"),
    ("clang", "-gsplit-dwarf=single", None),
])
def test_split_units_give_frames_and_arguments(census, compiler, flags, packager):
    program = compile_split(census, compiler, *flags.split())
    if packager:
        census.native(packager, "unit.dwo", "-o", "program.dwp")
        (census.folder / "unit.dwo").unlink()
    assert look(census, program) == SEEN


def test_a_split_unit_is_missed_aloud_and_found_when_it_appears(census):
    program = compile_split(census, "gcc", "-gdwarf-4")
    os.truncate(program, 1 << 20)  # so that it is cached
    (census.folder / "debug").mkdir()
    census.native("dwp", "unit.dwo", "-o", "debug/program.dwp")
    census.native("gcc", "-g", "-O2", "-gdwarf-4", "-gsplit-dwarf", "-c", "unit.c")  # another build's
    census.record(program)
    [warning] = census.json("report")["warnings"]
    assert "unit.dwo is missing or of another build" in warning
    assert look(census, program, "--debug-dir", "debug") == SEEN


def test_a_build_tree_that_was_moved(census):
    compile_split(census, "gcc")
    for name, place in ("program", "moved/bin/program"), ("unit.dwo", "moved/unit.dwo"):
        os.renames(census.folder / name, census.folder / place)
    assert look(census, "moved/bin/program") == SEEN


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_supplementary_files(census, build, flags):
    program = build(PROGRAM, "-O1")
    census.native("dwz", *flags, "-m", "shared", "-M", "shared", program, shutil.copy(program, census.folder / "twin"))
    assert look(census, program) == SEEN


def test_a_supplementary_file_that_has_only_strings(census):
    (census.folder / "unit.c").write_text(PROGRAM)
    census.native("gcc", "-g", "-O1", "unit.c", "-o", "program")
    (census.folder / "other.c").write_text("long wrapper, count, kind, outer; void _start(void) {}")
    census.native("gcc", "-g", "-nostdlib", "other.c", "-o", "other")
    census.native("dwz", "-m", "shared", "program", "other")
    assert ".debug_info" not in run("readelf", "-S", census.folder / "shared").stdout
    assert look(census, "./program") == SEEN


def test_a_package_beside_the_debug_file(census):
    program, folder = compile_split(census, "gcc", "-gdwarf-4"), census.folder / ".debug"
    folder.mkdir()
    census.native("dwp", "unit.dwo", "-o", folder / "program.dwp")
    (census.folder / "unit.dwo").unlink()
    run("objcopy", "--only-keep-debug", program, folder / "program.debug")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={folder}/program.debug", program)
    assert look(census, program) == SEEN


def test_symbols_that_a_stripped_file_embeds(census, build):
    program = build(PROGRAM, "-O1")
    census.native("objcopy", "--only-keep-debug", program, "symbols")
    census.native("strip", "--strip-debug", "symbols")
    census.native("xz", "symbols")
    census.native("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=symbols.xz", program)
    census.record(program)
    assert census.counts(column="calls")["leaf"] == 1


def strip_into(program, folder):
    """Put the debug file in FOLDER/BUILD_ID/debuginfo."""
    place = folder / re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
    place.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", program, place / "debuginfo")
    run("strip", program)


@pytest.mark.parametrize("folder, variables", [
    ("cache/debuginfod_client", {}), ("own", {"DEBUGINFOD_CACHE_PATH": "own"}),
    (".debuginfod_client_cache", {"HOME": "."}), (".cache/debuginfod_client", {"HOME": ".", "XDG_CACHE_HOME": ""})])
def test_the_cache_of_debuginfod_is_read_when_it_gets_the_file(census, build, folder, variables):
    program = build(PROGRAM, "-O1")
    strip_into(program, census.folder / "later")
    os.truncate(program, 1 << 20)
    census.record(program, env=variables)
    assert "leaf" not in census.counts()
    os.renames(census.folder / "later", census.folder / folder)
    assert look(census, program, env=variables) == SEEN


def test_a_server_is_asked_only_when_it_is_named(census, build):
    program, requests = build(PROGRAM, "-O1"), []
    strip_into(program, census.folder / "served" / "buildid")

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, code, size=None):
            requests.append(code)

    handler = functools.partial(Handler, directory=census.folder / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        variables = {"HOME": str(census.folder), "no_proxy": "127.0.0.1", "DEBUGINFOD_URLS": ""}
        census.record(program, env=variables)
        assert "leaf" not in census.counts() and not requests
        variables["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.server_port}"
        for _ in "fetched", "cached":
            assert look(census, program, env=variables) == SEEN
        server.shutdown()
    assert requests.count(200) == 1


@pytest.mark.parametrize("variables, limit", [({}, "240"), ({"DEBUGINFOD_MAXTIME": "9"}, "9")])
def test_a_fetch_has_a_time_limit(census, build, variables, limit):
    client = build("""#include <stdio.h>
        #include <stdlib.h>
        int main(void) { fputs(getenv("DEBUGINFOD_MAXTIME"), fopen("limit", "w")); return 1; }""",
                   name="debuginfod-find")
    program = build(PROGRAM, "-s")
    census.record(program, env={"PATH": str(client.parent), "DEBUGINFOD_URLS": "file:///nowhere", **variables})
    assert (census.folder / "limit").read_text() == limit
