"""The archive and the Debian package run in a root that has nothing but glibc, so the checkout is out of reach."""
import json
import os
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from harness import CENSUS, ROOT, compile_program, run

pytestmark = pytest.mark.xdist_group("package")
GLIBC = re.compile(r"/(libc|libm|ld-linux-x86-64)\.so")
AS_ROOT = os.geteuid() == 0
PROGRAM = r"""
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>
__asm__(".globl spin; .type spin, @function; spin: mov $1000, %eax; 1: dec %eax; jnz 1b; ret; .size spin, . - spin");
void spin(void);
int main(int argc, char **argv) {
  spin();
  if (argc == 1) return puts("done") < 0;
  if (!strcmp(argv[1], "no-proc") && (unshare(CLONE_NEWNS) || mount("none", "/proc", "tmpfs", 0, NULL))) return 2;
  if (!strcmp(argv[1], "other-group") && setegid(1)) return 2;
  return execl(argv[0], argv[0], NULL);
}"""
SPIN = 2 + 2 * 1000
READER = r"""
#include <census/profile.h>
#include <stdio.h>
int main(int argc, char **argv) {
  CensusProfile *profile = census_profile_open(argv[argc - 1], NULL, 0);
  return !profile || puts(census_profile_run(profile)->command[0]) < 0;
}"""


def libraries_of(*binaries):
    return {Path(path) for path in re.findall(r"^\t(?:\S+ => )?(/.*) \(0x", run("ldd", *binaries).stdout, re.MULTILINE)}


