"""The include check refuses what the table of folders forbids."""
import sys

import pytest

from harness import ROOT, run


@pytest.mark.parametrize("path, header, allowed", [
    ("src/target/engine/linux/signals.c", '"raw/format.h"', True),
    ("src/target/engine/cache.c", "<sys/mman.h>", True),
    ("src/target/engine/cache.c", '"measure/counts.h"', False),
    ("src/target/engine/cache.c", "<Zydis/Zydis.h>", False),
    ("src/host/record/launch/run.c", '"../import/import.h"', False),
    ("src/host/record/launch/run.c", "<import/import.h>", False),
    ("src/host/record/import/counts/tallies.c", '"syscall_names_64.inc"', True),
    ("src/host/compare/diff.c", "<sqlite3.h>", False),
    ("tools/reuse.c", "<census/tool.h>", True),
    ("tools/reuse.c", '"base/map.h"', False),
    ("src/unlisted/file.c", "<stdio.h>", False),
])
def test_include(tmp_path, path, header, allowed):
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(f"#include {header}\n")
    result = run(sys.executable, ROOT / "scripts" / "check_includes.py", tmp_path, status=0 if allowed else 1)
    assert result.stdout.startswith(path) != allowed


@pytest.mark.parametrize("last, cycle", [("lock", True), ("heap", False)])
def test_cycle_between_modules(tmp_path, last, cycle):
    (folder := tmp_path / "src/target/engine").mkdir(parents=True)
    for name, used in {"lock.c": "thread", "thread.h": "layout", "layout.c": last, "heap.c": "heap"}.items():
        (folder / name).write_text(f'#include "engine/{used}.h"\n')
    result = run(sys.executable, ROOT / "scripts" / "check_includes.py", tmp_path, status=int(cycle))
    assert ("engine/thread -> engine/layout" in result.stdout) == cycle
