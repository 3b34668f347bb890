"""No command destroys a file that is not its own kind, replaces a link, or opens up a private file."""
import os
import struct

import pytest

SOURCE = "int main(void) { return 0; }\n"
WRITERS = {
    "record": "record -q -o {} /bin/true",
    "merge": "merge -q -o {} in.data",
    "symbolize": "symbolize -q -i in.data -o {}",
    "baseline": "baseline -o {} in.data",
    "export": "export -f folded -i in.data -o {}",
    "html": "html -q -i in.data -o {}",
    "instrument": "instrument -q -o {} program",
}


@pytest.fixture
def write(census, build):
    """write(command, output, *options) runs one of the WRITERS."""
    census.record(build(SOURCE, name="program"), flags=["-o", "in.data"])

    def write(command, output, *options, **settings):
        name, *words = WRITERS[command].format(output).split()
        return census.run(name, *options, *words, umask=0o022, **settings)

    return write


def mode(path):
    return path.stat().st_mode & 0o777


@pytest.mark.parametrize("command", WRITERS)
def test_a_source_is_replaced_only_by_force(census, write, command):
    source = census.folder / "v.c"
    source.write_text(SOURCE)
    assert "--force" in write(command, "v.c", status=125 if command == "record" else 2).stderr
    assert source.read_text() == SOURCE and not list(census.folder.glob("v.c?*"))
    write(command, "v.c", "--force")
    assert source.read_bytes() != SOURCE.encode()


@pytest.mark.parametrize("command", WRITERS)
def test_links_and_permissions_stay(census, write, command):
    (census.folder / "far").mkdir()
    link, target = census.folder / "link", census.folder / "far/target"
    link.symlink_to("far/next")
    (census.folder / "far/next").symlink_to("target")
    write(command, "link")
    assert link.is_symlink() and mode(target) & 0o666 == 0o644
    target.chmod(0o600)
    owner = (65534, 65534) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(target, *owner)
    write(command, "link")
    assert link.is_symlink() and (target.stat().st_uid, target.stat().st_gid) == owner
    assert mode(target) == (0o700 if command == "instrument" else 0o600)
    assert not list(census.folder.glob("far/.*"))


def test_an_access_list_stays(census):
    anybody, profile = 2**32 - 1, census.folder / "census.data"
    entries = (1, 6, anybody), (2, 4, 65534), (4, 0, anybody), (16, 4, anybody), (32, 0, anybody)
    rights = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    census.record("true")
    try:
        os.setxattr(profile, "system.posix_acl_access", rights)
    except OSError:
        pytest.skip("this file system has no access lists")
    census.record("true")
    assert os.getxattr(profile, "system.posix_acl_access") == rights


def test_no_kind_replaces_another(census, write):
    kinds = "record", "baseline", "instrument"
    for kind in kinds:
        (census.folder / kind).touch()
        write(kind, kind)
    contents = [(census.folder / kind).read_bytes() for kind in kinds]
    for kind in kinds:
        for command in {*kinds, "export", "html"} - {kind}:
            assert "--force" in write(command, kind, status=125 if command == "record" else 2).stderr
        assert "would destroy" in census.run("functions", "program", "--log-file", kind, status=2).stderr
    assert [(census.folder / kind).read_bytes() for kind in kinds] == contents and not list(census.folder.glob("*.old"))


def test_a_baseline_that_was_edited_is_still_one(census, write):
    write("baseline", "perf")
    baseline = census.folder / "perf"
    whole = baseline.read_bytes()
    baseline.write_bytes(b"\xef\xbb\xbf\r\n# ours\r\n" + whole.upper().replace(b"\n", b"\r\n")[:-20])
    write("baseline", "perf")
    assert baseline.read_bytes() == whole
    baseline.write_text("notes\n")
    assert "not a census baseline" in write("baseline", "perf", status=2).stderr


def test_the_kept_profile_replaces_no_other_file(census, write):
    (census.folder / "in.data.old").write_text("notes")
    assert "in.data.old" in write("record", "in.data", status=125).stderr
    assert (census.folder / "in.data.old").read_text() == "notes"


def test_a_file_that_the_program_writes_is_spared(census):
    assert "census recover" in census.record("sh", "-c", "echo result > out", flags=["-o", "out"], status=125).stderr
    assert (census.folder / "out").read_text() == "result\n"
    census.run("recover", "-o", "saved.data")


def test_copies_of_a_private_profile_are_private(census, write):
    (census.folder / "in.data").chmod(0o600)
    for command in "merge", "symbolize":
        write(command, command)
        assert mode(census.folder / command) == 0o600
    census.native("git", "init")
    census.native("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--allow-empty", "-m1")
    census.run("store", "add", "in.data", umask=0o022)
    assert [mode(path) for path in census.folder.glob(".git/census/*/*/*")] == [0o600, 0o600]


def test_a_rewritten_program_follows_the_same_rules(census, write):
    write("instrument", "timed")
    output, target = census.folder / "census.data", census.folder / "target"
    output.symlink_to("target")
    census.native("./timed")
    target.chmod(0o600)
    census.native("./timed")
    assert census.counts(column="calls") == {"main": 1} and output.is_symlink() and mode(target) == 0o600
    for path in census.folder / "target.old", target:
        path.write_text("notes")
        assert "not a census profile" in census.native("./timed").stderr and path.read_text() == "notes"


@pytest.mark.parametrize("command", ["export", "html"])
@pytest.mark.parametrize("name", ["v.c", "Makefile", "CMakeLists.txt"])
def test_a_source_is_spared_behind_a_link(census, write, command, name):
    (census.folder / name).write_text(SOURCE)
    (census.folder / "link").symlink_to(name)
    assert "is a source file" in write(command, "link", status=2).stderr
    assert (census.folder / name).read_text() == SOURCE


@pytest.mark.parametrize("command", ["baseline", "export", "html"])
def test_what_shows_a_private_profile_is_private(census, write, command):
    (census.folder / "in.data").chmod(0o600)
    write(command, "out")
    assert mode(census.folder / "out") == 0o600


def test_a_raw_file_of_the_first_release_is_named_and_kept(census):
    content = b"CENSUSRAW0000001".ljust(1 << 16, b"\0")
    rewritten, abandoned = census.folder / "census.data", census.tmpdir / "census-99999999-abcdef.raw"
    for path in rewritten, abandoned:
        path.write_bytes(content)
    assert "open it once with that version" in census.run("report", status=2).stderr
    for arguments, status in ([], 2), (["--list"], 0), (["--discard"], 0), ([abandoned], 2):
        assert "the version that wrote it" in census.run("recover", *arguments, status=status).stderr
    census.record("/bin/true")
    assert (census.folder / "census.data.old").read_bytes() == abandoned.read_bytes() == content
