"""Templates of instructions that neither branch nor fault, and whose results depend on no address.

Fields: a, b and c are registers of the operand size, s is its suffix, m is memory, i an immediate, n a small count and
cc a condition. Registers of a fixed size are a8, a16, a32 and a64, and so on. h is a high byte and low the low byte of
a register with one. x, y and z number vector registers. A register named outright is one that the template needs
for itself; after `#` come those that it uses implicitly.
"""
from pathlib import Path

CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
ARITHMETIC = "add adc sub sbb and or xor cmp test mov".split()
SHIFTS = "shl shr sar rol ror rcl rcr".split()
OPERAND_PAIRS = ["{a}, {b}", "{m}, {a}", "{a}, {m}", "${i}, {a}", "${i}, {m}", "{a}, {a}"]

ANY_SIZE = [
    *(f"{name}{{s}} {operands}" for name in ARITHMETIC for operands in OPERAND_PAIRS),
    *(f"{name}{{s}} {operand}" for name in ["inc", "dec", "neg", "not"] for operand in ["{a}", "{a}", "{m}"]),
    *(f"{name}{{s}} {operands}" for name in SHIFTS for operands in ["${n}, {a}", "%cl, {a}", "${n}, {m}"]),
    *(f"{name} {{h}}, {{low}}" for name in ["add", "xchg", "sbb", "mov"]),
    "movzbl {h}, {low32}", "xorb ${n}, {h}", "addb {rip}, {h}", "movb {h}, {rip}", "set{cc} {h}",
    "xchg {a}, {b}", "xadd {a}, {b}", "xadd {a}, {m}", "cmpxchg {a}, {m} # rax",
    "xchg {a}, {aligned}", "lock xadd {a}, {aligned}",  # kernels throttle locks that span cache lines
    "mul{s} {a} # rax rdx", "imul{s} {m} # rax rdx", "xor %edx, %edx; or $1, %ecx; div %ecx # rax rdx rcx",
    "set{cc} {a8}", "set{cc} {m}", "movzbl {a8}, {b32}", "movsbq {m}, {a64}", "movzwl {a16}, {b32}",
    "movsbw {a8}, {b16}", "movslq {a32}, {b64}", "bswap {a64}", "bswap {a32}", "movabs ${wide}, {a64}",
    "lea {n}({a64}, {b64}, 4), {c64}", "lea {n}({a32}, {b32}), {c32}", "lea {n}(, {a64}, 8), {b16}",
    "stc", "clc", "cmc", "lahf # rax", "sahf", "cltq # rax", "cqto # rdx", "cwtl # rax",
    "nop", "nopw 0({a64}, {b64})", "endbr64", "prefetcht0 {m}", "lock cmpxchg16b {aligned} # rax rdx",
]

WIDER_THAN_BYTE = [
    "cmov{cc} {a}, {b}", "cmov{cc} {m}, {a}", "imul {a}, {b}", "imul ${i}, {m}, {a}", "bsf {a}, {b}", "bsr {m}, {a}",
    "bt {a}, {b}", "btc {a}, {b}", "bts{s} ${n}, {m}", "shld ${n}, {a32}, {b32}", "shrd %cl, {a64}, {b64}",
]

# By the flag in /proc/cpuinfo that they need.
EXTENSIONS = {
    "sse4_2": [
        "movq {a64}, %xmm{x}", "movd %xmm{x}, {a32}", "movdqu {m}, %xmm{x}", "movups %xmm{x}, {m}",
        "paddd {aligned}, %xmm{x}", "pxor %xmm{x}, %xmm{y}", "pshufd ${n}, {aligned}, %xmm{x}",
        "cvtsi2sd {a64}, %xmm{x}", "cvttsd2si %xmm{x}, {a64}", "ucomisd %xmm{x}, %xmm{y}", "comiss {m}, %xmm{x}",
        "ptest %xmm{x}, %xmm{y}", "pmovmskb %xmm{x}, {a32}", "pextrw $3, %xmm{x}, {m}", "pinsrq $1, {m}, %xmm{x}",
        "pcmpistri ${n}, {m}, %xmm{x} # rcx", "mulps %xmm{x}, %xmm{y}", "crc32q {m}, {a64}", "popcnt {a64}, {b64}",
    ],
    "avx2": [
        "vmovdqu {m}, %ymm{x}", "vmovdqu %ymm{x}, {m}", "vpaddq {m}, %ymm{x}, %ymm{y}", "vpbroadcastd {m}, %ymm{x}",
        "vpxor %ymm{x}, %ymm{y}, %ymm{z}", "vpermq ${n}, {m}, %ymm{x}", "vpblendvb %ymm{x}, {m}, %ymm{y}, %ymm{z}",
        "vptest %ymm{x}, %ymm{y}", "vpmovmskb %ymm{x}, {a32}", "vextracti128 $1, %ymm{x}, {m}",
    ],
    "bmi2": [
        "andn {m}, {a64}, {b64}", "bextr {a32}, {m}, {b32}", "blsr {m}, {a64}", "bzhi {a64}, {b64}, {c64}",
        "mulx {m}, {a64}, {b64}", "pext {m}, {a32}, {b32}", "rorx ${n}, {m}, {a64}", "shlx {a64}, {m}, {b64}",
        "tzcnt {a32}, {b32}", "lzcnt {m}, {a16}",
    ],
    "adx": ["adcx {a64}, {b64}", "adox {m}, {a32}"],
    "avx512bw": [
        "vmovdqu64 {m}, %zmm{x}", "vmovdqu8 %zmm{x}, {m}{{%k1}}", "vpaddd {m}{{1to16}}, %zmm{x}, %zmm{y}{{%k2}}",
        "vpternlogq ${n}, {m}, %zmm17, %zmm{x}", "vpaddq %zmm{x}, %zmm17, %zmm17", "vpcmpub $1, {m}, %zmm{x}, %k1",
        "vextracti64x4 $1, %zmm{x}, {m}", "kmovq {a64}, %k2", "kmovd %k1, {a32}", "kortestq %k1, %k2",
    ],
}


def host_extensions():
    """The extension templates that this processor runs."""
    flags = Path("/proc/cpuinfo").read_text().split()
    return [template for flag, templates in EXTENSIONS.items() if flag in flags for template in templates]
