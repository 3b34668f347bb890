"""Under a limit that census shares with the program, a profile never blames the program for census's needs."""
import sqlite3

import pytest

from harness import CENSUS

MEBIBYTES = 400  # far more than the recorder needs, which is under the same limit
SOURCE = """
    #include <stdlib.h>
    int main(void) { for (int i = 0; i < %d; i++) if (!malloc(10 << 20)) return 3; }""" % (MEBIBYTES // 10)


@pytest.mark.parametrize("option, spare_mebibytes", [("-v", [4, 8, 16, 400]), ("-d", [2, 4, 8, 400])])
@pytest.mark.parametrize("script", ["exec %s", "exec sh -c '%s; exit $?'"], ids=["alone", "child"])
def test_a_profile_is_right_or_incomplete(script, option, spare_mebibytes, census, build):
    program = build(SOURCE, "-fno-builtin")
    outcomes = []
    for spare in spare_mebibytes:
        limit = f"ulimit {option} {(MEBIBYTES + spare) * 1024}"
        census.native("sh", "-c", f"{limit}; {script % program}")
        recorder = f"exec {CENSUS} record -q -o {spare}.data -- "
        result = census.native("sh", "-c", f"{limit}; {(script % program).replace('exec ', recorder)}", status=None)
        profile = census.folder / f"{spare}.data"
        if profile.exists():
            outcomes += sqlite3.connect(profile).execute("SELECT exit_status, complete FROM run")
        else:  # the recorder had too little too
            assert result.returncode == 125, result.stderr
    assert outcomes[-1] == (0, 1) and set(outcomes) == {(None, 0), (0, 1)}
