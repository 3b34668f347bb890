"""Misses and faults are what arithmetic, a plain simulator and cachegrind say."""
import random
import re
import shutil

import pytest

from harness import run
from measure.cycles.modelled import PLAIN, assembled, measured, metrics_of, repeated, walk

# The function's own line of code misses once in each level, and its return finds the stack's line or misses it.
NEAR = 3


def near(expected):
    return pytest.approx(expected, abs=NEAR)


@pytest.mark.parametrize("lines, l1d, l2, ll",
                         [(256, 1, 1, 1), (1024, 10, 1, 1), (16384, 10, 10, 1), (1 << 18, 10, 10, 10)])
def test_a_walk_misses_each_level_that_it_outgrows(census, build, lines, l1d, l2, ll):
    geometry = ["--cache", "L2=512K,8,64", "--cache", "LL=8M,16,64"]
    found = measured(census, assembled(build, repeated(10, walk(lines, 64))), *PLAIN, *geometry)
    assert [found[f"{level}_misses"] for level in ("l1d", "l2", "ll")] == near([l1d * lines, l2 * lines, ll * lines])
    assert found["page_faults"] == lines // 64
    assert found["tlb_misses"] == near(lines // 64 * (10 if lines // 64 > 2048 else 1))


@pytest.mark.parametrize("stride", [4096, 4 << 20], ids=["one set", "one slot"])
@pytest.mark.parametrize("lines, misses", [(8, 8), (9, 9 * 10000)])
def test_one_line_more_than_the_ways_always_misses(census, build, stride, lines, misses):
    assert measured(census, assembled(build, repeated(10000, walk(lines, stride))))["l1d_misses"] == near(misses)


def test_an_access_across_two_lines_needs_both(census, build):
    program = assembled(build, repeated(20, walk(1024, 128, "movups xmm0, [rsi + 56]")))
    assert measured(census, program, *PLAIN)["l1d_misses"] == near(20 * 2048)


@pytest.mark.parametrize("stride", [64, 8, 192])
def test_a_stream_is_prefetched_from_its_third_line(census, build, stride):
    count = (6 << 20) // stride
    found = measured(census, assembled(build, walk(count, stride)))
    assert (found["l1d_misses"], found["ll_misses"]) == near((min(count, 6 << 14), 2))


@pytest.mark.parametrize("pages", [128, 256, 1024])
def test_streams_that_are_a_power_of_two_apart_do_not_collide(census, build, pages):
    body = walk(8192, 64, f"mov rax, [rsi]; mov [rsi + {pages * 4096}], rax")
    assert measured(census, assembled(build, body))["ll_misses"] == near(4)


def test_a_copy_touches_each_line(census, build):
    body = "lea rsi, [data]; lea rdi, [data + 0x200000]; mov ecx, 0x20000; rep movsq\n"
    body += "lea rdi, [data + 0x4fffff]; mov ecx, 0x100000; std; rep stosb; cld"
    found = measured(census, assembled(build, body), *PLAIN)
    assert (found["l1d_misses"], found["page_faults"]) == near((3 << 14, 3 << 8))


@pytest.mark.parametrize("kibibytes, passes", [(16, 1), (48, 100)])
def test_code_that_outgrows_its_cache(census, build, kibibytes, passes):
    program = assembled(build, repeated(100, f".rept {kibibytes * 256}\nadd rax, 1\n.endr"))
    assert measured(census, program, env={"CENSUS_HOT_THRESHOLD": "50"})["l1i_misses"] == pytest.approx(
        passes * kibibytes * 16, abs=passes + 1)


def test_a_page_faults_again_once_it_is_given_back(census, build):
    forget = "mov eax, 28; lea rdi, [data]; mov esi, 100 * 4096; mov edx, 4; syscall"
    found = measured(census, assembled(build, repeated(7, walk(200, 4096, "mov [rsi], al") + forget)))
    assert found["page_faults"] == 200 + 6 * 100


def test_realloc_moves_pages_without_faults(census, build):
    census.record(build("""
        #include <stdlib.h>
        __attribute__((noipa)) void work(volatile char *block, long size) { while (size) block[size -= 4096] = 1; }
        int main(void) {
          char *block = 0;
          for (long size = 1 << 20; size <= 16 << 20; size *= 2) work(block = realloc(block, size), size);
        }""", "-O1"), flags=["--cycles"])
    assert metrics_of(census)["page_faults"] == near(4096)


class Level:
    def __init__(self, size, ways, line):
        self.sets, self.ways, self.line, self.misses = [[] for _ in range(size // ways // line)], ways, line, 0

    def hits(self, address):
        line = address // self.line
        kept = self.sets[line % len(self.sets)]
        is_hit = line in kept
        kept[:] = [line, *(other for other in kept if other != line)][:self.ways]
        self.misses += not is_hit
        return is_hit


POINTERS = ["rax", "rcx", "rbx", "rsi", "r10", "r11"]
ACCESSES = [(1, "movzx edx, byte ptr {}"), (2, "add dx, {}"), (4, "adc {}, edx"), (8, "mov rdi, {}"), (8, "cmp r8, {}"),
            (8, "mov {}, r9"), (16, "movups xmm0, {}"), (1, "setc {}"), (8, "cmovz r8, {}")]
FILLERS = ["add r9, rdx", "adc r8, r9", "rol r9, 7", "cmp r8, r9", "xor edx, edx", "mov edi, 5", "jc 1f; inc r9; 1:",
           "jmp 1f; 1:", "jp 1f; lea r8, [r8 + r10]; 1:", "add r9, rcx"]


def random_loop(rng, laps):
    """A loop's text, and its accesses as offsets in `data` and sizes."""
    starts = {name: rng.choice([0, 4 << 20, 8 << 20]) + rng.randrange(1024, 4096) for name in POINTERS}
    steps = {name: rng.choice([0, 0, 1, 8, 24, 64]) for name in POINTERS}
    lines, each_lap = [], []
    for _ in range(60):
        size, text = rng.choice(ACCESSES)
        base, offset = rng.choice([*POINTERS, *POINTERS, None]), rng.choice([0, 0, rng.randrange(1000)])
        index = rng.choice(["", " + rbp * 4"]) if base else ""
        lines += [text.format(f"[{base or 'data'} + {offset}{index}]"), *rng.sample(FILLERS, rng.randrange(3))]
        each_lap.append((starts.get(base, 0) + offset + 12 * bool(index), steps.get(base, 0), size))
    lines += [f"lea {name}, [{name} + {step}]" for name, step in steps.items()]
    text = "".join(f"lea {name}, [data + {start}]\n" for name, start in starts.items()) + "mov ebp, 3\n"
    text += repeated(laps, "\n".join(lines))
    text += "".join(f"mov [state + {8 * i}], {name}\n" for i, name in enumerate([*POINTERS, "rdx", "rdi", "r8", "r9"]))
    accesses = [(start + lap * step, size) for lap in range(laps) for start, step, size in each_lap]
    return text, [*accesses, *((8 * i - 3 * 4096, 8) for i in range(10)), (-8, 8)]


@pytest.mark.parametrize("seed", range(12))
def test_the_inserted_code_agrees_with_a_plain_simulator(census, build, seed):
    rng = random.Random(seed)
    text, accesses = random_loop(rng, 150)
    line = rng.choice([32, 64, 64, 128])
    ways = rng.choice([1, 2, 3, 8])
    shape = (ways * line * rng.choice([2, 4, 16]), ways, line) if seed else (32768, 8, 64)
    program = assembled(build, text, 16 << 20)
    data = int(re.search(r"(\w+) b data", run("nm", program).stdout)[1], 16)
    cache = Level(*shape)
    cache.hits(data - 8)  # the return address
    for offset, size in accesses:
        for number in range((data + offset) // shape[2], (data + offset + size - 1) // shape[2] + 1):
            cache.hits(number * shape[2])
    native = census.native(program).stdout
    for threshold, hidden in ("1", ""), ("20", ""), ("100000", ""), ("2", "glibc.cpu.hwcaps=-BMI2"):
        flags = ["--cache", "L1D=%d,%d,%d" % shape]
        env = {"CENSUS_HOT_THRESHOLD": threshold, "GLIBC_TUNABLES": hidden}
        assert census.record(program, flags=flags, env=env).stdout == native
        assert metrics_of(census)["l1d_misses"] == cache.misses - 1, threshold


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_the_misses_are_those_of_cachegrind(census, build):
    program = build("""
        #include <stdlib.h>
        static int numbers[100000], spare[100000], counts[1 << 20];
        // Not qsort: Valgrind shows the C library another processor, so that may copy with other instructions.
        static void sort(int *all, int count) {
          if (count < 2) return;
          int half = count / 2, left = 0, right = half;
          sort(all, half), sort(all + half, count - half);
          for (int i = 0; i < count; i++)
            spare[i] = right == count || (left < half && all[left] < all[right]) ? all[left++] : all[right++];
          for (int i = 0; i < count; i++) ((volatile int *)all)[i] = spare[i];
        }
        int main(void) {
          for (int i = 0; i < 100000; i++) counts[(numbers[i] = rand()) % (1 << 20)]++;
          sort(numbers, 100000);
        }""", "-O1")
    shapes = {"I1": "32768,8,64", "D1": "32768,8,64", "LL": "1048576,16,64"}
    census.native("valgrind", "--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=out",
                  *(f"--{name}={shape}" for name, shape in shapes.items()), program)
    text = (census.folder / "out").read_text()
    theirs = dict(zip(*(re.search(f"^{key}: (.*)", text, re.M)[1].split() for key in ("events", "summary"))))
    census.record(program, flags=[*PLAIN, "--cache", "L2=off", "--cache", f"LL={shapes['LL']}"])
    ours = census.json("report")["totals"]
    assert ours["l1d_misses"] == pytest.approx(int(theirs["D1mr"]) + int(theirs["D1mw"]), rel=0.01)
    assert ours["ll_misses"] == pytest.approx(sum(int(theirs[key]) for key in ("ILmr", "DLmr", "DLmw")), rel=0.01)
