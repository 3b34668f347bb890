"""census mix and the views by block and instruction, on programs whose totals follow from their text."""
import re
from collections import Counter
from pathlib import Path

import pytest
from views.assembly import BARE, START
from harness import Census, compile_program, run
from raw_builder import REP_ITERATIONS, RET, Block, Log, Raw

KEYS = ["opcode", "category", "extension", "isa-set", "length", "form"]
CPU_FLAGS = set(Path("/proc/cpuinfo").read_text().split())
LAPS = 1000
KNOWN = START + f"""
function _start
  mov r15d, {LAPS}
1:call work
  dec r15d
  jnz 1b
  leave_program
.size _start, . - _start
function work
  push rbx
  lea rsi, [rip + data]
  mov eax, [rip + data]
  mov [rip + data], ax
  add qword ptr [rsi], 1
  lock inc dword ptr [rsi + 8]
  xchg [rsi + 16], rbx
  xchg rcx, rdx
  movups xmm0, [rsi + 64]
  nop dword ptr [rsi]
  prefetcht0 [rsi]
  addps xmm0, xmm0
  mulsd xmm0, [rsi + 64]
  lea rdi, [rsi + 1024]
  mov ecx, 7
  rep movsq
  test r15b, 3
  cmovz eax, ecx
  pop rbx
  ret
.size work, . - work
function spare
  vaddpd ymm0, ymm0, ymm0
  ret
.size spare, . - spare
"""
TOTAL = 23 * LAPS + 4


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    census = Census(tmp_path_factory.mktemp("known"))
    (census.folder / "known.S").write_text(KNOWN)
    census.record(compile_program(census.folder / "known.S", census.folder / "known", *BARE))
    (census.folder / "known").rename(census.folder / "moved")  # a profile stands alone
    return census


def mix(census, by, *options, column="count"):
    return {row["name"]: row[column] for row in census.json("mix", "--by", by, *options)["rows"] if row.get(column)}


def per_lap(counts, **extra):
    return dict(Counter({name: count * LAPS for name, count in counts.items()}) + Counter(extra))


def test_opcodes(known):
    once = "call dec jnz push add inc movups nop prefetcht0 addps mulsd test cmovz pop ret".split() + ["rep movsq"]
    assert mix(known, "opcode") == per_lap(dict.fromkeys(once, 1) | {"lea": 2, "mov": 3, "xchg": 2},
                                           mov=2, xor=1, syscall=1)
    assert mix(known, "opcode", column="rep_iterations") == {"rep movsq": 7 * LAPS}
    assert mix(known, "opcode", column="predicated_true") == {}


def test_categories_extensions_lengths_and_forms(known):
    assert mix(known, "category") == per_lap(
        {"dataxfer": 6, "binary": 3, "misc": 2, "sse": 2, "call": 1, "ret": 1, "cond_br": 1, "push": 1, "pop": 1,
         "widenop": 1, "prefetch": 1, "stringop": 1, "logical": 1, "cmov": 1},
        dataxfer=2, logical=1, syscall=1)
    assert mix(known, "extension") == per_lap({"base": 18, "sse": 3, "sse2": 1, "longmode": 1}, base=3, longmode=1)
    assert mix(known, "length", "--focus", "_start") == per_lap({"5": 1, "3": 1, "2": 1}, **{"6": 1, "5": 1, "2": 2})
    forms = mix(known, "form")
    for form in ["mov r32, m32", "mov m16, r16", "add m64, imm8", "lock inc m32", "xchg m64, r64", "xchg r64, r64",
                 "mulsd xmm, m64", "jnz rel8", "call rel32", "rep movsq", "ret"]:
        assert forms[form] == LAPS, form
    assert (forms["lea r64, m"], forms["mov r32, imm32"]) == (2 * LAPS, LAPS + 2)


def test_memory(known):
    assert mix(known, "memory") == per_lap({
        "mem-read-4": 2, "mem-read-8": 6, "mem-read-16": 1, "mem-write-2": 1, "mem-write-4": 1, "mem-write-8": 5,
        "stack-read": 2, "stack-write": 2, "iprel-read": 1, "iprel-write": 1, "mem-atomic": 2})
    report = known.json("mix", "--by", "memory")
    read, written = (2 * 4 + (5 + 7) * 8 + 16) * LAPS, (2 + 4 + (4 + 7) * 8) * LAPS
    assert (report["totals"]["bytes_read"], report["totals"]["bytes_written"]) == (read, written)
    assert sum(row["bytes"] for row in report["rows"] if row["name"].startswith("mem-read")) == read
    assert sum(row["bytes"] for row in report["rows"] if row["name"].startswith("mem-write")) == written


