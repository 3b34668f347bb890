"""What the importer makes of processes, files, perf maps and damage."""
import os
import random
import shutil
import sqlite3
import struct
import subprocess
from pathlib import Path

import pytest
from harness import run
from raw_builder import (CRASH, EXEC, EXECING, EXIT, IMPORT_RAW, LEAF_CODE, NATIVE, NO_PID, NOP, RET, RUNNING,
                         SAMPLE_SOURCE, Block, Log, Raw, sample_run)


@pytest.fixture
def sample(build):
    return build(SAMPLE_SOURCE, name="sample", language="S")


def query(census, sql):
    return sqlite3.connect(census.folder / "census.data").execute(sql).fetchall()


@pytest.mark.parametrize("end, status, warning", [
    (EXIT, 0, None),
    (CRASH, 11, f"program (pid {NO_PID}, SIGSEGV) was killed by a signal"),
    (RUNNING, 0, f"program (pid {NO_PID}) was killed;"),
    (EXECING, 0, "was not followed"),
    (NATIVE, 0, "was not followed"),
])
def test_only_an_exit_is_complete(census, end, status, warning):
    raw = Raw()
    Log(raw, end=end, status=status).run_code(NOP + RET, 5)
    raw.save(census)
    report = census.json("report")
    assert report["totals"]["instructions"] == 10
    assert report["complete"] == (warning is None)
    assert [warning in text for text in report["warnings"]] == ([True] if warning else [])
    assert report.get("exit_status") == {EXIT: 0, CRASH: 139}.get(end)


def test_a_child_that_was_asked_to_run_natively_is_no_loss(census):
    raw = Raw(options=("flat", "no_children"))
    Log(raw, end=NATIVE).run_code(RET, 1)
    raw.save(census)
    assert census.json("report")["complete"]


def test_a_running_process_is_named(census):
    raw = Raw()
    Log(raw, "server", pid=os.getpid(), end=RUNNING).run_code(RET, 1)
    raw.save(census)
    assert census.json("report")["warnings"] == [
        f"server (pid {os.getpid()}) is still running; these are its counts so far"]


@pytest.mark.parametrize("losses, cause", [(1, "TMPDIR"), (2, "ulimit")])
def test_losses_name_a_remedy(census, losses, cause):
    raw = Raw(losses=losses)
    Log(raw).run_code(RET, 1)
    raw.save(census)
    report = census.json("report")
    assert not report["complete"] and cause in report["warnings"][0]


def test_a_thousand_alike_warnings_stay_one_line(census):
    raw = Raw()
    parent = Log(raw)
    unit = parent.unit(parent.anonymous(), 0x1000, Block(0, NOP + RET))
    for number in range(1000):
        child = Log(raw, "child", parent=parent, pid=NO_PID + number, end=RUNNING)
        child.thread({unit: 1}, in_bank=False)
        child.warn(f"process {number} is odd")
    raw.save(census, polls=1)
    report = census.json("report", "--by", "process")
    assert (len(report["rows"]), report["totals"]["instructions"]) == (1000, 2000)
    odd, killed = report["warnings"]
    assert odd == "process 0 is odd (and 999 more like this)"
    assert "and 995 more were killed" in killed


def test_a_child_shares_only_the_counters_from_before_the_fork(census):
    raw = Raw()
    parent = Log(raw, "parent")
    mapping = parent.anonymous()
    shared = parent.unit(mapping, 0x1000, Block(0, RET))
    child = Log(raw, "child", parent=parent)
    own = child.unit(mapping, 0x2000, Block(0, NOP * 9 + RET))
    grandchild = Log(raw, "grandchild", parent=child)
    assert parent.unit(mapping, 0x3000, Block(0, NOP * 99 + RET)) == own
    for log in (parent, child, grandchild):
        log.thread({shared: 1, own: 1})
    raw.save(census)
    assert census.counts("process") == {"parent": 101, "child": 11, "grandchild": 11}


