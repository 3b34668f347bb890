"""What the tests of regions share: the modes, and programs in assembly whose totals follow from their text."""
import pytest

from engine.counted import THRESHOLDS

MODES = {"paths": ([], {}), "flat": (["--flat"], {}),
         "paths-hot": ([], THRESHOLDS["1"]), "flat-hot": (["--flat"], THRESHOLDS["1"])}
every_mode = pytest.mark.parametrize("mode", MODES)

MACROS = r"""
.macro function name
  .text; .globl \name; .type \name, @function; \name:
.endm
.macro start; .byte 0x0f, 0x1f, 0xf3; .endm
.macro stop; .byte 0x0f, 0x1f, 0xf4; .endm
.macro emit; .byte 0x0f, 0x1f, 0xf5; .endm
.macro wipe; .byte 0x0f, 0x1f, 0xf6; .endm
.macro ssc tag; mov $\tag, %ebx; .byte 0x64, 0x67, 0x90; .endm
.macro spin laps  /* 1 + 2 * laps instructions */
  mov $\laps, %edx
9: dec %edx; jnz 9b
.endm
.macro quit  /* 3 instructions */
  mov $60, %eax; xor %edi, %edi; syscall
.endm
"""


def build_bare(build, text):
    """A program with no C library, which begins with the text."""
    return build(f"{MACROS}\nfunction _start\n{text}\n", "-nostdlib", "-static", language="S")


def record(census, mode, program, *options, **keywords):
    flags, env = MODES[mode]
    census.record(program, flags=[*flags, *options], env=env, **keywords)


def regions(census, *filters):
    """The name and instructions of each region, in the order of their numbers."""
    report = census.json("report", "--by", "region", *filters)
    rows = sorted(report["rows"], key=lambda row: row["region"])
    if not filters:
        assert sum(row["instructions"] for row in rows) == report["totals"]["instructions"]
    return [(row["name"], row["instructions"]) for row in rows]


def sizes(census, *filters):
    return [instructions for _, instructions in regions(census, *filters)]


def warnings(census):
    return "\n".join(census.json("report")["warnings"])
