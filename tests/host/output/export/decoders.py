"""Strict decoders of the formats whose readers Debian does not have. Each follows the source that its text names."""
import io
import json
import re
import struct
from types import SimpleNamespace

from export.sample import summed


def drcov(path):
    """(module's path, address, size) of each block. After DynamoRIO's drcovlib.c, and Lighthouse's drcov.py."""
    file = io.BytesIO(path.read_bytes())

    def line(pattern):
        return re.fullmatch(pattern + "\n", file.readline().decode()).groups()

    line("DRCOV VERSION: 2")
    line("DRCOV FLAVOR: drcov-64")
    count, = line(r"Module Table: version 2, count (\d+)")
    line("Columns: id, base, end, entry, path")
    modules = []
    for index in range(int(count)):
        id, base, end, _, name = line("(.*)")[0].split(", ")
        assert int(id) == index
        modules.append((name, int(base, 16), int(end, 16)))
    count, = line(r"BB Table: (\d+) bbs")
    blocks = []
    for offset, size, module in struct.iter_unpack("<IHH", file.read()):
        name, base, end = modules[module]
        assert size and base + offset + size <= end
        blocks.append((name, base + offset, size))
    assert len(blocks) == int(count)
    return blocks


def hpcrun(path):
    """The header, and each metric's values by path of (module's path, address). After HPCToolkit's hpcrun-fmt.c."""
    file = io.BytesIO(path.read_bytes())

    def take(layout):
        return struct.unpack(">" + layout, file.read(struct.calcsize(">" + layout)))

    def string():
        return take(f"{take('I')[0]}s")[0].decode()

    def pairs():
        return {string(): string() for _ in range(*take("I"))}

    def metric():
        name, _ = string(), string()
        kind, _, value_format, unused, _, is_shown, _, more_unused, period = take("4BH2BQQ")
        assert (kind, value_format, unused, more_unused, is_shown, period) == (1, 1, 0, 0, 1, 1)  # raw integers
        string(), string(), take("HHdQ")
        return name

    def module():
        id, name, _ = take("H")[0], string(), take("Q")
        return id, name

    assert file.read(24) == b"HPCRUN-profile____02.00b"
    header = pairs()
    tag, flags, _, call_site_distance = take("8sQQI")
    assert (tag, flags) == (b"EPOCH___", 0)
    pairs()
    metrics = [metric() for _ in range(*take("I"))]
    modules = {0: None} | dict(module() for _ in range(*take("I")))
    assert list(modules) == list(range(len(modules)))
    paths, values = {}, []
    for index in range(*take("Q")):
        id, parent, module_id, address, *amounts = take(f"iiHQ{len(metrics)}Q")
        assert id not in paths and id % 2 == 0 and (parent > 0) == (index > 0) and (id < 0 or not any(amounts))
        paths[id] = (*paths[parent], (modules[module_id], address - call_site_distance * (id > 0))) if parent else ()
        values.append((paths[id], amounts))
    assert not file.read()
    return header, {name: summed((path, amounts[i]) for path, amounts in values) for i, name in enumerate(metrics)}


def pin_mix(path):
    """The sections of the report. After Pin's mix-mt.cpp, with the thread's line that SDE's readers look for."""
    text = path.read_text()
    assert not re.search(r" $", text, re.MULTILINE)

    def table(body):
        rows = [line.split() for line in body.splitlines() if line and not line.startswith("#")]
        counts = {name: int(count) for name, count, *_ in rows}
        assert len(counts) == len(rows) and rows[-1][0] == "*total"
        assert sum(count for name, count in counts.items() if name[0] != "*") == counts["*total"]
        return counts

    def find(pattern):
        return re.findall(pattern, text, re.MULTILINE | re.DOTALL)

    run, = find(r"^# EMIT_GLOBAL_DYNAMIC_STATS.*?^# \$global-dynamic-counts$(.*?)^# END_GLOBAL_DYNAMIC_STATS$")
    code, = find(r"^# EMIT_STATIC_STATS.*?^# \$static-counts$(.*?)^# END_STATIC_STATS$")
    threads = find(r"^# EMIT_DYNAMIC_STATS FOR TID \d+ OS-TID (\d+) EMIT #\d+\n#\n# \$dynamic-counts$(.*?)"
                   r"^# END_DYNAMIC_STATS$")
    functions = find(r"^# \$dynamic-counts-for-function: ([^\n]*)  IMG: [^\n]*(.*?^\*total[^\n]*)")
    blocks = find(r"^BLOCK: +\d+ +PC: (\w{16}) +ICOUNT: +(\d+) +EXECUTIONS: +(\d+) +#BYTES: +(\d+) .*?FN: (.*?)  IMG: ")
    return SimpleNamespace(
        run=table(run), code=table(code), threads={int(tid): table(body) for tid, body in threads},
        functions=[(name, table(body)) for name, body in functions],
        blocks=[(name, int(address, 16), *map(int, figures)) for address, *figures, name in blocks])


def perun(path):
    """The header and the resources. After Perun's profile/factory.py, and the parsers of its Pin tracer."""
    profile = json.loads(path.read_text())
    assert set(profile) == {"origin", "header", "collector_info", "postprocessors", "global"}
    assert set(profile["header"]) == {"type", "cmd", "workload", "units"}
    resources = profile["global"]["resources"]
    for resource in resources:
        assert {"uid", "amount", "caller", "tid", "workload", "source-file", "source-lines"} <= set(resource)
        assert resource["type"] == profile["header"]["type"]
    return profile["header"] | {"origin": profile["origin"]}, resources