class Poller:
    """An importer that polls when it is told to."""

    def __init__(self, census, raw):
        self.raw, self.path = raw, raw.write(census.folder / "raw")
        self.process = subprocess.Popen([IMPORT_RAW, self.path, "census.data"], cwd=census.folder, env=census.env,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def poll(self):
        self.raw.write(self.path)
        print(file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "idle\n"

    def finish(self):
        self.process.communicate()
        assert self.process.returncode == 0


def test_polling_takes_counts_only_when_they_are_final(census):
    raw = Raw()
    poller = Poller(census, raw)
    poller.poll()
    first = Log(raw, "first", end=RUNNING)
    bank = first.run_code(RET, 1)
    poller.poll()
    first.set_end(EXECING)
    poller.poll()
    struct.pack_into("<Q", raw.data, bank, 50)  # that exec failed
    second = Log(raw, "second", parent=first, origin=EXEC)
    second.run_code(RET, 7)
    poller.poll()
    poller.poll()
    struct.pack_into("<Q", raw.data, bank, 0)  # shows that the bank was read before the end
    poller.poll()
    poller.finish()
    assert census.counts("process") == {"first": 50, "second": 7}
    assert census.json("report")["complete"]


def test_the_profile_lists_unrun_code_and_source_hashes(census, sample):
    sample_run(sample).save(census)
    assert query(census, "SELECT name, is_program, is_system, has_unrun_code FROM modules") == [
        ("sample", 1, 0, 1), ("[generated]", 0, 0, 0)]
    assert query(census, "SELECT instructions, line FROM functions WHERE name = 'spare'") == [(0, 12)]
    assert query(census, "SELECT hash FROM files")[0][0].endswith(f":{len(SAMPLE_SOURCE)}")


def test_one_file_at_two_addresses_is_one_module(census, sample):
    raw = Raw()
    for start in (0x10000000, 0x20000000):
        log = Log(raw)
        log.run_code(LEAF_CODE, 4, start + sample.read_bytes().index(LEAF_CODE), log.file(sample, start))
    raw.save(census)
    assert [(row["function"], row["executions"]) for row in census.rows("block")] == [("leaf", 8)]


def replace_by_copy(path):
    os.replace(shutil.copy(path, path.with_name("copy")), path)


def overwrite(path):
    path.write_bytes(path.read_bytes().replace(LEAF_CODE, NOP * len(LEAF_CODE)) + b"\0")


@pytest.mark.parametrize("change, early, is_named", [
    (replace_by_copy, True, True), (overwrite, True, False), (Path.unlink, True, False),
    (replace_by_copy, False, True), (overwrite, False, False), (Path.unlink, False, True),
])
def test_names_come_only_from_the_file_that_ran(census, sample, change, early, is_named):
    poller = Poller(census, sample_run(sample)) if not early else None
    raw = sample_run(sample)
    if poller:
        poller.poll()
    change(sample)
    poller.finish() if poller else raw.save(census)
    report = census.json("report")
    assert report["complete"] and census.counts("module")["sample"] == 64
    assert ("leaf" in census.counts()) == is_named
    assert [str(sample) in text for text in report["warnings"]] == ([] if is_named else [True])


@pytest.fixture
def perf_map():
    """The map of this very process, which no other can be using."""
    path = Path(f"/tmp/perf-{os.getpid()}.map")
    yield path
    path.unlink()


def test_generated_code_is_named_by_the_perf_map(census, perf_map):
    raw = Raw()
    Log(raw, pid=os.getpid()).run_code(NOP * 15 + RET, 1)
    raw.write(census.folder / "raw")
    perf_map.write_bytes(b"\xef\xbb\xbf1000 c JS: old one\r\n\r\nnonsense\n0x1004 0x2 newer\n100e 1 JS: old one")
    raw.save(census)
    assert census.counts() == {"JS: old one": 11, "newer": 2, "[generated]+0x100c": 3}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to give a file away")
@pytest.mark.parametrize("as_link", [False, True])
def test_another_user_s_perf_map_gives_no_names(census, perf_map, as_link):
    raw = Raw()
    Log(raw, pid=os.getpid()).run_code(RET, 1)
    raw.write(census.folder / "raw")
    if as_link:
        perf_map.symlink_to(census.folder / "private")
    perf_map.write_text("1000 10 planted\n")
    os.chown(perf_map, 65534, 65534, follow_symlinks=False)
    raw.save(census)
    assert census.counts() == {"[generated]+0x1000": 1} and "another user" in census.json("report")["warnings"][0]


def test_a_perf_map_from_before_the_run_is_ignored(census, perf_map):
    perf_map.write_text("1000 10 stale\n")
    os.utime(perf_map, (1, 1))
    raw = Raw()
    Log(raw, pid=os.getpid()).run_code(RET, 1)
    raw.save(census)
    if run("stat", "--format=%W", census.folder / "raw").stdout == "0\n":
        pytest.skip("this file system keeps no birth times")
    assert list(census.counts()) == ["[generated]+0x1000"]


@pytest.mark.parametrize("damage", ["counter", "size", "zero size", "chunk", "loop", "code"])
def test_damage_is_reported_and_spares_the_rest(census, damage):
    raw = Raw()
    harmed = Log(raw, "harmed")
    harmed.thread({harmed.counters: 0})
    mapping, unit = harmed.anonymous(), harmed.position
    bank = harmed.run_code(NOP + RET, 5, mapping=mapping)
    offset, value = {"counter": (bank, b"\xff" * 8), "size": (unit, b"\xff" * 4), "zero size": (unit, bytes(4)),
                     "chunk": (harmed.first, bytes(8)), "loop": (harmed.first + 16, struct.pack("<Q", harmed.first)),
                     "code": (unit + 40, b"\x06")}[damage]
    if damage == "zero size":
        raw.data[harmed.first + 4096] = 5  # the first thread's bank counts for the unit that is hidden
    raw.data[offset:offset + len(value)] = value
    Log(raw, "spared").run_code(RET, 9)
    raw.save(census)
    report = census.json("report")
    assert not report["complete"] and "the raw file is damaged" in report["warnings"][-1]
    assert census.counts("process")["spared"] == 9


def test_any_scribble_or_truncation_leaves_a_readable_profile(census, sample):
    rng, path = random.Random(1), census.folder / "raw"
    data = sample_run(sample).write(path).open("rb").read(1 << 16).rstrip(b"\0")
    used = [offset for offset in range(16, len(data)) if any(data[offset & ~7:(offset | 7) + 1])]
    for _ in range(60):
        harmed = bytearray(data + bytes(4096))
        for offset in rng.sample(used, 3):
            harmed[offset] = rng.choice([0, 1, 0xFF, rng.randrange(256)])
        path.write_bytes(harmed[:rng.choice([None, rng.choice(used)])])
        run(IMPORT_RAW, path, "census.data", cwd=census.folder, env=census.env)
        report = census.json("report", "--by", "line")
        assert sum(row["instructions"] for row in report["rows"]) == report["totals"]["instructions"]
