"""record --script-frames: with a program that speaks the runtimes' protocol, and with those that the machine has."""
import random
import shutil
from pathlib import Path

import pytest
from harness import run

FRAMES = ["--script-frames"]
HERE = Path(__file__).parent


@pytest.fixture
def python(build):
    return build(HERE / "runtime.c", name="python3.12")


@pytest.fixture
def node(build):
    return build(HERE / "runtime.c", name="node")


def scripts(census, *arguments):
    """The instructions of generated functions, by name and file."""
    return {(row["name"], row.get("file")): row["instructions"] for row in census.rows("function", *arguments)
            if row.get("module") == "[generated]"}


def cost(*laps):
    return sum(2 * each + 1 for each in laps)


def by_name(census, *arguments):
    return {row["name"]: row for row in census.rows("function", *arguments)}


def files_made(census):
    return [path.name for path in census.folder.iterdir() if path.name.startswith(("jit-", "isolate-"))]


@pytest.mark.parametrize("flags", [[], ["--flat"], ["--reproducible"], ["--cycles"]], ids=str)
def test_a_reused_address_keeps_the_name_that_it_had(census, python, flags):
    chance = random.Random(1)
    steps = [tuple(map(chance.choice, ["fgh", ["/a.py", "/b c.py"], [1, 7, 20000]])) for _ in range(40)]
    census.record(python, *(f"py::{name}:{file}={laps}" for name, file, laps in steps), flags=FRAMES + flags)
    assert scripts(census, "--metric", "instructions") == {
        key: cost(*(step[2] for step in steps if step[:2] == key)) for key in {step[:2] for step in steps}}
    if not flags:
        assert sum(row["calls"] for row in census.rows() if row["module"] == "[generated]") == len(steps)


def test_tiers_and_processes_make_one_row(census, node):
    census.record("sh", "-c", 'env -i "$0" "JS:~f /a.js:3:9=1" "JS:*f /a.js:3:9=2"; '
                  '"$0" "JS:^f /a.js:3:9=3" fork again "JS:*f /a.js:9:1=4"', node, flags=FRAMES)
    rows = [(row["line"], row["instructions"], row["calls"]) for row in census.rows() if row["name"] == "f"]
    assert rows == [(3, cost(1, 2, 3, 1), 4), (9, cost(4), 1)]


def test_no_file_is_left_even_by_a_kill(census, node):
    pid = census.record(node, "pid", "JS:*f /a.js:1:9=5", "kill", flags=FRAMES, status=137).stdout.strip()
    assert scripts(census) == {("f", "/a.js"): cost(5)}
    assert not files_made(census) and not Path(f"/tmp/perf-{pid}.map").exists()


def test_an_earlier_file_is_left_as_it_was(census, python):
    script = 'echo mine > /tmp/perf-$$.map; exec "$0" pid py::f:/a.py=1'
    path = Path(f"/tmp/perf-{census.record('sh', '-c', script, python, flags=FRAMES).stdout.strip()}.map")
    text = path.read_text()
    path.unlink()
    assert text == "mine\n" and scripts(census) == {("f", "/a.py"): cost(1)}


def test_files_that_the_user_asked_for_are_written(census, node):
    result = census.record(node, "pid", "JS:*f /a.js:1:9=1", flags=FRAMES, env={"NODE_OPTIONS": "--perf-basic-prof"})
    pid = result.stdout.strip()
    path = Path(f"/tmp/perf-{pid}.map")
    text = path.read_text()
    path.unlink()
    assert text.endswith(" 5 JS:*f /a.js:1:9\n") and files_made(census) == [f"isolate-0x1-{pid}-v8.log"]
    assert scripts(census) == {("f", "/a.js"): cost(1)}


@pytest.mark.parametrize("flags", [[], ["--no-children"]], ids=str)
def test_only_the_runtime_sees_the_settings(census, node, python, flags):
    for options in {"NODE_OPTIONS": "--max-old-space-size=99"}, {"NODE_OPTIONS": ""}:
        lines = census.record(node, "NODE_OPTIONS", "spawn", "printenv", "NODE_OPTIONS", flags=FRAMES + flags,
                              env=options).stdout.splitlines()
        assert lines[0].endswith(" " + options["NODE_OPTIONS"]) and lines[1] == options["NODE_OPTIONS"]
    for runtime in node, python:
        command = ["env", "-i", runtime, "spawn", "/usr/bin/env"]
        assert census.record(*command, flags=FRAMES + flags).stdout == ""


