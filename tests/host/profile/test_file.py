"""Profile files: their documented schema, and one clear line for those that cannot be read."""
import random
import sqlite3
import zlib

import pytest
from harness import ROOT, run
from raw_builder import IMPORT_RAW, SAMPLE_SOURCE, sample_run


@pytest.fixture
def profile(census, build):
    sample_run(build(SAMPLE_SOURCE, name="sample", language="S")).save(census)
    return census.folder / "census.data"


def refusal(census):
    result = census.run("report", status=2)
    assert result.stdout == "" and result.stderr.count("\n") == 1 and "census.data" in result.stderr
    return result.stderr


@pytest.mark.parametrize("change, message", [
    (lambda data: b"", "is empty"),
    (lambda data: b"PERFILE2" * 100, "is not a census profile"),
    (lambda data: data[:len(data) // 2], "is corrupt"),
    (lambda data: data[:100] + bytes(len(data) - 100), "is corrupt"),
])
def test_bad_bytes(census, profile, change, message):
    profile.write_bytes(change(profile.read_bytes()))
    assert message in refusal(census)


@pytest.mark.parametrize("sql, message", [
    ("PRAGMA application_id = 7", "is not a census profile"),
    ("PRAGMA user_version = 3", "newer version of census"),
    ("PRAGMA user_version = 0", "no format version"),
    ("ALTER TABLE run DROP COLUMN machine", "is corrupt"),
    ("UPDATE run SET machine = 'aarch64'", "recorded on the machine 'aarch64'"),
    ("DROP TABLE threads", "is corrupt"),
    ("DELETE FROM run", "is corrupt"),
    ("DELETE FROM functions WHERE id = 1", "is corrupt"),
    ("UPDATE functions SET module = 99", "refers to a missing row"),
    ("UPDATE scopes SET blocks = x'0001' WHERE id = 1", "do not add up"),
    ("UPDATE code SET blocks = substr(blocks, 2)", "is corrupt"),
    ("DROP TABLE options; CREATE VIEW options AS WITH RECURSIVE r(id, text) AS"
     " (SELECT 1, '' UNION ALL SELECT id + 1, '' FROM r) SELECT * FROM r", "is corrupt"),
])
def test_bad_contents(census, profile, sql, message):
    sqlite3.connect(profile).executescript(sql).connection.close()
    assert message in refusal(census)


def test_no_file_or_a_folder(census):
    assert "census record" in refusal(census)
    (census.folder / "census.data").mkdir()
    assert "Is a directory" in refusal(census)


def test_flipped_bytes_never_crash_the_reader(census, profile):
    rng, data = random.Random(1), profile.read_bytes()
    used = [offset for offset, byte in enumerate(data) if byte and offset > 4096]
    for _ in range(60):
        harmed = bytearray(data)
        harmed[rng.choice(used)] = rng.randrange(256)
        profile.write_bytes(harmed)
        view = rng.choice([["line"], ["block", "--disassemble"], ["process"], ["syscall"], ["function"]])
        assert census.run("report", "--by", *view, status=None).returncode in (0, 2)


@pytest.mark.parametrize("name", ["file:x?mode=memory", ":memory:", "with space"])
def test_names_that_are_special_to_sqlite(census, profile, name):
    run(IMPORT_RAW, "raw", name, cwd=census.folder, env=census.env)
    assert (census.folder / name).is_file() and census.json("report", "-i", name)["totals"]["instructions"] == 71


def test_the_schema_is_documented_and_its_totals_agree(profile):
    database, page = sqlite3.connect(profile), (ROOT / "docs/reference/profile-format.md").read_text()
    for table, in database.execute("SELECT name FROM sqlite_schema").fetchall():
        [row] = [line for line in page.splitlines() if line.startswith(f"| `{table}` |")]
        columns = [column[1] for column in database.execute(f"PRAGMA table_info({table})")][1:]
        assert [column for column in columns if f"`{column}`" not in row] == []
        if "instructions" in columns:
            assert database.execute(f"SELECT sum(instructions) FROM {table}").fetchone() == (71,)
    assert database.execute("SELECT machine, user_version FROM run, pragma_user_version").fetchall() == [("x86-64", 2)]
    source = SAMPLE_SOURCE.encode()
    assert database.execute("SELECT hash FROM files").fetchall() == [(f"crc32:{zlib.crc32(source):08x}:{len(source)}",)]