class Root:
    """An unpacked package, beside glibc and a program. census is on the PATH through a link."""

    def __init__(self, folder, prefix):
        self.folder, self.prefix = folder, prefix
        for library in libraries_of(CENSUS):
            if GLIBC.search(str(library)):
                (folder / library.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
                shutil.copy(library, folder / library.relative_to("/"))
        for name in "proc", "dev", "tmp", "links":
            (folder / name).mkdir()
        (folder / "links" / "census").symlink_to("/" / prefix.relative_to(folder) / "bin" / "census")
        (folder / "program.c").write_text(PROGRAM)
        compile_program(folder / "program.c", folder / "program")
        for path in [folder, *folder.rglob("*")]:
            if not path.is_relative_to(prefix) and not path.is_symlink():
                path.chmod(0o755)
        (folder / "tmp").chmod(0o1777)

    def run(self, *command, as_nobody=AS_ROOT, variables=()):
        enter = ["unshare", "--mount", *([] if AS_ROOT else ["--map-root-user"]), "sh", "-ec",
                 'mount --rbind /proc "$0/proc"; mount --rbind /dev "$0/dev"; exec env -i "$@"', self.folder]
        if run(*enter, "true", status=None).returncode != 0:
            pytest.skip("no mount namespace can be made here")
        user = ["--setuid=65534", "--setgid=65534"] if as_nobody else []
        chroot = [shutil.which("unshare"), f"--root={self.folder}", "--wd=/tmp", *user]
        return run(*enter, "PATH=/links", *variables, *chroot, *command).stdout

    def record(self, *arguments, **options):
        (self.folder / "tmp" / "census.data").unlink(missing_ok=True)
        assert self.run("census", "record", *arguments, **options) == "done\n"
        report = json.loads(self.run("census", "report", "--json", **options))
        return report, next(row for row in report["rows"] if row["name"] == "spin")


@pytest.fixture(scope="module", params=["archive", "deb"])
def root(request, packages, tmp_path_factory):
    folder, package = tmp_path_factory.mktemp("root"), packages[request.param]
    if request.param == "deb":
        run("dpkg-deb", "--extract", package, folder)
        return Root(folder, folder / "usr")
    (place := folder / "any place: at all").mkdir()
    run("tar", "-xpf", package, "-C", place)
    (top,) = place.iterdir()
    assert top.name + ".tar.xz" == package.name
    return Root(folder, top)


def test_records_reports_and_writes_a_page(root):
    assert root.record("/program", "exec")[1]["instructions"] == 2 * SPIN
    root.run("census", "html", "-o", "page.html")
    assert (root.folder / "tmp" / "page.html").read_text().lower().startswith("<!doctype html>")


def test_the_agent_and_the_plug_ins(root):
    assert root.record("--probe", "-R", "^spin$", "/program")[1]["calls"] == 1
    tools = [f"--tool={path.stem}" for path in (ROOT / "tools").glob("*.c")]
    assert root.record(*tools, "/program")[1]["instructions"] == SPIN


def test_the_link_named_valgrind(root):
    link = "/" / root.prefix.relative_to(root.folder) / "libexec" / "census" / "bin" / "valgrind"
    assert root.run(link, "--tool=callgrind", "--callgrind-out-file=counts", "/program") == "done\n"
    assert "spin" in (root.folder / "tmp" / "counts").read_text()


def test_libcensus(root):
    root.record("/program")
    (source := root.folder / "reader.c").write_text(READER)
    inside = "/" / root.prefix.relative_to(root.folder)
    (root.folder / "census-lib").symlink_to(inside / "lib")
    flags = [f"-L{root.prefix}/lib", "-lcensus", "-Wl,-rpath,/census-lib"]
    compile_program(source, root.folder / "reader", *flags).chmod(0o755)
    assert root.run("/reader", "census.data") == "/program\n"


def test_the_programs_library_path_does_not_reach_census(root):
    (decoys := root.folder / "decoys").mkdir(0o755)
    for library in (root.prefix / "lib" / "census").glob("lib*"):
        (decoys / library.name).write_text("not a library")
    assert root.record("/program", "exec", variables=["LD_LIBRARY_PATH=/decoys"])[1]["instructions"] == 2 * SPIN


def test_an_exec_is_followed_without_proc(root):
    assert root.record("/program", "no-proc", as_nobody=False)[1]["instructions"] == 2 * SPIN


@pytest.mark.skipif(not AS_ROOT, reason="only root can change its group")
def test_an_exec_with_another_effective_group_runs_natively(root):
    report, spin = root.record("/program", "other-group", as_nobody=False)
    assert spin["instructions"] == SPIN and not report["complete"]
    assert any("effective user or group" in warning for warning in report["warnings"])


def test_needs_only_glibc_2_34(root, packages):
    files = [path for path in root.prefix.rglob("*") if path.is_file() and not path.is_symlink()]
    binaries = [path for path in files if path.read_bytes()[:4] == b"\x7fELF"]
    assert all(GLIBC.search(str(path)) or path.is_relative_to(root.prefix)
               for path in libraries_of(root.prefix / "bin" / "census", root.prefix / "lib" / "libcensus.so"))
    needed = set(re.findall(r" GLIBC_(\S+)", run("objdump", "-p", *binaries).stdout))
    newest = max(int(name.split(".")[1]) for name in needed if name.startswith("2."))
    assert run("dpkg-deb", "--field", packages["deb"], "Depends").stdout == f"libc6 (>= 2.{newest})\n"
    if os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.36":  # Debian 12, on which releases are built
        assert newest == 34 and all(name.startswith("2.") for name in needed)


def test_has_the_licences_of_its_libraries(root):
    folder = root.prefix / "share" / "doc" / "census" / "licences"
    listed = re.findall(r"^  (\S+) \S+$", (folder / "NOTICE").read_text(), re.MULTILINE)
    assert {"elfutils", "libiberty", "zydis", "sqlite3", "node-d3-hierarchy"} <= set(listed)
    assert all("opyright" in (folder / f"{name}.copyright").read_text() for name in listed)
    assert {"GPL-3", "LGPL-3", "LGPL-2.1"} <= {path.name for path in folder.iterdir()}


def test_the_archive_belongs_to_root_and_is_open_to_all(packages):
    with tarfile.open(packages["archive"]) as archive:
        kinds = {(member.uid, member.gid, member.mode) for member in archive if not member.issym()}
    assert kinds == {(0, 0, 0o644), (0, 0, 0o755)}
