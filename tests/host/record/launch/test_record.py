"""What `record` hands to the program, where it writes, and how it refuses."""
import os
import resource
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, TIMEOUT_SECONDS, run

NOBODY = 65534


def command_in(census, profile):
    return census.json("report", "-i", profile)["command"]


def test_the_program_owns_its_streams_and_status(census):
    result = census.record("sh", "-c", "read line; echo $line; echo trouble >&2; exit 7", input="hello\n", status=7)
    assert (result.stdout, result.stderr) == ("hello\n", "trouble\n")
    assert census.json("report")["exit_status"] == 7
    assert not list(census.tmpdir.iterdir())


def test_summary(census, build):
    program = build("int main(void) { for (volatile int i = 0; i < 1000000; i++) {} return 0; }")
    result = census.run("record", "-o", "my run.data", program)
    total = census.json("report", "-i", "my run.data")["totals"]["instructions"]
    lines = result.stderr.splitlines()
    assert result.stdout == "" and len(lines) <= 17
    assert f"{total:,} instructions" in lines[0] and " main " in lines[3]
    assert lines[-1].endswith("census report -i 'my run.data'")


def unusual_start():
    os.close(0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGUSR2])
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 28, 1 << 29))
    os.umask(0o027)


INHERITED = r"""
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
int main(int argc, char **argv, char **variable) {
  sigset_t mask;
  struct sigaction action;
  struct rlimit limit;
  sigprocmask(SIG_BLOCK, NULL, &mask);
  for (int i = 1; i < 32; i++)
    sigaction(i, NULL, &action), printf("signal %d %d %p\n", i, sigismember(&mask, i), action.sa_handler);
  for (int i = 0; i < 64; i++) printf("descriptor %d %d\n", i, fcntl(i, F_GETFD));
  for (int i = 0; getrlimit(i, &limit) == 0; i++) printf("limit %d %lu %lu\n", i, limit.rlim_cur, limit.rlim_max);
  printf("group %d umask %o\n", getpgrp(), umask(0));
  while (*variable) puts(*variable++);
  for (int i = 0; i < argc; i++) puts(argv[i]);
  return 3;
}
"""


def test_the_program_starts_as_it_would_natively(census, build):
    build(INHERITED)
    with open(__file__) as extra:
        options = {"preexec_fn": unusual_start, "pass_fds": [extra.fileno()], "status": 3, "env": {"PATH": "/none::"}}
        assert census.record("program", "", "-q", **options).stdout == \
            census.native("program", "", "-q", **options).stdout


def test_all_standard_descriptors_closed(census):
    census.run("record", "true", preexec_fn=lambda: os.closerange(0, 3))
    assert census.json("report")["complete"]


def test_a_reader_sees_the_end_when_the_program_closes_its_output(launch):
    process = launch("sh", "-c", "echo $$; exec >&-; read line; exit 4")
    assert process.stdout.read() == ""
    process.stdin.close()
    assert process.wait(TIMEOUT_SECONDS) == 4


def test_returns_with_the_first_process_and_names_the_others(census):
    reader, writer = os.pipe()
    script = f"mkfifo ready; (echo >ready; read line </dev/fd/{reader}) >&- 2>&- & read line <ready; echo $!"
    result = census.run("record", "sh", "-c", script, pass_fds=[reader])
    os.close(writer)
    os.close(reader)
    assert "still running" in result.stderr and result.stdout.strip() in result.stderr
    assert not census.json("report")["complete"]


def test_an_earlier_profile_is_kept(census):
    census.record("echo", "first")
    census.record("echo", "second")
    census.record("./missing", status=127)
    assert command_in(census, "census.data") == ["echo", "second"]
    assert command_in(census, "census.data.old") == ["echo", "first"]


def test_output_names(census, launch):
    process = launch("sh", "-c", "echo $$; cd /", flags=["-o", "run.%r.%p.100%%"], env={"SLURM_PROCID": "3"})
    assert process.wait(TIMEOUT_SECONDS) == 0
    assert command_in(census, f"run.3.{process.pid}.100%")[0] == "sh"