def test_flops(known):
    report = known.json("mix", "--by", "flops")
    assert mix(known, "flops") == per_lap({"single-4": 4, "double-1": 1})
    assert mix(known, "flops", column="static_count") == {"single-4": 4, "double-1": 1, "double-4": 4}
    assert sum(row["instructions"] for row in report["rows"]) == TOTAL
    assert report["totals"]["flops"] == 5 * LAPS
    assert report["totals"]["arithmetic_intensity"] == pytest.approx(5 / 214)
    assert sum(row.get("intensity", 0) for row in report["rows"]) == pytest.approx(5 / 214)
    for text in [known.run("mix", "--by", "flops").stdout, known.run("mix", "--by", "flops", "--markdown").stdout]:
        assert "flops 5,000; bytes_read 120,000; bytes_written 94,000; arithmetic_intensity 0.023" in text


def test_static_counts(known):
    rows = {row["name"]: (row["count"], row["static_count"], row["reached"]) for row in known.json("mix")["rows"]}
    assert (rows["vaddpd"], rows["ret"], rows["mov"]) == ((0, 1, 0), (LAPS, 2, 1), (3 * LAPS + 2, 5, 5))
    for by in KEYS + ["memory", "flops"]:
        assert mix(known, by, "--static", "moved", column="static_count") == mix(known, by, column="static_count")
    report = known.json("mix", "--static", "moved", "--per", "function", "--ignore", "work")
    assert report["totals"] == {"instructions": 29} and not any("count" in row for row in report["rows"])
    assert Counter(row["function"] for row in report["rows"] for _ in range(row["static_count"])) == {
        "_start": 7, "spare": 2}


def test_static_counts_equal_objdumps(census, build):
    program = build(Path(__file__).parents[2] / "target/engine/samples/interpreter.c", "-O2")
    listing = run("objdump", "--disassemble=main", "--no-show-raw-insn", program).stdout
    counts = mix(census, "length", "--static", program, "--focus", "main", column="static_count")
    assert sum(counts.values()) == len(re.findall(r"^ +[0-9a-f]+:\t", listing, re.M)) > 0


@pytest.mark.parametrize("options, message", [
    (["--static", "nowhere"], "nowhere"),
    (["--static", "known.S"], "ELF"),
    (["--static", "moved", "--per", "thread"], "--per thread needs a run"),
    (["--static", "moved", "-i", "census.data"], "--input needs a run"),
    (["--by", "flop"], "did you mean 'flops'?"),
])
def test_bad_input(known, options, message):
    assert message in known.run("mix", *options, status=2).stderr


def test_no_silent_zero(known):
    assert "did you mean 'work'?" in known.run("mix", "--focus", "wrok").stderr
    assert "only code that never ran" in known.run("mix", "--focus", "spare").stderr
    assert "no instructions are left" in known.run("mix", "--focus", "work", "--ignore", "work").stderr


def test_instructions(known):
    rows = known.rows("instruction")
    assert sum(row["instructions"] for row in rows) == TOTAL and len(rows) == 27
    by_opcode = {row["text"].split()[0]: row for row in rows}
    assert (by_opcode["jnz"]["taken"], by_opcode["jnz"]["not_taken"], by_opcode["jnz"]["bytes"]) == (LAPS - 1, 1, 2)
    assert by_opcode["jnz"]["text"] == f"jnz {by_opcode['call']['address']:#x}"
    assert by_opcode["rep"]["rep_iterations"] == 7 * LAPS
    assert KNOWN.splitlines()[by_opcode["addps"]["line"] - 1] == "  addps xmm0, xmm0"


def test_top_blocks(known):
    rows = known.rows("block")
    assert [row["instructions"] for row in rows] == [20 * LAPS, 2 * LAPS, LAPS, 3, 1]
    assert [round(row["cumulative"] * TOTAL) for row in rows] == [20 * LAPS, 22 * LAPS, 23 * LAPS, TOTAL - 1, TOTAL]
    assert rows[0]["share"] == 20 * LAPS / TOTAL
    assert re.search(r"2,000 +8\.7% +95\.6%", known.run("report", "--by", "block").stdout)


def test_rbp_is_the_stack_only_as_a_frame_pointer(census, build):
    census.record(build(START + """
function _start
  lea rbp, [rip + data]; mov eax, [rbp]; mov [rbp], eax
  jmp framed
function framed
  mov rbp, rsp; mov eax, [rbp]; add [rbp], eax
  leave_program
""", *BARE, language="S"))
    assert mix(census, "memory") == {"mem-read-4": 3, "mem-write-4": 2, "stack-read": 2, "stack-write": 1}
    assert "no floating-point arithmetic" in census.run("mix", "--by", "flops").stderr


