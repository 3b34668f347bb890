"""Strict decoders of the formats whose readers Debian does not have. Each follows the source that its text names."""
import io
import json
import re
import struct
from collections import Counter
from types import SimpleNamespace

from export.sample import summed

UNKNOWN_PLACE = int.from_bytes(b"*Unnorm ", "big")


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

    def section():
        assert file.tell() == bounds.pop(0) == (bounds.pop(0) if file.tell() else 0)

    *bounds, tag = struct.unpack(">13Q8s", file.getvalue()[-112:])
    section()
    assert (file.read(24), tag) == (b"HPCRUN-profile____04.00b", b"HPCRUNsm")
    header = pairs()
    section()
    modules = {0: None} | dict(module() for _ in range(*take("I")))
    assert list(modules) == list(range(len(modules)))
    section()
    count, *root, fence, parent, module_id, kind, unwound = take("Q" + 2 * "iiH8sB")
    assert root == [parent, 0, 0, b"^Primary", 1]
    assert kind in (b"| Main  ", b"| Thread") and (module_id, unwound) == (0, 1)
    paths = {fence: ()}
    for _ in range(count - 2):
        id, parent, module_id, address, unwound = take("iiHQB")
        assert id > 0 and id not in paths and id % 2 == 0 and unwound and (module_id or address == UNKNOWN_PLACE)
        paths[id] = (*paths[parent], (modules[module_id], address))
    section()
    metrics = [metric() for _ in range(*take("I"))]
    section()
    kinds = {take("H")[0]: string() for _ in range(*take("H"))}
    section()
    header |= {kinds[kind & 0x3fff]: number for kind, _, number in [take("HQQ") for _ in range(*take("H"))]}
    value_count, node_count = take("QI")
    values = [take("QH") for _ in range(value_count)]
    starts = [take("IQ") for _ in range(node_count + 1)]
    assert starts[-1] == (0x656E6421, value_count)
    section()
    assert len(file.read()) == 112
    amounts = [(paths[id], *value) for (id, start), (_, end) in zip(starts, starts[1:]) for value in values[start:end]]
    return header, {name: summed((path, amount) for path, amount, column in amounts if column == i)
                    for i, name in enumerate(metrics)}


def lcov(path):
    """Each function's count, and the number of branches. After the checks of consistency in lcov 2's lcovutil.pm."""
    functions, branch_count = {}, 0
    for record in path.read_text().split("end_of_record\n"):
        def find(pattern):
            return re.findall(f"^{pattern}$", record, re.MULTILINE)

        lines = {int(line): count != "0" for line, count in find(r"DA:(\d+),(\d+)")}
        counts = {name: int(count) for count, name in find(r"FNDA:(\d+),(.*)")}
        starts, branches = Counter(), Counter()
        for line, name in find(r"FN:(\d+),(.*)"):
            starts[int(line)] += counts[name]
        for start, end in zip(sorted(starts), [*sorted(starts)[1:], 2**32]):
            assert start in lines and bool(starts[start]) == any(lines[line] for line in lines if start <= line < end)
        for line, count in find(r"BRDA:(\d+),\d+,\d,(.*)"):
            branches[int(line)] += int(count.replace("-", "0"))
            branch_count += 1
        assert all(lines[line] == bool(count) for line, count in branches.items())
        functions |= counts
    return functions, branch_count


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


def check_perun_tree(resources):
    """Each caller is a resource, which is no smaller than what it holds, and has one place in the source."""
    def chain(resource):
        return "#".join(filter(None, (resource["uid"], resource["caller"])))

    places, amounts, held = {}, Counter(), Counter()
    for resource in resources:
        place = resource["source-file"], resource["source-lines"]
        assert places.setdefault(chain(resource), place) == place and resource["timestamp"] >= 0
        amounts[chain(resource)] += resource["amount"]
        held[resource["caller"]] += resource["amount"]
        if resource["uid"].startswith("BBL#"):
            assert resource["source-lines"]
            assert re.match(f"BBL#{resource['caller'].split('#')[0]}#[0-9]+", resource["uid"])
    assert all(caller in amounts and amount <= amounts[caller] + 1e-6 for caller, amount in held.items() if caller)


def perun(path):
    """The header and the resources. After Perun's profile/factory.py, and its treemap and basicblocks views."""
    profile = json.loads(path.read_text())
    assert set(profile) == {"origin", "header", "collector_info", "postprocessors", "global"}
    assert set(profile["header"]) == {"type", "cmd", "workload", "units"}
    resources = profile["global"]["resources"]
    for resource in resources:
        assert {"uid", "amount", "caller", "tid", "workload", "source-file", "source-lines"} <= set(resource)
        assert resource["type"] == profile["header"]["type"]
    if profile["header"]["type"] == "mixed":
        check_perun_tree(resources)
    return profile["header"] | {"origin": profile["origin"]}, resources