def test_own_code_leaves_out_the_runtime_and_its_libraries(census, python):
    files = ["/app/main.py", "/opt/x/lib/python3.12/json/a.py", "/app/venv/lib/python3.12/site-packages/b.py",
             "<frozen os>", "<string>"]
    census.record(python, *(f"py::f:{file}=1" for file in files), flags=FRAMES)
    assert [(row["name"], row.get("file")) for row in census.rows("function", "--own-code")] == [
        ("[outside own code]", None), ("f", "/app/main.py")]
    census.record(python, *(f"py::f:{file}=1" for file in files[1:3]), flags=FRAMES)
    assert scripts(census, "--own-code") == {("f", files[2]): cost(1)}


def test_cheap_paths_of_the_runtime_are_summed(census, python):
    census.record(python, "py::cheap:/a.py=1", "py::costly:/a.py=99999999", flags=FRAMES)
    summed, whole = census.json("report", "--by", "path"), census.json("report", "--by", "path", "--top", "0")
    helpers = {str(row["frames"][:-2]) + row["path"][-2] for row in summed["rows"] if row["name"] == "[helpers]"}
    kept = [row for row in summed["rows"] if row["name"] != "[helpers]"]
    assert helpers and len(summed["rows"]) < len(whole["rows"]) / 2 and all(row in whole["rows"] for row in kept)
    assert helpers <= {str(row["frames"][:-1]) + row["name"] for row in kept}
    assert sum(row["instructions"] for row in summed["rows"]) == summed["totals"]["instructions"]
    assert [row["instructions"] for row in kept if row["name"] == "cheap"] == [cost(1)]
    assert f"{len(whole['rows']) - len(kept)} cheap paths" in summed["warnings"][0] and not whole["warnings"]
    census.record(python, "py::costly:/a.py=99999999")
    assert "[helpers]" not in census.run("report", "--by", "path", "--json").stdout


def test_diff_and_check_match_functions_that_moved(census, node):
    flags = [*FRAMES, "--reproducible"]
    census.record(node, "JS:*f /old/a.js:1:9=100", "JS:*g /old/a.js:5:9=100", flags=flags)
    census.run("baseline", "-o", "baseline.txt")
    census.record(node, "JS:^g /new/a.js:7:9=100", "JS:^f /new/a.js:2:9=150", flags=flags)
    rows = census.json("diff", "--own-code")["rows"]
    assert [(row["name"], row["change"]) for row in rows if row.get("module") == "[generated]"] == [("f", 100)]
    assert "f in a.js changed most, by +100" in census.run("diff").stderr
    census.run("check", "baseline.txt", "census.data", "--function-limit", "g:instructions=0%")
    census.run("check", "baseline.txt", "census.data", "--function-limit", "f:instructions=10%", status=1)


def test_ranks_merge_by_name_and_file(census, python):
    for name, laps in ("one", 1), ("two", 2):
        census.record(python, f"py::f:/a.py={laps}", f"py::f:/{name}.py=1", flags=[*FRAMES, "-o", name])
    census.run("merge", "-o", "census.data", "one", "two")
    assert scripts(census) == {("f", "/a.py"): cost(1, 2), ("f", "/one.py"): cost(1), ("f", "/two.py"): cost(1)}


def test_names_stay_text_in_exports(census, node):
    name = "</script><b>;\"'&\x1b"
    census.record(node, f"JS:*{name} /<i>.js:1:9=9", flags=FRAMES)
    assert scripts(census) == {(name, "/<i>.js"): cost(9)}
    census.run("html", "-o", "page.html")
    assert "</script><b>" not in (census.folder / "page.html").read_text()
    assert "\x1b" not in census.run("report", "--own-code").stdout
    census.run("export", "--format", "folded", "-o", "folded")
    assert not any(line.startswith("\"'&", line.rfind(";") + 1) for line in (census.folder / "folded").open())


def test_the_summary_suggests_the_option_and_explains_missing_names(census, build, python):
    def summary(*words):
        return census.run("record", *words).stderr

    assert "Most of this is Python. To see your own functions, record with --script-frames\n" in summary(
        "--", python, "f=9999999")
    assert "Most of this" not in summary(*FRAMES, "--", python, "py::f:/a.py=9999999")
    jit = build(HERE / "runtime.c", name="jit")
    assert "No name for 99%: [generated] is code that a JIT made" in summary("--", jit, "f=9999999")
    source = "int main(void) { for (volatile int i = 0; i < 9999999; i++); }"
    assert "No name for 100%: program is stripped" in summary("--", build(source, "-s"))
    assert "No name" not in summary("--", build(source))


