"""Each kind of instruction gives the addresses, sizes and values that the processor's manual says."""
from pathlib import Path

import pytest

from measure.access.plugins import build_plugin

AREA_BYTES = 16384
FLAGS = set(Path("/proc/cpuinfo").read_text().split())

# rbx points 256 bytes into the area, rsp 512, and rcx is 3. `indexes` holds 0, 2, -1, 5, 4... as dwords, `signs` has
# the top bits of its dwords 0, 1 and 3 set, and k1 is 0b1011.
CASES = {
    "base": {
        "mov al, [rbx]; mov ax, [rbx+1]; mov eax, [rbx+rcx*4-8]; mov [rbx-3], rax":
            "r 256 1, r 257 2, r 260 4, w 253 8",
        "mov eax, [rip+area+5]; mov dword ptr [area+9], 1; movabs al, [area+2]": "r 5 4, w 9 4, r 2 1",
        "mov eax, [ebx+ecx]": "r 259 4",
        "add [rbx], ecx; xchg [rbx+8], rax; lock xadd [rbx+16], cl":
            "r 256 4, w 256 4, r 264 8, w 264 8, r 272 1, w 272 1",
        "lock cmpxchg16b [rbx]": "r 256 16, w 256 16",
        "cmp eax, eax; cmovne eax, [rbx]; setz [rbx+4]": "r 256 4, w 260 1",
        "lea rax, [rbx]; prefetcht0 [rbx]; nop dword ptr [rbx]; clflush [rbx]": "",
        "add rbx, 8; mov al, [rbx]; sub rcx, 2; mov al, [rbx+rcx*8]; inc rbx; mov al, [rbx]; add ebx, 1; mov al, [rbx]":
            "r 264 1, r 272 1, r 265 1, r 266 1",
        "mov [rbx], rsp; mov rbx, [rbx]; mov al, [rbx]": "w 256 8, r 256 8, r 512 1",
        "push rax; push 1; pop rax; pop rax; pushw 1; pushfq; popfq":
            "w 504 8, w 496 8, r 496 8, r 504 8, w 510 2, w 502 8, r 502 8",
        "push [rsp+8]; pop [rsp+16]; push [rbx]": "r 520 8, w 504 8, r 504 8, w 528 8, r 256 8, w 504 8",
        "call 1f; jmp 2f; 1: ret 8; 2: push rax": "w 504 8, r 504 8, w 512 8",
        "lea rax, [rip+1f]; mov [rbx], rax; call [rbx]; jmp 2f; 1: ret; 2:": "w 256 8, r 256 8, w 504 8, r 504 8",
        "lea rax, [rip+1f]; mov [rbx], rax; jmp [rbx]; 1: call 2f; 2:": "w 256 8, r 256 8, w 504 8",
        "mov rbp, rbx; enter 32, 0; leave; enter 0, 3": "w 504 8, r 504 8, r 240 16, w 480 32",
        "mov rsi, rbx; lea rdi, [rbx+64]; movsq; lodsb; stosd; scasw; mov al, [rdi]; mov al, [rsi]":
            "r 256 8, w 320 8, r 264 1, w 328 4, r 332 2, r 334 1, r 265 1",
        "mov rsi, rbx; lea rdi, [rbx+64]; rep movsd; rep movsd": "r 256 12, w 320 12",
        "mov rdi, rbx; mov ecx, 1100; rep stosq": "w 256 4096, w 4352 4096, w 8448 608",
        "mov rsi, rbx; lea rdi, [rbx+64]; std; rep movsw; cld": "r 252 6, w 316 6",
        "mov rsi, rbx; lea rdi, [rbx+2]; rep movsb": "r 256 2, w 258 2, r 258 1, w 260 1",
        "mov byte ptr [rbx+4], 0xfe; mov al, 0xfe; mov rdi, rbx; mov rcx, -1; repne scasb": "w 260 1, r 256 5",
        "mov eax, 70; bts [rbx], eax; mov rax, -1; bt [rbx], rax; bt dword ptr [rbx], 3":
            "r 264 4, w 264 4, r 248 8, r 256 4",
        "mov eax, 0x1234; xlatb": "r 308 1",
        "fld tbyte ptr [rbx]; fstp tbyte ptr [rbx+16]; fnstcw [rbx]; fxsave [rbx]":
            "r 256 10, w 272 10, w 256 2, w 256 512",
        "mov eax, 3; xor edx, edx; xsave [rbx+768]": "w 1024 576",
        "movups xmm0, [rbx]; movss [rbx], xmm0; movhps xmm0, [rbx+8]": "r 256 16, w 256 4, r 264 8",
        "mov rdi, rbx; movups xmm1, [signs]; maskmovdqu xmm0, xmm1": "w 259 1, w 263 1, w 271 1",
        "wrfsbase rbx; mov eax, fs:[8]; mov fs:[rcx], al; wrgsbase rsp; mov eax, gs:[rcx*2+1]":
            "r 264 4, w 259 1, r 519 4",
        "mov edi, 2; mov rsi, rbx; mov edx, 5; mov eax, 1; syscall": "kr 256 5",
    },
    "avx2": {
        "vmovups ymm0, [rbx]; vbroadcastss ymm0, [rbx]; vpmovzxbd ymm0, [rbx]; vextractf128 [rbx], ymm0, 1":
            "r 256 32, r 256 4, r 256 8, w 256 16",
        "vmovups ymm1, [signs]; vmaskmovps ymm0, ymm1, [rbx]; vpmaskmovq [rbx], ymm1, ymm0":
            "r 256 8, r 268 4, w 256 16",
        "vmovups ymm1, [signs]; vmovups ymm2, [indexes]; vpgatherdd ymm0, [rbx+ymm2*4], ymm1":
            "r 256 4, r 264 4, r 276 4",
        "vpcmpeqd ymm9, ymm9, ymm9; vpmovsxdq ymm10, [indexes]; vgatherqps xmm0, [rbx+ymm10*8+1], xmm9":
            "r 257 4, r 273 4, r 249 4, r 297 4",
        "mov eax, 7; xor edx, edx; xsave [rbx+768]": "w 1024 832",
    },
    "avx512bw": {
        "vmovups zmm20, [rbx]; vmovups [rbx+128], zmm20; vaddps zmm0, zmm0, [rbx+8]{1to16}":
            "r 256 64, w 384 64, r 264 4",
        "vmovdqu8 zmm0{k1}{z}, [rbx]; vmovdqu64 [rbx+64]{k1}, zmm0": "r 256 2, r 259 1, w 320 16, w 344 8",
        "kxnorq k2, k2, k2; vmovdqu8 [rbx]{k2}, zmm0; vmovdqu16 xmm0{k2}, [rbx]": "w 256 64, r 256 16",
        "kxorq k2, k2, k2; vmovdqu8 [rbx]{k2}, zmm0; vaddpd zmm0{k2}, zmm0, [rbx]{1to8}": "",
        "kshiftlw k2, k1, 8; vaddps zmm0{k2}, zmm0, [rbx]{1to16}; vbroadcasti32x4 zmm0{k2}, [rbx]":
            "r 256 4, r 256 8, r 268 4",
        "vpcmpeqb k2{k1}, ymm16, [rbx]; vpermd zmm0{k1}, zmm0, [rbx]": "r 256 2, r 259 1, r 256 64",
        "vpmovzxbd zmm0{k1}, [rbx]; vpmovqw [rbx]{k1}, zmm0; vmovss [rbx]{k1}, xmm0":
            "r 256 2, r 259 1, w 256 4, w 262 2, w 256 4",
        "vpcompressd [rbx]{k1}, zmm0; vexpandpd zmm0{k1}, [rbx]": "w 256 12, r 256 24",
        "vmovups zmm30, [indexes]; vpscatterdd [rbx+zmm30*4+8]{k1}, zmm0": "w 264 4, w 272 4, w 284 4",
        "vmovups ymm17, [indexes]; vgatherdpd zmm0{k1}, [rbx+ymm17*8]": "r 256 8, r 272 8, r 296 8",
    },
}
SEPARATOR = "r 16383 1"


