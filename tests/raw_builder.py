"""Writes raw files as src/common/raw/format.h lays them out, so that the importer can be tested without the engine."""
import functools
import os
import struct
from dataclasses import dataclass

from harness import BUILD, ROOT, run

IMPORT_RAW = BUILD / "tests" / "import_raw"
PAGE = 4096
OUTSIDE = 0xFFFF
NO_PID = 0x7FFF0000  # above any real one
PROCESS, THREAD, MAPPING, UNIT, CUT, TALLY, SEGMENT, TENANCY, COUNTS, WARNING, ROOM = range(1, 12)
START, SIGNAL = 1, 2  # in the place of a site
SPOT_CELL, CALL_SPOT, ENTRY_SPOT = 1, 0, 3
ENTRY, BODY, TAKEN, NEXT = (1 << arc for arc in range(4))
FIRST, FORK, EXEC = range(3)
RUNNING, EXIT, CRASH, EXECING, NATIVE = range(5)
SYSCALL, SYSCALL_32, REP_ITERATIONS = range(3)
NOP, RET = b"\x90", b"\xc3"


def leb128(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + leb128(number >> 7)


@functools.cache
def header_offset(field):
    """Where a field of RawHeader is, as the compiler says."""
    source = f'#include "raw/format.h"\nlong offset = __builtin_offsetof(RawHeader, {field});'
    words = run("gcc", "-I", ROOT / "src/common", "-S", "-o", "-", "-x", "c", "-", input=source).stdout.split()
    return int(words[words.index(".quad") + 1])


@dataclass
class Block:
    """By default, a block that is entered from outside and leaves again, with its body counted."""

    offset: int
    code: bytes
    taken: int = OUTSIDE
    next: int = OUTSIDE
    arcs: int = ENTRY | BODY | TAKEN
    counted: int = BODY


class Raw:
    def __init__(self, options=("flat",), losses=0):
        """`options` names the flags of the RecordingPlan that are set."""
        self.data = bytearray(5 * PAGE)
        self.options, self.losses = options, losses
        self.last_log = self.last_id = 0

    def new_id(self):
        self.last_id += 1
        return self.last_id

    def extent(self, size):
        offset = len(self.data)
        self.data += bytes(-(-size // PAGE) * PAGE)
        return offset

    def write(self, path):
        """Write in place. The file is longer than what is used, as a real one is."""
        struct.pack_into("<16sQ", self.data, 0, b"CENSUSRAW0000002", 1 << 32)
        for flag in self.options:
            self.data[header_offset(f"plan.{flag}")] = 1
        struct.pack_into("<QQII", self.data, header_offset("used"), len(self.data), self.last_log, self.last_id,
                         self.losses)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
        os.write(descriptor, self.data)
        os.ftruncate(descriptor, 1 << 32)
        os.close(descriptor)
        return path

    def save(self, census, polls=0):
        """Import into the census.data of a Census."""
        run(IMPORT_RAW, self.write(census.folder / "raw"), "census.data", input="\n" * polls, cwd=census.folder,
            env=census.env)


class Log:
    """An address space with its process. A parent is the Log that it was forked from, or the image before exec."""

    def __init__(self, raw, name="program", program="/nowhere", parent=None, origin=None, pid=NO_PID, end=EXIT,
                 status=0):
        self.raw = raw
        origin = origin or (FORK if parent else FIRST)
        self.counters = parent.counters if origin == FORK else 0
        self.first = self._new_chunk(PAGE)
        struct.pack_into("<QQQ", raw.data, self.first + 24, raw.last_log, parent.first if origin == FORK else 0,
                         self.counters)
        raw.last_log = self.first
        self.id = raw.new_id()
        head = struct.pack("<9I", self.id, parent.id if parent else 0, pid, 0, origin, end, status, 0, 2)
        self.process = self.add(PROCESS, head + os.fsencode(f"{name}\0{program}\0{name}\0-v\0"))

    def _new_chunk(self, size):
        self.chunk = self.raw.extent(size)
        self.position, self.end = self.chunk + 48, len(self.raw.data)
        struct.pack_into("<8sQ", self.raw.data, self.chunk, b"RAWCHUNK", self.end - self.chunk)
        return self.chunk

    def add(self, kind, body):
        size = (len(body) + 15) // 8 * 8
        if self.position + size > self.end:
            link = self.chunk + 16
            struct.pack_into("<Q", self.raw.data, link, self._new_chunk(48 + size))
        struct.pack_into(f"<II{len(body)}s", self.raw.data, self.position, size, kind, body)
        self.position += size
        return self.position - size

    def set_end(self, end):
        struct.pack_into("<I", self.raw.data, self.process + 24, end)

    def _take_counters(self, count):
        self.counters += count
        return self.counters - count

    def anonymous(self):
        self.add(MAPPING, struct.pack("<II7Q", mapping := self.raw.new_id(), 1, 0, 1 << 47, 0, 0, 0, 0, 0))
        return mapping

    def file(self, path, start):
        """Map the whole file."""
        status = os.stat(path)
        head = struct.pack("<II7Q", mapping := self.raw.new_id(), 0, start, start + status.st_size, 0, status.st_dev,
                           status.st_ino, status.st_size, status.st_mtime_ns)
        self.add(MAPPING, head + os.fsencode(path) + b"\0")
        return mapping

    def unit(self, mapping, base, *blocks):
        """Return the unit's first counter."""
        first = self._take_counters(sum(block.counted.bit_count() for block in blocks))
        heads = (struct.pack("<IHHHBB", b.offset, len(b.code), b.taken, b.next, b.arcs, b.counted) for b in blocks)
        code = (block.code for block in blocks)
        self.add(UNIT, b"".join([struct.pack("<QIII", base, mapping, first, len(blocks)), *heads, *code]))
        return first

    def cut(self, unit, block, offset, past_body):
        self.add(CUT, struct.pack("<IIHHI", counter := self._take_counters(1), unit, block, offset, past_body))
        return counter

    def tally(self, kind, subject, mapping=0):
        self.add(TALLY, struct.pack("<IHxxQI", counter := self._take_counters(1), kind, subject, mapping))
        return counter

    def warn(self, text, incomplete=False):
        self.add(WARNING, struct.pack("<II", self.id, incomplete) + text.encode() + b"\0")

    def thread(self, values, name="main", tid=NO_PID, in_bank=True, region=0):
        """A thread with these values by counter, still in its bank or moved out of it. Return the bank's offset."""
        thread, tenancy, bank = self.raw.new_id(), self.raw.new_id(), self.raw.new_id()
        self.last_thread = thread
        self.add(THREAD, struct.pack("<4I16s", thread, self.id, tid, 0, name.encode()))
        self.add(TENANCY, struct.pack("<4I", tenancy, bank, thread, region))
        if not in_bank:
            counts, after = b"", 0
            for counter, value in sorted(values.items()):
                if value:
                    counts, after = counts + leb128(counter - after) + leb128(value), counter + 1
            self.add(COUNTS, struct.pack("<II", tenancy, len(counts)) + counts)
            return None
        offset = self.raw.extent(8 * self.counters + 1)
        self.add(SEGMENT, struct.pack("<4IQ", bank, 0, (len(self.raw.data) - offset) // 8, 0, offset))
        for counter, value in values.items():
            struct.pack_into("<Q", self.raw.data, offset + 8 * counter, value)
        return offset

    def tree(self, mapping, spots, nodes, running):
        """The last thread's tree. Spots are by id: a kind and an address. Each node from 1 on is its parent, site,
        callee, calls and instructions."""
        def cell_of(node):
            return node and node + len(spots)

        cells = [struct.pack("<16x4I", 1 + len(spots) + len(nodes), 0, 32 * cell_of(running), 0)]
        cells += [struct.pack("<Q6I", address, mapping, 0, kind, 0, spot, SPOT_CELL)
                  for spot, (kind, address) in spots.items()]
        cells += [struct.pack("<2Q4I", instructions, calls, cell_of(parent), 0, site, callee)
                  for parent, site, callee, calls, instructions in nodes]
        offset = self.raw.extent(32 * len(cells))
        self.raw.data[offset:offset + 32 * len(cells)] = b"".join(cells)
        self.add(ROOM, struct.pack("<6IQ", self.last_thread, self.last_thread, 0, 0, len(cells), 0, offset))

    def run_code(self, code, times, address=0x1000, mapping=None, **thread):
        """A thread that runs one block."""
        return self.thread({self.unit(mapping or self.anonymous(), address, Block(0, code)): times}, **thread)


# Its instructions are at consecutive file offsets from where LEAF_CODE is found.
SAMPLE_SOURCE = """\
        .text
        .globl leaf, spare, main
        .type leaf, @function
        .type spare, @function
        .type main, @function
leaf:   movl $0x5eed5eed, %eax
        rep stosb
        .size leaf, . - leaf
main:   nop
        ret
        .size main, . - main
spare:  ret
        .size spare, . - spare
        .section .note.GNU-stack, "", @progbits
"""
LEAF_CODE = b"\xb8\xed\x5e\xed\x5e\xf3\xaa"


def sample_run(program):
    """A run of SAMPLE_SOURCE, in which leaf falls into main: 10 and 5 times in two threads, and once in a child.

    The child then becomes `helper`, which runs 7 generated instructions.
    """
    raw, start = Raw(), 0x555500000000
    address = start + program.read_bytes().index(LEAF_CODE)
    parent = Log(raw, program.name, program, pid=NO_PID + 1, status=3)
    mapping = parent.file(program, start)
    unit = parent.unit(mapping, address, Block(0, LEAF_CODE + NOP + RET))
    rep, read = parent.tally(REP_ITERATIONS, address + 5, mapping), parent.tally(SYSCALL, 0)
    parent.thread({unit: 10, rep: 1000, read: 4}, "boss", NO_PID + 1)
    parent.thread({unit: 5, rep: 24, parent.tally(SYSCALL, 0): 2}, "worker", NO_PID + 2, in_bank=False)
    child = Log(raw, program.name, program, parent, pid=NO_PID + 3, end=EXECING)
    child.thread({unit: 1, child.tally(SYSCALL, 59): 1, child.tally(SYSCALL_32, 20): 1}, "child", NO_PID + 3)
    helper = Log(raw, "/bin/helper", parent=child, origin=EXEC, pid=NO_PID + 3)
    helper.run_code(NOP * 6 + RET, 1, name="helper", tid=NO_PID + 3)
    return raw
