"""census growth, record --param, and limits on growth."""
import pytest

from harness import ROOT

SOURCE = ROOT / "tests/host/compare/algorithms.c"
MODELS = {"constant_work": "1", "linear_search": "n", "merge_sort": "n log n", "bubble_sort": "n^2",
          "matrix_product": "n^3"}


def record_sizes(census, program, sizes, folder="runs", sort="bubble", flags=()):
    (census.folder / folder).mkdir(exist_ok=True)
    for size in sizes:
        census.record(program, sort, size, flags=["--param", f"n={size}", "-o", f"{folder}/{size}.data", *flags])
    return [f"{folder}/{size}.data" for size in sizes]


def models(census, *arguments):
    rows = [row for row in census.json("growth", *arguments)["rows"] if row["name"] in MODELS]
    assert all(row["r2"] > 0.99 for row in rows)
    return {row["name"]: row["model"] for row in rows}


@pytest.mark.parametrize("level, sizes, flags", [("-O0", [8, 16, 32, 64], []), ("-O2", [10, 20, 30, 40, 50], []),
                                                 ("-O2", [4, 8, 16, 32, 64], ["--flat"])])
def test_known_algorithms_by_param(census, build, level, sizes, flags):
    assert models(census, *record_sizes(census, build(SOURCE, level), sizes, flags=flags)) == MODELS


def test_known_algorithms_by_argument(census, build):
    census.record(build(SOURCE, "-O1"), "bubble", 4, 8, 16, 24, 32, flags=["--args", "-I", "constant_work"])
    assert models(census) == MODELS
    assert models(census, "census.data", "--argument", "side") == {"matrix_product": "n^3"}
    assert "did you mean 'side'?" in census.run("growth", "--argument", "sied", status=2).stderr
    census.run("check", "census.data", "--function-limit", "merge_sort:growth=n log n")
    census.run("check", "census.data", "--function-limit", "merge_sort:growth=n", status=1)


def test_what_is_missing_is_named(census, build):
    program = build(SOURCE)
    files = record_sizes(census, program, [2, 4, 8])
    assert "needs at least 4 different sizes, and has 3" in census.run("growth", *files, files[0], status=2).stderr
    census.record(program, "bubble", 16)
    assert "census.data was not recorded with --param n" in census.run("growth", *files, "census.data", status=2).stderr
    assert "at least 4" in census.run("growth", "census.data", status=2).stderr
    census.record(program, "bubble", 16, flags=["--flat", "--param", "n=16"])
    assert "not comparable" in census.run("growth", *files, "census.data", status=2).stderr
    for param in ["n", "n=", "=4", "n=four", "n=inf"]:
        assert "a name and a number" in census.record("true", flags=["--param", param], status=125).stderr


def test_a_model_that_gets_worse_fails(census, build):
    program = build(SOURCE, "-O1")
    old = record_sizes(census, program, [4, 8, 16, 32], "old", "merge")
    new = record_sizes(census, program, [4, 8, 16, 32], "new", "bubble")
    census.run("baseline", *old, "-o", "old.txt")
    for runs in [["old", "new"], ["old.txt", *new]]:
        [row] = census.json("check", *runs, "--function-limit", "growth=same", status=1)["rows"]
        assert (row["name"], row["old_model"], row["new_model"]) == ("chosen_sort", "n log n", "n^2")
        assert row["functions"][0]["name"] == "bubble_sort"
    census.run("check", "new", "old", "--function-limit", "growth=same")
    census.run("check", *old, "--function-limit", "chosen_sort:growth=n log n")
    census.run("check", *new, "--function-limit", "chosen_sort:growth=n^1.5", status=1)
    census.run("check", "new", "--limit", "growth=n", status=1)


def test_a_size_may_be_a_range(census, build):
    census.record(build("""
        volatile int sink, items[999];
        void between(int low, int high) { for (int i = low; i < high; i++) for (int j = low; j < high; j++) sink++; }
        void each(volatile int *first, volatile int *last) { while (first < last) sink += *first++; }
        int main(void) {
          for (int i = 1; i < 30; i++) {
            int start = i * 37 % 11 * 50;
            between(start, start + i);
            each(items + start, items + start + i);
          }
        }"""), flags=["--args"])
    expected = [("between", "n^2", "high-low"), ("each", "n", "last-first")]
    assert [(row["name"], row["model"], row["n"]) for row in census.json("growth")["rows"]] == expected
    assert [row["name"] for row in census.json("growth", "--argument", "high-low")["rows"]] == ["between"]