def program_text(extension):
    setup = "lea rbx, [area+256]; lea rsp, [area+512]; mov ecx, 3; mov rax, 0x1122334455667788"
    if extension == "avx512bw":
        setup += "; mov edx, 11; kmovq k1, rdx"
    cases = "\n".join(f"{setup}\n{case}\nmov al, [area+{AREA_BYTES - 1}]" for case in CASES[extension])
    return f"""
.intel_syntax noprefix
.globl _start
_start:
{cases}
mov edi, 2; lea rsi, [area]; mov edx, {AREA_BYTES}; mov eax, 1; syscall
xor edi, edi; mov eax, 60; syscall
.data
.balign 64
area: .set n, 0
.rept {AREA_BYTES}; .byte n % 251; .set n, n + 1; .endr
.type area, @object; .size area, {AREA_BYTES}
indexes: .long 0, 2, -1, 5, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16
signs: .long 0x80000000, 0x80000000, 0, 0x80000000, 0, 0, 0, 0
"""


def trace(census, build, extension, *flags, env={}):
    """The lines of each case, and the area's bytes at the end."""
    if extension != "base" and extension not in FLAGS:
        pytest.skip(f"the processor lacks {extension}")
    program = build(program_text(extension), "-nostdlib", "-static", language="S")
    plugin = build_plugin(census.folder, "trace.c", *flags)
    result = census.record(program, flags=["--tool", plugin], text=False, env=env)
    cases = [[]]
    for line in result.stdout.decode().splitlines():
        cases[-1].append(line) if not line.startswith(SEPARATOR) else cases.append([])
    return cases[:-1], result.stderr[-AREA_BYTES:]


@pytest.mark.parametrize("flags", [[], ["-DVALUES"]], ids=["addresses", "values"])
@pytest.mark.parametrize("extension", CASES)
def test_addresses_and_sizes(census, build, extension, flags):
    cases, _ = trace(census, build, extension, *flags, env={"CENSUS_HOT_THRESHOLD": "1" if flags else ""})
    observed = [", ".join(" ".join(line.split()[:3]) for line in lines) for lines in cases]
    assert dict(zip(CASES[extension], observed)) == CASES[extension]


@pytest.mark.parametrize("extension", CASES)
def test_replaying_the_values_gives_the_memory(census, build, extension):
    cases, final = trace(census, build, extension, "-DVALUES")
    memory = bytearray(n % 251 for n in range(AREA_BYTES))
    for kind, offset, size, *values in (line.split() for lines in cases for line in lines if line[0] != "k"):
        place = slice(int(offset), int(offset) + int(size))
        assert memory[place].hex() == values[-1], (kind, offset, size)
        memory[place] = bytes.fromhex(values[0])
    assert memory == final
