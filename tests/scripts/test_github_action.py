"""The steps of action.yml, run as a runner would, on a local repository and against a mock of GitHub on loopback."""
import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from harness import ROOT, run

pytestmark = pytest.mark.xdist_group("package")
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
TOKEN = "token-of-the-job"
SOURCE = """
.globl _start; .type _start, @function
_start: mov $%d, %%ecx; 1: dec %%ecx; jnz 1b; mov $60, %%eax; xor %%edi, %%edi; syscall
"""
INPUTS = {"build": "gcc -nostdlib -static spin.S -o 'the spin'", "bench": "--from suite"}


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def do_GET(self):
        url = urlsplit(self.path)
        if url.path in self.server.files:
            return self.answer(200, self.server.files[url.path])
        if url.path != "/repos/local/project/issues/7/comments":
            return self.answer(404, {})
        size, page = (int(parse_qs(url.query)[key][0]) for key in ("per_page", "page"))
        self.answer(200, self.server.comments[size * (page - 1):size * page])

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]
        comments = self.server.comments
        if not self.server.may_write or self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.answer(403, {})
        if (self.command, self.path) == ("POST", "/repos/local/project/issues/7/comments"):
            comments.append({"id": len(comments), "user": {"type": "Bot", "login": "job[bot]"}, "body": body})
        else:
            assert self.command == "PATCH"
            comments[int(self.path.removeprefix("/repos/local/project/issues/comments/"))]["body"] = body
        self.answer(200, {})

    do_PATCH = do_POST

    def log_message(self, *arguments):
        pass


class Runner:
    """A repository whose main branch spins 1,000 times, and the means to run the action on changes to it."""

    def __init__(self, folder, archive, server):
        self.folder, self.archive, self.server = folder, archive, server
        self.origin, self.workspace = folder / "origin", folder / "work space"
        self.url = f"http://127.0.0.1:{server.server_port}"
        identity = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
        self.env = {"PATH": "/usr/bin:/bin", "HOME": str(folder), **identity}
        self.origin.mkdir()
        self.git("init", "-b", "main")
        (self.origin / "suite").write_text("spin: './the spin'\n")
        self.first = self.commit(SOURCE % 1000)

    def git(self, *arguments, cwd=None):
        return run("git", *arguments, cwd=cwd or self.origin, env=self.env).stdout.strip()

    def commit(self, source):
        (self.origin / "spin.S").write_text(source)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", "Change")
        return self.git("rev-parse", "HEAD")

    def clone(self):
        shutil.rmtree(self.workspace, ignore_errors=True)
        self.git("clone", "--depth=1", self.origin.as_uri(), self.workspace)

    def propose(self, *sources):
        """Check out the merge of a pull request that has these commits."""
        self.git("checkout", "-B", "change", "main")
        self.event = {"pull_request": {"number": 7, "head": {"sha": [self.commit(text) for text in sources][-1]}}}
        self.git("checkout", "-B", "merge", "main")
        self.git("merge", "--no-ff", "change")
        self.clone()

    def act(self, status, ref="main", **inputs):
        """Run the steps until one fails, and return the job summary. The cache's steps only note their arguments."""
        files = {name: self.folder / name for name in ("OUTPUT", "PATH", "STEP_SUMMARY", "EVENT_PATH")}
        for name, path in files.items():
            path.write_text(json.dumps(self.event) if name == "EVENT_PATH" else "")
        env = self.env | {f"GITHUB_{name}": str(path) for name, path in files.items()} | {
            "GITHUB_ACTION_PATH": str(ROOT), "GITHUB_WORKSPACE": str(self.workspace), "GITHUB_API_URL": self.url,
            "GITHUB_SERVER_URL": self.url, "GITHUB_REPOSITORY": "local/project", "RUNNER_TEMP": str(self.folder),
            "RUNNER_TOOL_CACHE": str(self.archive.parent / "tools")}
        values = {"github.token": TOKEN, "github.action_ref": ref, "github.action_repository": "local/census"}

        def expand(text):
            return re.sub(r"\$\{\{ (.*?) }}", lambda match: values[match[1]], text)

        defaults = {name: expand(spec.get("default", "")) for name, spec in ACTION["inputs"].items()}
        given = defaults | INPUTS | {"archive": str(self.archive)} | inputs
        values |= {f"inputs.{name}": value for name, value in given.items()}
        self.log = ""
        for step in ACTION["runs"]["steps"]:
            if "uses" in step:
                self.cached = expand(step["with"]["path"]).split("\n")
                continue
            own = {name: expand(value) for name, value in step["env"].items()}
            own["PATH"] = ":".join([*files["PATH"].read_text().splitlines(), env["PATH"]])
            result = run("bash", "-eo", "pipefail", "-c", step["run"], env=env | own, status=None,
                         cwd=self.workspace / expand(step.get("working-directory", ".")))
            self.log += result.stdout + result.stderr
            if result.returncode:
                break
            for match in re.finditer(r"(?ms)^(\w+)(?:=([^\n]*)|<<(\w+)\n(.*?)\n\3)$", files["OUTPUT"].read_text()):
                values[f"steps.{step.get('id')}.outputs.{match[1]}"] = match[4] or match[2]
            files["OUTPUT"].write_text("")
        assert result.returncode == status, self.log
        self.outputs = Path(expand(ACTION["outputs"]["folder"]["value"]))
        return files["STEP_SUMMARY"].read_text()


@pytest.fixture
def runner(tmp_path, packages):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.comments, server.may_write = {}, [], True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield Runner(tmp_path, packages["archive"], server)
        server.shutdown()