def test_a_link_to_the_output_is_followed(census):
    census.record("echo", "first", flags=["-o", "real"])
    (census.folder / "link").symlink_to("real")
    census.record("echo", "second", flags=["-o", "link"])
    assert command_in(census, "real") == ["echo", "second"]


@pytest.mark.parametrize("flags, variables, message", [
    (["-o", "missing/profile"], {}, "cannot write missing/profile: No such file or directory"),
    (["-o", "tmp"], {}, "Is a directory"),
    (["-o", "pipe"], {}, "not a regular file"),
    (["-o", "x" * 300], {}, "File name too long"),
    (["-o", "-"], {}, "not a stream"),
    (["-o", "run.%r"], {}, "needs a rank"),
    (["--debug-dir", "missing"], {}, "cannot use --debug-dir missing"),
    ([], {"TMPDIR": "missing"}, "set TMPDIR"),
    ([], {"CENSUS_HOT_THRESHOLD": "many"}, "CENSUS_HOT_THRESHOLD"),
])
def test_refuses_before_the_program_runs(census, flags, variables, message):
    os.mkfifo(census.folder / "pipe")
    result = census.record("echo", "ran", flags=flags, env=variables, status=125)
    assert result.stdout == "" and message in result.stderr and result.stderr.count("\n") == 1
    assert sorted(path.name for path in census.folder.rglob("*")) == ["pipe", "tmp"]


def test_a_tiny_file_size_limit_is_named(census):
    result = census.record("true", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)), status=125)
    assert "ulimit -f" in result.stderr


@pytest.mark.parametrize("program, status, message", [
    ("absent", 127, "not found in PATH"),
    ("./absent", 127, "absent"),
    ("here", 127, "did you mean './here'?"),
    ("plain", 126, "not executable"),
    ("bin/plain", 126, "bin/plain"),
    ("./bin", 126, "./bin"),
])
def test_a_program_that_cannot_run(census, program, status, message):
    (census.folder / "bin").mkdir()
    (census.folder / "bin" / "plain").write_text("#!/bin/sh\n")
    shutil.copy("/bin/true", census.folder / "here")
    result = census.record(program, env={"PATH": "bin"}, status=status)
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert not (census.folder / "census.data").exists() and not list(census.tmpdir.iterdir())


def test_path_lookup_passes_over_what_cannot_run(census):
    (census.folder / "echo").write_text("")
    assert census.record("echo", "found", env={"PATH": ".:/bin"}).stdout == "found\n"


def test_as_an_ordinary_user():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        for part in ("bin", "libexec"):
            shutil.copytree(BUILD / part, folder / part)
        (folder / "locked").mkdir(0o555)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        options = {"cwd": folder, "env": {"PATH": "/bin", "TMPDIR": name}, **user}
        assert run("bin/census", "record", "sh", "-c", "/bin/echo child", **options).stdout == "child\n"
        assert "echo" in run("bin/census", "report", "--by", "process", **options).stdout
        refusal = run("bin/census", "record", "-o", "locked/x", "true", status=125, **options)
        assert "Permission denied" in refusal.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_setuid_program_runs_natively(census, build):
    nobody = 65534
    source = f"#include <unistd.h>\nint main(void) {{ return geteuid() == {nobody} ? 7 : 1; }}"
    program = shutil.copy(build(source), census.folder / "privileged")
    os.chown(program, nobody, nobody)
    program.chmod(0o4755)
    if census.native(program, status=None).returncode != 7:
        pytest.skip("the set-user-id bit has no effect here")
    assert "setuid" in census.run("record", "--", program, status=7).stderr
    report = census.json("report")
    assert (report["complete"], report["exit_status"], report["rows"]) == (False, 7, [])
    assert "ran natively" in report["warnings"][0]
