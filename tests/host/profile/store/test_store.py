"""census store: profiles by commit, their history, and adds that race or are cut short."""
import os
import resource
import subprocess
import time


def commit(git, subject):
    git("commit", "--allow-empty", "-m", subject)
    return git("rev-parse", "HEAD").strip()


def log(census, *arguments):
    return [(row["subject"], row.get("change"), row.get("function"))
            for row in census.json("store", "log", *arguments)["rows"]]


def test_changes_along_the_history(census, git, gated):
    ids = []
    for subject, settings in [("first", {}), ("not measured", None), ("slower", {"parse": 103000}),
                              ("crashes", {"signal": 11}), ("faster", {"parse": 103000, "render": 198000})]:
        ids.append(commit(git, subject))
        if settings is not None:
            gated("census.data", **settings)
            census.run("store", "add", "--name", "bench")
    assert log(census) == [("faster", -4000, "render"), ("crashes", None, None), ("slower", 6000, "parse"),
                           ("first", None, None)]
    assert log(census, "HEAD~2", "--focus", "render") == [("slower", 0, None), ("first", None, None)]
    assert "SIGSEGV" in census.run("store", "log").stdout
    assert "3 more rows" in census.run("store", "log", "--top=1").stdout
    assert [row["commit"] for row in census.json("store", "list")["rows"]] == [ids[4], ids[3], ids[2], ids[0]]
    [row] = census.json("store", "list", ids[0])["rows"]
    assert census.json("report", "-i", row["file"])["totals"]["instructions"] == row["instructions"]

    result = census.json("diff", "@HEAD~3", "@HEAD~2")
    assert result["totals"]["change"] == 6000 and "(first), the nearest" in result["warnings"][0]
    census.run("check", "@main~4", "census.data", "--limit", "instructions=+1999", status=1)
    assert "no profile named 'other'" in census.run("diff", "@main:other", status=2).stderr


def test_branches_and_names(census, git, gated):
    def add(subject, parse):
        commit(git, subject)
        census.run("store", "add", gated("a.data", parse=parse), "--name", "one")

    add("root", 100000)
    census.run("store", "add", gated("b.data", "--flat"), "--name", "two")
    git("checkout", "-b", "side")
    add("side", 103000)
    git("checkout", "main")
    add("main", 100001)
    git("merge", "side", "-m", "merge")
    census.run("store", "add", gated("a.data", parse=103000), "--name", "one")
    census.run("store", "add", gated("b.data"), "--name", "two")
    assert sorted(row[:2] for row in log(census, "--name", "one") if row[1]) == [
        ("main", 2), ("merge", 5998), ("side", 6000)]
    assert "not comparable" in census.json("store", "log", "--name", "two")["rows"][0]["note"]
    assert "'one' or 'two'" in census.run("diff", "@HEAD", "a.data", status=2).stderr
    assert census.json("diff", "@HEAD:two", "a.data")["totals"]["change"] == 6000


def test_the_usual_name_is_the_command(census, git, gated):
    for subject, parse in [("first", 100000), ("second", 103000)]:
        commit(git, subject)
        census.run("store", "add", gated("census.data", parse=parse))
    new, old = census.json("store", "log")["rows"]
    assert old["name"].startswith("gated parse=100000 ") and (new["change"], new["note"]) == (6000, "its name changed")


def test_another_program_is_no_base_unless_it_is_named(census, git, gated):
    commit(git, "only")
    census.run("store", "add", gated("old.data"), "--name", "one")
    census.record("true", flags=["--reproducible"])
    limit = ["census.data", "--limit", "instructions=1%"]
    message = census.run("check", "@HEAD", *limit, status=2).stderr
    assert "none of true; to compare with it, write '@HEAD:one'" in message
    census.run("check", "@HEAD:one", *limit)


def test_concurrent_and_interrupted_adds_lose_nothing(census, git, gated):
    commit(git, "only")
    files = [gated("a.data"), gated("b.data", parse=103000)]
    adds = [census.start("store", "add", "-q", files[i % 2]) for i in range(12)]
    assert [add.wait() for add in adds] == [0] * 12
    before = census.json("store", "list")["rows"]
    assert len(before) == 12 and len({row["instructions"] for row in before}) == 2

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    assert "too large" in census.run("store", "add", files[0], preexec_fn=limit_files, status=2).stderr
    assert census.json("store", "list")["rows"] == before

    drafts = census.folder / ".git/census/drafts"
    for _ in range(10):
        add = census.start("store", "add", files[0], stderr=subprocess.DEVNULL)
        known = set(drafts.iterdir())
        while add.poll() is None and set(drafts.iterdir()) <= known:
            pass
        add.kill()
        add.wait()
    after = census.json("store", "list")["rows"]
    assert after[-12:] == before and all("note" not in row for row in after)
    for draft in drafts.iterdir():
        os.utime(draft, (0, time.time() - 2 * 24 * 3600))
    census.run("store", "add", files[0])
    assert list(drafts.iterdir()) == []


def test_mistakes(census, git, gated, tmp_path):
    gated("census.data")
    assert "names no commit" in census.run("store", "add", status=2).stderr
    (tmp_path / "tracked").write_text("one")
    git("add", "tracked")
    commit(git, "first")
    assert "is empty" in census.run("store", "log").stderr
    assert "no profile is stored" in census.run("diff", "@HEAD", status=2).stderr
    assert "did you mean 'list'?" in census.run("store", "lsit", status=2).stderr
    assert "tracked is not a census profile" in census.run("store", "add", "tracked", status=2).stderr
    assert "names no commit" in census.run("store", "add", "--commit=--all", status=2).stderr
    (tmp_path / "tracked").write_text("two")
    assert "uncommitted" in census.run("store", "add", "--store", "far/away").stderr
    [row] = census.json("store", "list", env={"CENSUS_STORE": "far/away"})["rows"]
    (tmp_path / row["file"]).write_text("spoilt")
    assert "not a census profile" in census.json("store", "log", "--store", "far/away")["rows"][0]["note"]
    (tmp_path / ".git").rename(tmp_path / "gone")
    assert "needs a git repository" in census.run("store", "add", status=2).stderr
