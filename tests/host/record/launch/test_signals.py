"""Signals and job control reach the program as if census were not there."""
import os
import pty
import signal
from pathlib import Path

import pytest

from harness import CENSUS, TIMEOUT_SECONDS, wait_until

LISTENER = Path(__file__).with_name("listener.c")


def signals_left(process):
    """End the listener, and return the signals that it has not reported yet."""
    process.send_signal(signal.SIGRTMAX)
    left = [int(line) for line in process.stdout]
    assert process.wait(TIMEOUT_SECONDS) == 0
    return left


def is_stopped(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] == "T"


def stop_signal(process):
    return wait_until(lambda: os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOHANG)).si_status


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_fatal_signal_still_leaves_the_profile(census, launch, send, number):
    process = launch("sh", "-c", "echo $$; read line")
    send(process.pid, number)
    assert process.wait(TIMEOUT_SECONDS) == 128 + number
    report = census.json("report")
    assert report["exit_status"] == 128 + number and report["rows"]
    assert not list(census.tmpdir.iterdir())


@pytest.mark.parametrize("own_group", [[], ["own group"]])
def test_each_signal_arrives_once(launch, build, own_group):
    process = launch(build(LISTENER), *own_group)
    for number, send in [(signal.SIGINT, os.killpg), (signal.SIGHUP, os.kill), (signal.SIGUSR1, os.killpg)]:
        send(process.pid, number)
        assert int(process.stdout.readline()) == number
    for send in [os.kill, os.killpg] * 20:  # these are queued, so none can hide behind another
        send(process.pid, signal.SIGRTMIN)
    assert signals_left(process) == [signal.SIGRTMIN] * 40


@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGTSTP])
@pytest.mark.parametrize("continued", ["group", "census", "program"])
def test_census_stops_and_continues_with_the_program(launch, number, continued):
    process = launch("sh", "-c", f"echo $$; kill -{int(number)} $$; echo continued")
    assert stop_signal(process) == number
    os.kill({"group": -process.pid, "census": process.pid, "program": process.program}[continued], signal.SIGCONT)
    assert process.communicate(timeout=TIMEOUT_SECONDS)[0] == "continued\n"
    assert process.returncode == 0


def test_continuing_census_alone_after_the_whole_group_stopped(launch, build):
    process = launch(build(LISTENER))
    os.killpg(process.pid, signal.SIGSTOP)
    stop_signal(process)
    wait_until(lambda: is_stopped(process.program))
    process.send_signal(signal.SIGCONT)
    assert signals_left(process) == []


class Shell:
    """An interactive bash on a terminal."""

    def __init__(self, census):
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            os.chdir(census.folder)
            signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            os.execve("/bin/bash", ["bash", "--norc", "--noediting", "-i"], census.env | {"HISTFILE": ""})
        os.set_blocking(self.terminal, False)
        self.unread = b""

    def type(self, keys, expect):
        os.write(self.terminal, keys.encode())
        wait_until(lambda: self.has_printed(expect.encode()))

    def has_printed(self, text):
        try:
            self.unread += os.read(self.terminal, 4096)
        except BlockingIOError:
            pass
        _, found, after = self.unread.partition(text)
        if found:
            self.unread = after
        return found


@pytest.fixture
def shell(census):
    shell = Shell(census)
    yield shell
    os.close(shell.terminal)
    os.waitpid(shell.pid, 0)


def test_ctrl_z_fg_and_ctrl_c(shell):
    shell.type(f"'{CENSUS}' record -- sed -u s/in/out/\n", expect="\n")
    shell.type("in 1\n", expect="out 1")
    shell.type("\x1a", expect="Stopped")
    shell.type("fg\nin 2\n", expect="out 2")
    shell.type("\x03", expect="Next: census report")
    shell.type("echo status $?\n", expect="status 130")


def test_an_interactive_shell_gets_the_terminal_back(shell):
    shell.type(f"DEPTH=inner '{CENSUS}' record -- bash --norc --noediting\necho is $DEPTH\n", expect="is inner")
    shell.type("suspend\n", expect="Stopped")
    shell.type("fg\necho still $DEPTH\n", expect="still inner")
    shell.type("exit 7\n", expect="Next: census report")
    shell.type("echo status $?\n", expect="status 7")


def test_a_signal_to_the_parent_reaches_whoever_started_census(census):
    script = """trap 'echo ready' USR1; "$0" record -q -- sh -c 'kill -USR1 $PPID; exit 3'; echo $?"""
    assert census.native("sh", "-c", script, CENSUS).stdout == "ready\n3\n"
