"""The manual page and the shells' completion know every command and option that --help does."""
import os
import pty
import re
import select
import subprocess

import pytest

from harness import BUILD, CENSUS, TIMEOUT_SECONDS, run

SHARE = BUILD / "share"

# What has been typed, and the one word that completes it.
CASES = [("census recor", "record"), ("census help ann", "annotate"), ("census report --mark", "--markdown"),
         ("census report --by modu", "module"), ("census report --by=modu", "module"),
         ("census report -i pro", "profile.data"), ("census record --flat --debug-dir pl", "places"),
         ("census record -o out -- prlimi", "prlimit"), ("census record -q cat pro", "profile.data"),
         ("census functions -I main pro", "profile.data")]


@pytest.fixture(scope="module")
def options():
    listing = run(CENSUS, "--help").stdout.split("Commands:")[1].split("Examples:")[0]
    return {command: set(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", run(CENSUS, command, "--help-all").stdout, re.M))
            for command in re.findall(r"^  (\w+) ", listing, re.MULTILINE)}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "profile.data").touch()
    (tmp_path / "plain").touch()
    (tmp_path / "places").mkdir()
    return tmp_path


def test_man_page(options):
    page = run("groff", "-man", "-Tascii", "-P-cbou", "-ww", SHARE / "man/man1/census.1")
    assert page.stderr == ""
    sections = dict(re.findall(r"^CENSUS (\w+)\n((?: .*\n|\n)*)", page.stdout, re.MULTILINE))
    for command, names in options.items():
        assert names and names <= set(re.findall(r"--[\w-]+", sections[command.upper()])), command


def complete_in_bash(line, folder):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _census; printf "%s\\n" "${COMPREPLY[@]}"'
    words = line.replace("=", " = ").split(" ")
    completion = SHARE / "bash-completion/completions/census"
    return set(run("bash", "-uc", script, completion, *words, cwd=folder).stdout.split())


def test_bash(options, folder):
    assert set(options) <= complete_in_bash("census ", folder)
    for command, names in options.items():
        assert complete_in_bash(f"census {command} --", folder) == names | {"--help", "--help-all"}
    for line, word in CASES:
        assert complete_in_bash(line, folder) == {word}, line


def read_until(terminal, pattern):
    seen = ""
    while not (match := re.search(pattern, seen)):
        assert select.select([terminal], [], [], TIMEOUT_SECONDS)[0], seen
        seen += os.read(terminal, 4096).decode(errors="replace")
    return match


def test_zsh(options, folder):
    """Types each line and a tab, then a key that prints what the line has become."""
    (folder / ".zshrc").write_text(f"""
        fpath=({SHARE}/zsh/site-functions $fpath); autoload compinit; compinit -u -D
        show() {{ print -r -- "<<$BUFFER>>"; BUFFER= }}; zle -N show; bindkey -e '^X' show; PS1='ready '""")
    terminal, other = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "ZDOTDIR": str(folder), "TERM": "dumb"}
    with subprocess.Popen(["zsh", "-di"], stdin=other, stdout=other, stderr=other, cwd=folder, env=environment,
                          start_new_session=True) as shell:
        try:
            read_until(terminal, "ready ")
            for line, word in CASES + [(f"census {command} --help-a", "--help-all") for command in options]:
                os.write(terminal, f"{line}\t\x18".encode())
                assert read_until(terminal, "<<(.*)>>")[1].rstrip(" /").endswith(word), line
        finally:
            shell.kill()
            os.close(terminal)
            os.close(other)