def test_every_mix_adds_up_in_every_group(census, build):
    census.record(build("""
#include <pthread.h>
#include <stdio.h>
static void *work(void *laps) { for (long i = 0; i < (long)laps; i++) printf("%f", i / 3.0); return NULL; }
int main(void) { pthread_t other; pthread_create(&other, NULL, work, (void *)50); work((void *)20);
                 return pthread_join(other, NULL); }""", "-O2", "-pthread"))
    report = census.json("report", "--by", "thread")
    for by in KEYS:
        assert sum(mix(census, by).values()) == report["totals"]["instructions"], by
    for by, column in [("opcode", "count"), ("flops", "instructions")]:
        for per, expected in [("thread", {row["thread"]: row["instructions"] for row in report["rows"]}),
                              ("function", census.counts())]:
            sums = Counter()
            for row in census.json("mix", "--by", by, "--per", per)["rows"]:
                sums[row[per]] += row[column]
            assert sums == expected
    assert mix(census, "flops", "--focus", "work", "--thread", "2") == {"double-1": 50}
    assert sum(mix(census, "opcode", column="rep_iterations").values()) == report["totals"]["rep_iterations"]


MATRIX = """
enum { N = 32 };
double a[N][N], b[N][N], c[N][N];
__attribute__((noipa)) void multiply(void) {
  for (int i = 0; i < N; i++)
    for (int k = 0; k < N; k++)
#pragma GCC unroll 1
      for (int j = 0; j < N; j++) c[i][j] += a[i][k] * b[k][j];
}
int main(void) { multiply(); }
"""


@pytest.mark.parametrize("flags, feature, row, bits", [
    ("-fno-tree-vectorize", "sse2", "double-1", 0),
    ("-ftree-vectorize", "sse2", "double-2", 128),
    ("-ftree-vectorize -mavx2 -mfma", "avx2", "double-4-fma", 256),
    ("-ftree-vectorize -mavx512f -mprefer-vector-width=512", "avx512f", "double-8-fma", 512),
])
def test_a_matrix_product_has_2n3_flops(census, build, flags, feature, row, bits):
    program = build(MATRIX, "-O2", *flags.split())
    assert list(mix(census, "flops", "--static", program, "--focus", "multiply", column="static_count")) == [row]
    if feature not in CPU_FLAGS:
        pytest.skip(f"its instructions are classified, but running them needs {feature}")
    census.record(program)
    assert mix(census, "flops", "--focus", "multiply") == {row: 2 * 32**3}
    [inner] = [loop for loop in census.rows("loop", "--focus", "multiply") if loop["innermost"]]
    assert (inner["vector_bits"], inner["iterations"]) == (bits, 32**3 // max(1, bits // 64))


def test_masked_lanes_count_and_say_so(census, build):
    program = build(START + "function _start\n vfmadd231ps zmm0{k1}, zmm1, zmm2\n vaddpd zmm0, zmm1, zmm2\n ret",
                    *BARE, language="S")
    assert mix(census, "flops", "--static", program, column="static_count") == {"single-16-fma-masked": 32,
                                                                                "double-8": 8}
    assert "upper bound" in census.run("mix", "--by", "flops", "--static", program).stderr


def test_a_count_above_32_bits(census, build):
    laps = 2**32 // 1000 + 1
    census.record(build(START + f"""
function _start
  mov ecx, {laps}
1:.rept 1000; nop; .endr
  dec ecx; jnz 1b
  leave_program
""", *BARE, language="S"))
    assert mix(census, "opcode")["nop"] == 1000 * laps > 2**32


def test_predicates_and_huge_counts_from_a_raw_file(census):
    raw, cmovz, rep_stosq, predicate_true = Raw(), b"\x0f\x44\xc1", b"\xf3\x48\xab", 3
    log = Log(raw)
    mapping = log.anonymous()
    unit = log.unit(mapping, 0x1000, Block(0, cmovz + cmovz + rep_stosq + RET))
    log.thread({unit: 2**40, log.tally(predicate_true, 0x1003, mapping): 2**35,
                log.tally(predicate_true, 0x1006, mapping): 5, log.tally(REP_ITERATIONS, 0x1006, mapping): 2**33})
    raw.save(census)
    assert mix(census, "opcode", column="predicated") == {"cmovz": 2**41, "rep stosq": 2**40}
    for per in ["run", "thread", "function"]:
        assert mix(census, "opcode", "--per", per, column="predicated_true") == {"cmovz": 2**35, "rep stosq": 5}
    assert mix(census, "memory", column="bytes")["mem-write-8"] == 8 * 2**33
    assert [row.get("predicated_true") for row in census.rows("instruction")] == [0, 2**35, 5, None]
