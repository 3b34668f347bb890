"""The compiler tells the kinds of address apart."""
import itertools
import json

import pytest

from harness import BUILD, run

KINDS = ["TargetAddress", "ElfAddress", "CacheAddress"]
USES = {
    "argument": "void take({to}); void give({of} address) {{ take(address); }}",
    "result": "{to} convert({of} address) {{ return address; }}",
    "pointer": "void take({to} *); void give({of} *address) {{ take(address); }}",
}


@pytest.mark.parametrize("use", USES)
def test_only_the_same_kind_compiles(use):
    [entry] = [each for each in json.loads((BUILD / "compile_commands.json").read_text())
               if each["file"].endswith("base/arena.c")]
    compiler, *words = entry["command"].split()
    flags = [word for word in words if word.startswith(("-I", "-W")) and word != "-Werror"]
    for of, to in itertools.product(KINDS, KINDS):
        source = '#include "base/address.h"\n' + USES[use].format(of=of, to=to)
        result = run(compiler, *flags, "-fsyntax-only", "-xc", "-", input=source, status=None)
        assert (result.returncode == 0) == (of == to), (of, to, result.stderr)
