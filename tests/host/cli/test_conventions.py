"""What all commands share: help, suggestions, exit statuses and the table options."""
import csv
import io
import os
import pty
import re

import pytest

from harness import BUILD, run

HOSTILE = b'+cmd|"quoted",\n\x1b[2J\xff</b>'


def test_version(census):
    assert re.fullmatch(r"census \d+\.\d+\.\d+\n", census.run("--version").stdout)


def test_every_command_has_help_with_examples(census):
    listing = census.run("--help").stdout.split("Commands:")[1].split("Examples:")[0]
    commands = re.findall(r"^  (\w+) ", listing, re.MULTILINE)
    assert {"record", "report", "recover", "snapshot"} <= set(commands)
    for command in commands:
        text = census.run(command, "--help").stdout
        assert text == census.run("help", command).stdout
        assert text.startswith(f"Usage: census {command} ")
        assert f"census {command}" in text.split("Examples:")[1]
        assert max(map(len, text.splitlines())) <= 100


def test_the_help_of_record_fits_a_screen_and_names_the_rest(census):
    short = census.run("record", "--help", env={"COLUMNS": "80"}).stdout
    assert len(short.splitlines()) < 24 and max(map(len, short.splitlines())) <= 80
    whole = census.run("record", "--help-all").stdout
    assert set(re.findall(r"--[a-z-]+", short)) - set(re.findall(r"--[a-z-]+", whole)) == {"--help-all"}
    assert "--min-instructions" in whole


@pytest.mark.parametrize("arguments, status, message", [
    (["recrod"], 2, "did you mean 'record'?"),
    (["--verison"], 2, "did you mean '--version'?"),
    (["report", "--jsno"], 2, "did you mean '--json'?"),
    (["report", "--by", "fuction"], 2, "did you mean 'function'?"),
    (["record", "--falt", "--", "true"], 125, "did you mean '--flat'?"),
    (["record"], 125, "PROGRAM"),
    (["snapshot", "1", "2"], 2, "unexpected operand '2'"),
    (["report", "-i", "a", "b"], 2, "-i and 'b' both name the profile"),
    (["report", "a", "b"], 2, "unexpected operand 'b'"),
    (["\x1b[2J\n"], 2, r"'\x1b[2J\n'"),
])
def test_a_mistake_gets_one_line(census, arguments, status, message):
    result = census.run(*arguments, status=status)
    assert result.stdout == ""
    assert message in result.stderr and result.stderr.count("\n") == 1


def test_top_and_sort(census):
    census.record("true")
    rows = census.rows()
    assert len(rows) > 20 and census.rows("function", "--top", "3") == rows[:3]
    assert f"{len(rows) - 20} more rows" in census.run("report").stdout
    assert "more rows" not in census.run("report", "--top", "0").stdout
    assert [row["name"] for row in census.rows("function", "--sort", "name")] == sorted(row["name"] for row in rows)
    assert "did you mean 'instructions'?" in census.run("report", "--sort", "instrutcions", status=2).stderr
    assert "only one of" in census.run("report", "--json", "--csv", status=2).stderr


def test_a_hostile_name_stays_text(census, build):
    program = build("void victim(void) {} int main(void) { victim(); return 0; }", "-g0")
    run("objcopy", "--redefine-sym", b"victim=" + HOSTILE, program)
    census.record(program)
    assert '+cmd|"quoted",\n\x1b[2J\\xff</b>' in census.counts("function", "--main-only")
    shown = r'+cmd|"quoted",\n\x1b[2J\xff</b>'
    assert shown in census.run("report", "--main-only").stdout
    rows = csv.DictReader(io.StringIO(census.run("report", "--csv").stdout))
    assert "'" + shown in [row["name"] for row in rows]


@pytest.mark.parametrize("variables, coloured", [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_text_suits_the_terminal(census, variables, coloured):
    census.record("true")
    reader, terminal = pty.openpty()
    run("stty", "columns", "50", stdin=terminal)
    census.run("report", "--top", "5", stdout=terminal, env={"TERM": "xterm"} | variables)
    os.write(terminal, b"\0")
    text = ""
    while not text.endswith("\0"):
        text += os.read(reader, 4096).decode()
    os.close(terminal)
    os.close(reader)
    assert ("\x1b[" in text) == coloured
    assert max(map(len, re.sub(r"\x1b\[\d+m", "", text).splitlines())) <= 50


def test_write_errors(census):
    census.record("true")
    with open("/dev/full", "w") as full:
        assert "No space left on device" in census.run("report", "--json", stdout=full, status=2).stderr
    reader, writer = os.pipe()
    os.close(reader)
    assert census.run("report", "--json", "--by", "block", stdout=writer).stderr == ""
    os.close(writer)


def test_an_installed_copy_uses_its_own_engine(census, tmp_path):
    run("cmake", "--install", BUILD, "--prefix", "/opt/with space", env=os.environ | {"DESTDIR": str(tmp_path)})
    prefix = tmp_path / "opt" / "with space"
    (tmp_path / "link").symlink_to(prefix / "bin" / "census")
    assert census.native("./link", "record", "--", "echo", "hello").stdout == "hello\n"
    (prefix / "libexec" / "census" / "census-engine").unlink()
    assert f"cannot find {prefix}/libexec" in census.native("./link", "record", "--", "true", status=125).stderr
