"""Helpers for the tests of the heap."""
from pathlib import Path

HERE = Path(__file__).parent
PRELUDE = """
#define _GNU_SOURCE
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#define FUNCTION __attribute__((noinline, noipa))
"""
FLAGS = ("-fno-builtin", "-w", "-pthread")


def record(census, build, source, *flags, options=(), arguments=(), language="c", **settings):
    """Build a file or a text, and record it with --heap."""
    program = build(source if isinstance(source, Path) else PRELUDE + source, *FLAGS, *flags, language=language)
    return census.record(program, *arguments, flags=["--heap", *options], **settings)


def sums(rows, function, *keys):
    """The columns' sums over the rows whose paths hold the function."""
    return tuple(sum(row[key] for row in rows if function in row["path"]) for key in keys)


def line_of(source, text):
    [number] = [number for number, line in enumerate(source.splitlines(), 1) if text in line]
    return number
