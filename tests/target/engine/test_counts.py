"""Counts of single-threaded programs equal those from single-stepping or arithmetic."""
from pathlib import Path

import pytest

from engine.counted import THRESHOLDS, assert_counts, both_thresholds, build_with_work, work_counts
from harness import ROOT
from oracle import single_step

SAMPLES = sorted(Path(__file__).with_name("samples").iterdir())
LAYOUTS = {"pie": ["-fPIE", "-pie"], "fixed": ["-fno-pie", "-no-pie"]}
# Stepping is slow, so each sample is built twice rather than four times.
BUILDS = [
    pytest.param(sample, level, layout, id=f"{sample.stem}{level}-{layout}")
    for index, sample in enumerate(SAMPLES)
    for level, layout in zip(["-O0", "-O3"], ["pie", "fixed"] if index % 2 else ["fixed", "pie"])
]


@both_thresholds
def test_program_without_libc(census, build, env):
    program = build(ROOT / "tests/target/programs/no_libc.c", "-nostdlib", "-static")
    assert census.record(program, status=42, env=env).stdout == "alone\n"
    report = census.json("report")
    assert (report["totals"]["instructions"], report["complete"], report["exit_status"]) == (3017, True, 42)


@pytest.mark.parametrize("sample, level, layout", BUILDS)
def test_equals_single_stepping(census, build, sample, level, layout):
    # Loading the shared C++ library would take a million steps.
    program = build(sample, level, *LAYOUTS[layout], "-static-libstdc++", "-static-libgcc", "-Wl,--as-needed")
    output, count = single_step(program)
    for threshold, env in THRESHOLDS.items():
        assert census.record(program, env=env, text=False).stdout == output, threshold
        assert census.counts("module")[program.name] == count, threshold


def test_block_runs_more_than_32_bits_of_times(census, build):
    laps = 2**32 + 5
    program = build_with_work(build, f"""
        void spin(long);
        FUNCTION(spin, "1: dec %rdi; jnz 1b; ret");
        int main(void) {{ spin({laps}); }}""")
    census.record(program)
    assert_counts(census, {"spin": 2 * laps + 1})


@both_thresholds
def test_generated_code_is_named_and_counted_in_each_version(census, build, env):
    program = build_with_work(build, r"""
        int main(void) {
          char *code = map_pages(NULL, 1, RWX, 0), name[64];
          for (int nops = 0; nops < 10; nops++) {
            memcpy(code, "\xb9\xb8\x0b\0\0", 5);                      // mov $3000, %ecx
            memset(code + 5, 0x90, nops);                             // 1: nop ...
            memcpy(code + 5 + nops, "\xff\xc9\x75\0\xc3", 5);         // dec %ecx; jnz 1b; ret
            code[8 + nops] = -4 - nops;
            for (int i = 0; i < 3; i++) call(code);
          }
          write_constant_function(code + 64, 1);
          sprintf(name, "/tmp/perf-%d.map", getpid());
          FILE *map = fopen(name, "w");
          fprintf(map, "%lx 40 jitted loop\n%lx 6 constant\n", (long)code, (long)code + 64);
          fputs(name, stdout);
          return !always_returns(code + 64, 1);
        }""")
    perf_map = Path(census.record(program, env=env).stdout)
    perf_map.unlink()
    loop = sum(3 * (2 + 3000 * (2 + nops)) for nops in range(10))
    assert_counts(census, {"jitted loop": loop, "constant": 2 * 5000})


@both_thresholds
def test_system_calls_are_counted(census, build, env):
    program = build_with_work(build, """
        int main(void) {
          for (int i = 0; i < 1234; i++) getppid();
          if (fork()) wait(NULL);
          for (int i = 0; i < 50; i++) syscall(i % 5 ? SYS_sched_yield : SYS_getpgrp);
          work(10);
        }""")
    census.record(program, env=env)
    calls = census.counts("syscall", column="calls")
    assert [calls[name] for name in ("getppid", "sched_yield", "getpgrp", "wait4")] == [1234, 80, 20, 1]
    assert_counts(census, work_counts(10, 10))
