"""Counts that do not come from census."""
import re
from pathlib import Path

from harness import compile_program, run


def single_step(program):
    """The output of a program, and how many instructions of its own executable ran."""
    stepcount = compile_program(Path(__file__).with_name("stepcount.c"), program.with_name("stepcount"), "-O1")
    result = run(stepcount, program, env={}, text=False)  # each variable would cost the loader hundreds of steps
    return result.stdout, int(re.search(rb"total \d+ main (\d+)\n$", result.stderr)[1])
