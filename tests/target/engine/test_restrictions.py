"""Where rights, space or limits are short, the program is unharmed, and the profile is exact or says that it is not."""
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from engine.counted import assert_counts, build_with_work, work_counts
from harness import BUILD, CENSUS, Census, run

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root to change user")

# Starts a thread and a child that execs. With an argument, it fills that file's disk between the two.
FAMILY = """
    int main(int argc, char **argv) {
      static char block[PAGE];
      if (!strcmp(argv[0], "child")) return work(3000) != 1500;
      pthread_t thread;
      check("thread", !pthread_create(&thread, NULL, work_in_thread, (void *)2000) && !pthread_join(thread, NULL));
      if (argc > 1)
        for (int file = creat(argv[1], 0600); write(file, block, PAGE) > 0;) continue;
      pid_t child = fork();
      if (child == 0) _exit(execl(argv[0], "child", NULL));
      check("child", status_of(child) == 0 && new_code_runs() && work(1000) == 500);
    }"""
FAMILY_OUTPUT = "thread: ok\nchild: ok\n"
FAMILY_COUNTS = work_counts(1000, 2000, 3000)


def record_family(census, program, prefix, *arguments):
    assert census.native(*prefix, CENSUS, "record", "-q", "--", program, *arguments).stdout == FAMILY_OUTPUT


def assert_exact(census):
    report = census.json("report")
    assert report["complete"] and not report["warnings"]
    assert_counts(census, FAMILY_COUNTS)


def assert_child_runs_natively(census, build, child):
    parent = build_with_work(build, """
        int main(int argc, char **argv) {
          work(100);
          pid_t child = fork();
          if (child == 0) _exit(execv(argv[1], argv + 1));
          printf("status %d", status_of(child));
          work(200);
        }""")
    assert census.record(parent, child).stdout == "status 7"
    report = census.json("report")
    assert not report["complete"]
    assert any(child.name in warning for warning in report["warnings"])
    assert child.name not in census.counts("module")
    assert_counts(census, work_counts(100, 200))


def test_32_bit_child(census, build):
    source = ".globl _start; _start: mov $1, %eax; mov $7, %ebx; int $0x80\n"
    child = build(source, "-m32", "-nostdlib", "-static", name="narrow", language="S")
    if run("sh", "-c", child, status=None).returncode != 7:
        pytest.skip("the kernel runs no 32-bit programs")
    assert_child_runs_natively(census, build, child)


@needs_root
def test_setuid_child(census, build):
    child = build(f"#include <unistd.h>\nint main(void) {{ return geteuid() == {NOBODY} ? 7 : 1; }}", name="privileged")
    os.chown(child, NOBODY, NOBODY)
    child.chmod(0o4755)
    if run(child, status=None).returncode != 7:
        pytest.skip("the set-user-id bit has no effect here")
    assert_child_runs_natively(census, build, child)


@needs_root
def test_ordinary_user(build):
    with tempfile.TemporaryDirectory() as name:  # the build and pytest's folders may be closed to other users
        folder = Path(name)
        census = Census(folder)
        run("cmake", "--install", BUILD, "--prefix", folder)
        program = shutil.copy(build_with_work(build, FAMILY), folder)
        run("chown", "-R", NOBODY, folder)
        command = [folder / "bin/census", "record", "-q", "--", program]
        assert census.native(*command, user=NOBODY, group=NOBODY, extra_groups=[]).stdout == FAMILY_OUTPUT
        assert_exact(census)


def test_container_seccomp_filter(census, build):
    container = build_with_work(build, """
        #include "../programs/filter.h"
        int main(int argc, char **argv) {
          const int denied[] = {SYS_ptrace, SYS_personality, SYS_perf_event_open};
          return !install_filter(denied, 3, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW) || execv(argv[1], argv + 1);
        }""", name="container")
    record_family(census, build_with_work(build, FAMILY), [container])
    assert_exact(census)


@pytest.mark.parametrize("size, filled", [("64k", False), ("512k", False), ("16m", True)])
def test_full_temporary_folder(census, build, size, filled):
    script = f'mount -t tmpfs -o size={size} tmpfs "$TMPDIR" && exec "$@"'
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if census.native(*prefix, "true", status=None).returncode != 0:
        pytest.skip("cannot mount in a private namespace")
    record_family(census, build_with_work(build, FAMILY), prefix, *[census.tmpdir / "filler"] * filled)
    report, counts = census.json("report"), census.counts()
    assert not report["complete"] and any("ran out of room" in warning for warning in report["warnings"])
    assert all(counts.get(name, 0) <= count for name, count in FAMILY_COUNTS.items())
    if filled:  # the first process had its room already, and the new image of its child gets none
        assert_counts(census, work_counts(1000, 2000))


@pytest.mark.parametrize("limit", [f"as={512 << 20}", f"data={256 << 20}", f"fsize={16 << 20}", f"stack={256 << 10}",
                                   "nofile=20", "memlock=0", "sigpending=0"])
def test_resource_limit(census, build, limit):
    record_family(census, build_with_work(build, FAMILY), ["prlimit", f"--{limit}"])
    assert_exact(census)


@needs_root
def test_record_with_another_effective_group_keeps_the_environment(census):
    command = ["setpriv", "--egid=1", "--keep-groups", "env", "-i", "A=1", "B=2", "C=3"]
    assert census.native(*command, CENSUS, "record", "-q", "/usr/bin/env").stdout == "A=1\nB=2\nC=3\n"