def test_an_older_python_is_told_what_it_needs(census, build):
    old = build("int main(void) { for (volatile int i = 0; i < 9999999; i++); }", name="python3.11")
    assert "python3.11 cannot name its functions; --script-frames needs Python 3.12" in census.record(
        old, flags=FRAMES).stderr
    assert "--script-frames, which needs Python 3.12 or later" in census.run("record", "--", old).stderr


def new_python():
    test = "import sys; assert sys.version_info >= (3, 12); print(sys.executable)"
    for path in filter(None, map(shutil.which, ["python3", *(f"python3.{minor}" for minor in range(12, 20))])):
        if executable := run(path, "-c", test, status=None).stdout.strip():
            return executable
    return pytest.skip("needs Python 3.12 or later")


PYTHON = """import json, os
class Work:
    def spin(self, n):
        return json.dumps(list(range(n)))
def slow():
    for _ in range(9): Work().spin(9000)
slow()
if not os.fork():
    Work().spin(9000)
    os._exit(0)
os.wait()
"""


@pytest.mark.parametrize("options", ["-S", "-IS"])
def test_python(census, options):
    (census.folder / "a.py").write_text(PYTHON)
    assert census.record(new_python(), options, "a.py", flags=FRAMES).stderr == ""
    rows = by_name(census, "--own-code")
    spin = rows["Work.spin"]
    assert set(rows) == {"[outside own code]", "<module>", "Work", "Work.spin", "slow"}
    assert (spin["calls"], spin["file"], spin["line"]) == (10, str(census.folder / "a.py"), 3)
    assert round(10 * rows["slow"]["inclusive"] / spin["instructions"]) == 9
    lines = {row["line"]: row.get("instructions") for row in census.json("annotate", "a.py")["rows"]
             if row["kind"] == "source"}
    assert lines[3] == spin["instructions"]


JAVASCRIPT = """function slow(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}
for (let i = 0; i < 200; i++) slow(50000);
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
@pytest.mark.parametrize("name", ["a b.cjs", "a b.mjs"])
def test_node(census, name):
    (census.folder / name).write_text(JAVASCRIPT)
    census.env.pop("NODE_EXTRA_CA_CERTS", None)  # reading them costs more than all the rest
    result = census.record("node", "--no-turbo-inlining", "--no-concurrent-recompilation", name, flags=FRAMES)
    assert result.stdout + result.stderr == "" and not files_made(census)
    (slow,) = [row for row in census.rows() if row["name"] == "slow"]
    assert (slow["file"], slow["line"]) == (str(census.folder / name), 1) and slow["instructions"] > 5e7
    assert sum(row["calls"] for row in census.json("callers", "slow")["rows"] if row["name"] == "<module>") == 200
    lines = [(row["function"], row.get("line")) for row in census.rows("line", "--own-code")]
    assert ("slow", 3) in lines[:2] and {name for name, _ in lines} == {"slow", "<module>", "[outside own code]"}


JAVA = """public class A {
  long slow(int n) { long sum = 0; for (int i = 0; i < n; i++) sum = (sum * 31 + i) % 1000003; return sum; }
  public static void main(String[] words) { for (int i = 0; i < 2000; i++) new A().slow(5000); }
}"""


@pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")
def test_java(census):
    (census.folder / "A.java").write_text(JAVA)
    census.native("javac", "-J-XX:TieredStopAtLevel=1", "A.java")
    result = census.record("java", "-Xbatch", "A", flags=FRAMES, env={"JAVA_TOOL_OPTIONS": "-Dmine=1"})
    assert result.stderr == "Picked up JAVA_TOOL_OPTIONS: -Dmine=1\n"
    rows = by_name(census, "--own-code")
    assert set(rows) <= {"A.slow", "A.main", "A.<init>", "[outside own code]"}
    assert rows["A.slow"]["full_name"] == "A.slow(int)" and rows["A.slow"]["instructions"] > 5e7
    assert 1950 < rows["A.slow"]["calls"] <= 2000  # the first few are interpreted
    assert not Path(f"/tmp/perf-{census.rows('process')[0]['pid']}.map").exists()
