"""What configuring says of the libraries that it finds."""
from harness import ROOT, run


def test_names_everything_that_is_missing(tmp_path):
    broken = tmp_path / "include"
    (broken / "Zydis").mkdir(parents=True)
    (broken / "jansson.h").write_text("#error absent\n")
    (broken / "Zydis" / "Zydis.h").write_text("int ZydisDecoderDecodeBuffer(void);  // as in version 3\n")
    errors = run("cmake", "-S", ROOT, "-B", tmp_path / "build", f"-DCMAKE_C_FLAGS=-I{broken}", status=1).stderr
    named = [line.strip() for line in errors.splitlines() if line.endswith("-dev)")]
    assert named == ["Zydis 4.0 or later (libzydis-dev)", "Jansson (libjansson-dev)"]
