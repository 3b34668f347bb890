"""Builds the tests' plug-ins."""
from pathlib import Path

from harness import compile_program

HERE = Path(__file__).parent


def build_plugin(folder, source, *flags, name="plugin"):
    """`source` is a file of this folder, or the text that follows the includes."""
    path = HERE / source if source.endswith(".c") else folder / f"{name}.c"
    if not source.endswith(".c"):
        includes = "".join(f"#include <{header}.h>\n" for header in ("census/tool", "stdio", "stdlib", "string"))
        path.write_text(includes + source)
    return compile_program(path, folder / f"{name}.so", "-O2", "-shared", "-fPIC", *flags)
