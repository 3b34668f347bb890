"""Random programs, cut into random units with random counters, give the blocks and counts that a plain walk does."""
import random
from collections import Counter

import pytest
from raw_builder import BODY, ENTRY, NEXT, NOP, OUTSIDE, RET, TAKEN, Block, Log, Raw

BASE = 0x7F0000001000
PLAIN, BRANCH, JUMP, RETURN = range(4)


class Program:
    """Instructions by index. The last one returns."""

    def __init__(self, rng, length=60):
        self.kinds = rng.choices([PLAIN, BRANCH, JUMP, RETURN], [14, 4, 1, 1], k=length - 1) + [RETURN]
        self.targets = [rng.randrange(length) for _ in self.kinds]
        sizes = [[rng.choice([1, 5]), 6, 5, 1][kind] for kind in self.kinds]
        self.offsets = [sum(sizes[:index]) for index in range(length + 1)]
        self.code = b""
        for index, kind in enumerate(self.kinds):
            distance = (self.offsets[self.targets[index]] - self.offsets[index + 1]).to_bytes(4, "little", signed=True)
            plain = NOP if sizes[index] == 1 else b"\xb8" + distance
            self.code += [plain, b"\x0f\x84" + distance, b"\xe9" + distance, RET][kind]

    def walk(self, rng):
        """Bursts of (index, whether it branched). Each ends as if by a signal."""
        bursts = []
        for _ in range(6):
            index, burst = rng.randrange(len(self.kinds)), []
            for _ in range(rng.randrange(1, 80)):
                kind = self.kinds[index]
                taken = kind > BRANCH or (kind == BRANCH and rng.random() < 0.5)
                burst.append((index, taken))
                if kind == RETURN:
                    break
                index = self.targets[index] if taken else index + 1
            bursts.append(burst)
        return bursts

    def expected_blocks(self, threads):
        """(address, bytes, executions, taken) for each block."""
        counts = [Counter(index for burst in bursts for index, _ in burst) for bursts in threads]
        taken = Counter(index for bursts in threads for burst in bursts for index, branched in burst if branched)
        ran = sorted(set().union(*counts))
        targets = {self.targets[index] for index in ran if self.kinds[index] in (BRANCH, JUMP)}
        blocks = []
        for index in ran:
            if index in targets or self.kinds[index - 1] != PLAIN or any(c[index] != c[index - 1] for c in counts):
                blocks.append([BASE + self.offsets[index], 0, sum(c[index] for c in counts), None])
            blocks[-1][1] += self.offsets[index + 1] - self.offsets[index]
            blocks[-1][3] = taken[index] if self.kinds[index] == BRANCH else None
        return [tuple(block) for block in blocks]


class Unit:
    """A trace from one instruction on, cut at random, with counters on the arcs outside a random spanning tree."""

    def __init__(self, rng, program, log, mapping, start):
        self.spans, blocks = [], []
        while start < len(program.kinds) and (not self.spans or rng.random() < 0.8):
            end = start + 1
            while program.kinds[end - 1] == PLAIN and rng.random() < 0.8:
                end += 1
            self.spans.append(range(start, end))
            start = end
        starts = {span[0]: number for number, span in enumerate(self.spans)}
        for number, span in enumerate(self.spans):
            kind = program.kinds[span[-1]]
            arcs = BODY | (ENTRY if number == 0 else 0) | (TAKEN if kind else 0) | (NEXT if kind <= BRANCH else 0)
            taken = starts.get(program.targets[span[-1]], OUTSIDE) if kind != RETURN else OUTSIDE
            offset, end = program.offsets[span[0]], program.offsets[span.stop]
            blocks.append(Block(offset, program.code[offset:end], taken, starts.get(span.stop, OUTSIDE), arcs, 0))
        self.blocks = blocks
        self._place_counters(rng)
        self.first = log.unit(mapping, BASE, *blocks)
        counted = [(number, arc) for number, block in enumerate(blocks) for arc in (ENTRY, BODY, TAKEN, NEXT)
                   if block.counted & arc]
        self.counters = {key: self.first + index for index, key in enumerate(counted)}

    def _place_counters(self, rng):
        arcs = []
        for number, block in enumerate(self.blocks):
            ends = {ENTRY: (OUTSIDE, number), BODY: (number, ~number), TAKEN: (~number, block.taken),
                    NEXT: (~number, block.next)}
            arcs += [(block, arc, *ends[arc]) for arc in ends if block.arcs & arc]
        rng.shuffle(arcs)
        trees = {}
        for block, arc, start, end in arcs:
            left, right = trees.setdefault(start, {start}), trees.setdefault(end, {end})
            if left is right:
                block.counted |= arc
            else:
                trees.update(dict.fromkeys(left | right, left | right))
        self.blocks[0].counted |= ENTRY if not any(block.counted for block in self.blocks) else 0


