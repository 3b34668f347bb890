"""Code that is not mapped from its file in the usual way keeps its names."""
from pathlib import Path

import pytest

HERE = Path(__file__).parent
LIBRARY = "void work(void) { for (volatile int i = 0; i < 100; i++); }\nvoid idle(void) {}\n"
LOADER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>
int main(int count, char **words) {
  int file = open(words[2], O_RDONLY);
  if (!strcmp(words[1], "memfd") || !strcmp(words[1], "exec")) {
    int copy = memfd_create("plugin", 0);
    sendfile(copy, file, 0, 1 << 20);
    file = copy;
  }
  if (!strcmp(words[1], "exec")) fexecve(file, words, environ);
  if (!strcmp(words[1], "before")) unlink(words[2]);
  char path[64];
  sprintf(path, "/proc/self/fd/%d", file);
  void *library = dlopen(path, RTLD_NOW);
  close(file);
  if (!strcmp(words[1], "after")) unlink(words[2]);
  if (!strcmp(words[1], "replaced")) rename(words[0], words[2]);
  ((void (*)(void))dlsym(library, "work"))();
  return 0;
}
"""


def seen(census, name):
    """The function's figures, and how often each line of its file ran."""
    [row] = [row for row in census.rows() if row["name"] == name]
    lines = [(line["line"], line["executions"]) for line in census.json("coverage", "--by", "line")["rows"]
             if line["function"] in (name, "idle")]
    assert lines and not census.json("report")["warnings"]
    return row["instructions"], row["calls"], row["file"], row["line"], lines


@pytest.mark.parametrize("way", ["moved", "shared", "unmapped", "protected", "pieces", "writable", "file"])
def test_text_that_is_copied_to_its_own_place(census, build, way):
    program = build(HERE / "remap.c")
    census.record(program)
    expected = seen(census, "hot")
    census.record(program, way)
    assert seen(census, "hot") == expected


def test_a_second_copy_elsewhere(census, build):
    census.record(build(HERE / "remap.c"), "unmapped", "again")
    assert census.counts(column="calls")["hot"] == 2
    assert "[generated]" not in census.counts("module")


def test_other_code_in_that_place_is_generated(census, build):
    census.record(build(HERE / "remap.c"), "other")
    assert "hot" not in census.counts()
    assert census.counts("module")["[generated]"] == 1


@pytest.mark.parametrize("way", ["memfd", "before", "after", "replaced"])
def test_a_library_without_a_name(census, build, way):
    loader, library = build(LOADER), build(LIBRARY, "-shared", "-fPIC", name="plugin.so")
    census.record(loader, "plain", library)
    expected = seen(census, "work")
    census.record(loader, way, library)
    assert seen(census, "work") == expected


def test_a_library_in_memory_can_be_timed(census, build):
    census.record(build(LOADER), "memfd", build(LIBRARY, "-shared", "-fPIC", name="plugin.so"),
                  flags=["--time", "-R", "^work$"])
    assert [row["time_ns"] > 0 for row in census.rows() if row["name"] == "work"] == [True]


def test_programs_without_a_name(census, build):
    program = build(LIBRARY + "int main(void) { work(); }", name="brief")
    census.record(program)
    expected = seen(census, "work")
    census.record(build(LOADER), "exec", program)
    assert seen(census, "work") == expected
    census.record("sh", "-c", "./brief; rm brief")
    assert seen(census, "work") == expected
