"""pin-mix, against `census mix` and arithmetic."""
import pytest

from export import decoders
from export.sample import HUGE, SHOWN, export, summed
from measure.pathed import build_with_spin


def test_the_sections_add_up(sample):
    mix = decoders.pin_mix(export(sample, "pin-mix"))
    opcodes = {row["name"]: row for row in sample.json("mix")["rows"]}
    assert mix.run["*total"] == sample.total
    assert mix.code["*total"] == sum(row["static_count"] for row in opcodes.values())
    for ours, theirs in ("nop", "NOP"), ("call", "CALL_NEAR"), ("ret", "RET_NEAR"), ("jnz", "JNZ"):
        assert (mix.run[theirs], mix.code[theirs]) == (opcodes[ours]["count"], opcodes[ours]["static_count"])
    assert {tid: table["*total"] for tid, table in mix.threads.items()} == {
        row["tid"]: row["instructions"] for row in sample.rows("thread")}
    assert summed(row for _, table in mix.functions for row in table.items()) == mix.run
    assert set(SHOWN) < set(dict(mix.functions)) and dict(mix.functions)["huge"]["*total"] == HUGE
    assert (mix.blocks[0][0], *mix.blocks[0][2:]) == ("huge", HUGE - 1, (HUGE - 1) // 64, 62 + 3 + 2)


@pytest.mark.parametrize("by, rows", [
    ("opcode", {"MULPD": 1, "ADDSS": 1, "INC_LOCK": 1, "MOVSD_XMM": 1, "RET_NEAR": 1}),
    ("form", {"MULPD_XMMpd_XMMpd": 1, "ADDSS_XMMss_MEMss": 1, "INC_LOCK_MEMd": 1, "MOVSD_XMM_MEMq_XMMdq": 1,
              "RET_NEAR": 1}),
    ("length", {"ILEN-4": 1, "ILEN-8": 1, "ILEN-5": 1, "ILEN-6": 1, "ILEN-1": 1}),
])
def test_rows_have_xed_s_names(census, build, by, rows):
    census.record(build_with_spin(build, """
        void kernel(void);
        FUNCTION(kernel, "mulpd %xmm1, %xmm0; addss kernel(%rip), %xmm0;"
                         "lock incl -8(%rsp); movsd %xmm0, -8(%rsp); ret");
        int main(void) { kernel(); }"""))
    found = decoders.pin_mix(export(census, "pin-mix", "--by", by, "--focus", "kernel")).run
    assert {name: count for name, count in found.items() if name[0] != "*"} == rows
    assert found.items() >= {"*elements_fp_double_2": 1, "*elements_fp_single_1": 1, "*mem-read-4": 2, "*mem-read-8": 1,
                             "*mem-write-4": 1, "*mem-write-8": 1, "*mem-atomic": 1, "*iprel-read": 1,
                             "*isa-ext-SSE2": 2}.items()


def test_fused_forms_are_those_that_flop_scripts_list(census, build):
    forms = {
        "vfmadd231pd (%rax), %ymm1, %ymm0": "VFMADD231PD_YMMqq_YMMqq_MEMqq",
        "vfmadd132sd %xmm2, %xmm1, %xmm0": "VFMADD132SD_XMMdq_XMMq_XMMq",
        "vfnmsub213ss (%rax), %xmm1, %xmm0": "VFNMSUB213SS_XMMdq_XMMd_MEMd",
        "vfmadd231pd (%rax), %zmm1, %zmm0": "VFMADD231PD_ZMMf64_MASKmskw_ZMMf64_MEMf64_AVX512",
        "vaddps %ymm2, %ymm1, %ymm0{%k1}": "VADDPS_YMMf32_MASKmskw_YMMf32_YMMf32_AVX512",
    }
    census.record(build_with_spin(build, f'FUNCTION(kernel, "ret; {"; ".join(forms)}");\n'
                                         "void kernel(void); int main(void) { kernel(); }"))
    code = decoders.pin_mix(export(census, "pin-mix", "--by", "form", "--focus", "kernel")).code
    assert {name for name in code if name[0] == "V"} == set(forms.values())