def count_burst(rng, program, log, mapping, units, burst, values, killed=False):
    """Add what the engine would count. Unless the thread is killed, stopping inside a block records a cut."""
    at = 0
    while at < len(burst):
        if burst[at][0] not in units or rng.random() < 0.1:
            units[burst[at][0]] = Unit(rng, program, log, mapping, burst[at][0])
        unit, number = units[burst[at][0]], 0
        values[unit.counters.get((0, ENTRY))] += 1
        while number != OUTSIDE:
            span, block = unit.spans[number], unit.blocks[number]
            if at + len(span) > len(burst):
                past_body = rng.random() < 0.5
                values[unit.counters.get((number, BODY))] += past_body
                offset = program.offsets[span[len(burst) - at]] - block.offset
                values[None if killed else log.cut(unit.first, number, offset, past_body)] += 1
                return
            at += len(span)
            arc = TAKEN if burst[at - 1][1] else NEXT
            values[unit.counters.get((number, BODY))] += 1
            values[unit.counters.get((number, arc))] += 1
            number = block.taken if arc == TAKEN else block.next


def translate(rng, program, threads, killed=False):
    raw = Raw()
    log = Log(raw)
    mapping, units = log.anonymous(), {}
    for bursts in threads:
        values = Counter()
        for burst in bursts:
            count_burst(rng, program, log, mapping, units, burst, values, killed and burst is bursts[-1])
        del values[None]
        log.thread(values, in_bank=rng.random() < 0.5)
    return raw


@pytest.mark.parametrize("seed", range(40))
def test_blocks_do_not_depend_on_the_units(census, seed):
    rng = random.Random(seed)
    program = Program(rng)
    threads = [program.walk(rng) for _ in range(3)]
    for polls in range(2):
        translate(rng, program, threads).save(census, polls)
        report = census.json("report", "--by", "block")
        assert report["warnings"] == []
        found = [(row["address"], row["bytes"], row["executions"], row.get("taken")) for row in report["rows"]]
        assert sorted(found) == program.expected_blocks(threads)
    by_thread = sorted(census.rows("thread"), key=lambda row: row["thread"])
    assert [row["instructions"] for row in by_thread] == [sum(map(len, bursts)) for bursts in threads]


@pytest.mark.parametrize("seed", range(20))
def test_a_killed_thread_is_off_by_at_most_one_run_of_a_unit(census, seed):
    rng = random.Random(seed)
    program = Program(rng)
    bursts = program.walk(rng)
    translate(rng, program, [bursts], killed=True).save(census)
    report = census.json("report", "--by", "block")
    assert report["warnings"] == []
    true = Counter(index for burst in bursts for index, _ in burst)
    for index, offset in enumerate(program.offsets[:-1]):
        found = sum(row["executions"] for row in report["rows"] if 0 <= BASE + offset - row["address"] < row["bytes"])
        assert abs(found - true[index]) <= 1


def blocks_of(census, *runs):
    """Run (address, code, times) in one thread, and return (address, bytes, executions) for each block."""
    raw = Raw()
    log = Log(raw)
    mapping = log.anonymous()
    log.thread({log.unit(mapping, address, Block(0, code)): times for address, code, times in runs})
    raw.save(census)
    return sorted((row["address"], row["bytes"], row["executions"]) for row in census.rows("block"))


def test_different_code_at_one_address_stays_apart(census):
    first, second = b"\xb8\x01\0\0\0" + RET, NOP + NOP + RET
    assert blocks_of(census, (16, first, 7), (16, second, 2)) == [(16, 3, 2), (16, 6, 7)]
    other = b"\xb8\x02\0\0\0" + RET
    assert blocks_of(census, (16, first, 7), (16, other, 2)) == [(16, 5, 2), (16, 5, 7), (21, 1, 9)]


def test_a_jump_past_a_lock_prefix_shares_what_follows(census):
    locked = b"\xf0\x0f\xb1\x0a" + NOP + RET
    assert blocks_of(census, (16, locked, 7), (17, locked[1:], 2)) == [(16, 4, 7), (17, 3, 2), (20, 2, 9)]


def test_counts_above_32_bits(census):
    assert blocks_of(census, (16, NOP + RET, 1 << 40)) == [(16, 2, 1 << 40)]
