"""Random programs leave the same registers, flags and memory translated as native, and are counted exactly.

Set CENSUS_RANDOM_SEEDS to try more of them.
"""
import os

import pytest

from engine import random_program
from engine.counted import THRESHOLDS
from oracle import single_step

SEEDS = range(int(os.environ.get("CENSUS_RANDOM_SEEDS", "4")))
LAYOUTS = {"pie": ["-static-pie"], "fixed": ["-static"], "writable": ["-static", "-Wl,-N,--no-warn-rwx-segments"]}
ROUNDS = {"plain": 3000, "timer": 10000, "faults": 100}


def build_with_twin(build, seed, layout, variant, rounds):
    text = random_program.assembly(seed, layout == "pie", variant, rounds)
    flags = "-nostdlib", *LAYOUTS[layout], "-g0"
    return build(text, *flags, language="S"), build(text, *flags, "-DTWIN", name="twin", language="S")


def test_twin_agrees_with_single_stepping(census, build):
    program, twin = build_with_twin(build, 0, "fixed", "plain", rounds=2)
    output, stepped = single_step(program)
    result = census.native(twin, text=False)
    assert result.stdout == output
    assert random_program.figures(result.stderr)[0] == stepped


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("variant", ROUNDS)
@pytest.mark.parametrize("layout", ["pie", "fixed"])
def test_same_state_and_exact_count(census, build, layout, variant, seed):
    compare_with_native(census, build, layout, variant, seed)


@pytest.mark.parametrize("seed", SEEDS[::4])
@pytest.mark.parametrize("variant", ROUNDS)
def test_code_in_writable_memory(census, build, variant, seed):
    compare_with_native(census, build, "writable", variant, seed)


def compare_with_native(census, build, layout, variant, seed):
    program, twin = build_with_twin(build, f"{layout} {variant} {seed}", layout, variant, ROUNDS[variant])
    native = random_program.states(census.native(program, text=False).stdout)
    counting = census.native(twin, text=False)
    assert random_program.states(counting.stdout) == native, "the program depends on addresses or timing"
    instructions, _ = random_program.figures(counting.stderr)

    for threshold, env in THRESHOLDS.items():
        result = census.record(program, env=env, text=False)
        for index, state in enumerate(random_program.states(result.stdout)):
            assert state == native[index], f"sequence_{index} with threshold {threshold}"
        counts = census.counts()
        _, ticks = random_program.figures(result.stderr)
        assert counts.get("on_timer", 0) == ticks * random_program.TIMER_INSTRUCTIONS, threshold
        outside_handlers = sum(count for name, count in counts.items() if name not in random_program.HANDLERS)
        assert outside_handlers == instructions, threshold