def test_no_step_has_an_expression_in_its_shell_text():
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


def test_the_manuals_workflow_gives_inputs_that_exist():
    workflow = yaml.safe_load(re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs" / "gating.md").read_text())[1])
    (step,) = (step for job in workflow["jobs"].values() for step in job["steps"] if step.get("id") == "census")
    assert {"bench"} <= step["with"].keys() <= ACTION["inputs"].keys()


def test_a_pull_request_has_one_comment_that_follows_its_verdict(runner):
    runner.propose(SOURCE % 50000, SOURCE % 50000)
    summary = runner.act(1)
    assert "2,004" in summary and "100,004" in summary
    (comment,) = runner.server.comments
    assert comment["body"].endswith(summary) and (runner.outputs / "difference.html").exists()
    assert runner.git("status", "--short", "--branch", "-uno", cwd=runner.workspace) == "## merge...origin/merge"
    assert runner.cached[0] == f"{runner.folder}/.cache/census/symbols"

    # A hundred people quote it, so it moves to the second page.
    quotes = [comment | {"id": number, "user": {"type": "User", "login": "reader"}} for number in range(100)]
    runner.server.comments = [*quotes, comment | {"id": 100}]
    runner.propose(SOURCE % 1001)
    passed = runner.act(0)
    assert [comment["body"].endswith(passed) for comment in runner.server.comments] == [False] * 100 + [True]


def test_a_fork_gets_the_summary_and_the_verdict(runner):
    runner.server.may_write = False
    runner.propose(SOURCE % 50000)
    assert "100,004" in runner.act(1)
    assert not runner.server.comments and "::notice::" in runner.log


def test_a_push_is_compared_with_what_it_replaced_by_the_tags_release(runner):
    runner.commit(SOURCE % 50000)
    runner.commit(SOURCE % 50000)
    runner.event = {"before": runner.first}
    runner.clone()
    tag = "v" + runner.archive.name.split("-")[1]
    runner.server.files[f"/local/census/releases/download/{tag}/{runner.archive.name}"] = runner.archive.read_bytes()
    assert "2,004" in runner.act(1, ref=tag, archive="")
    assert not runner.server.comments


def test_inputs_are_not_shell_text_and_the_build_has_no_token(runner):
    runner.propose(SOURCE % 1000)
    word = "$(touch ran); `touch ran` *"
    build = INPUTS["build"] + "; env >seen"
    summary = runner.act(0, title=word, bench=f"--env 'A={word}'\r\n--from suite", build=build)
    assert summary.startswith(f"## {word}\n") and TOKEN not in (runner.workspace / "seen").read_text()
    assert "cannot fetch the base" in runner.act(2, base=word)
    assert not list(runner.folder.rglob("ran"))


@pytest.mark.parametrize("inputs, reason", [
    ({"build": "grep -q 1001 spin.S"}, "the base does not build"),
    ({"bench": "-- ./absent"}, "on the base"),
    ({"bench": "--from 'suite"}, "the input bench has an open quote"),
    ({"check": "--benchmark-limit absent:instructions=1%"}, "absent"),
])
def test_what_was_not_measured_does_not_pass(runner, inputs, reason):
    runner.propose(SOURCE % 1001)
    assert reason in runner.act(2, **inputs)
    assert reason in runner.server.comments[0]["body"]
    assert (runner.workspace / "spin.S").read_text() == SOURCE % 1001


@pytest.mark.parametrize("inputs, file", [
    ({"bench": "--from suite"}, "work space/the spin"),
    ({"bench": "--from wrapped", "build": "echo builds something else"}, "work space/the spin"),
    ({"bench": "--from outside"}, "the spin"),
    ({"bench": "--from interpreted"}, "work space/the script"),
])
def test_a_program_that_an_earlier_step_built_does_not_pass(runner, inputs, file):
    for name, text in {"wrapper": "'./the spin'", "wrapped": "spin: sh wrapper", "outside": "spin: '../the spin'",
                       "interpreted": "spin: sh 'the script'"}.items():
        (runner.origin / name).write_text(text + "\n")
    runner.commit(SOURCE % 1000)
    runner.propose(SOURCE % 50000)
    run("sh", "-c", INPUTS["build"] + "; cp 'the spin' ..; echo : >'the script'", cwd=runner.workspace)
    assert f"{runner.folder}/{file} comes from neither" in runner.act(2, **{"build": ""} | inputs)


def test_a_tracked_script_needs_no_build_and_may_run_a_dependency(runner):
    (runner.origin / "suite").write_text("spin: sh spin.S\n")
    runner.commit("'other tools/true'")
    runner.propose("'other tools/true'; 'other tools/true'")
    run("install", "-D", "/bin/true", runner.workspace / "other tools" / "true")
    assert "tools/true comes from neither" in runner.act(2, build="", dependencies="other")
    runner.act(1, build="", dependencies="'other tools'")


def test_a_build_makes_again_what_an_earlier_step_made(runner):
    runner.propose(SOURCE % 1000)
    build = f"[ 'the spin' -nt spin.S ] || {INPUTS['build']}"
    run("sh", "-c", INPUTS["build"], cwd=runner.workspace)
    runner.act(0, build=build)


def test_the_head_of_a_pull_request_is_not_compared_with_its_last_commit(runner):
    runner.propose(SOURCE % 50000, SOURCE % 50000)
    runner.git("checkout", "change")
    runner.clone()
    assert "set the input base" in runner.act(2)
    assert "2,004" in runner.act(1, base="main")
