"""Cramped functions of random shapes compute the same with probes, and are counted as the translator counts them."""
import random

import pytest
from probe.probed import ALL, calls, run_probed

FUNCTIONS = 150
# The checksum is in rbx, and the carry flag feeds it.
PLAIN = ["nop", "cmc", "inc %ebx", "rol $5, %rbx", "adc %rcx, %rbx", "mov %ebx, %ecx", "add value(%rip), %rbx",
         "xchg %eax, %ecx", "addb $3, value(%rip)",
         "mov %rbx, -8(%rsp); jrcxz 9f; xor %ecx, %ebx; 9: add -8(%rsp), %rbx"]


def statement(rng, index, labels):
    """Jumps go forwards, and calls to later functions, so that every program ends."""
    target = rng.choice(labels)
    callee = f"f{rng.randrange(index + 1, min(index + 30, FUNCTIONS + 1))}"
    table = ", ".join(f"{rng.choice(labels)} - 8b" for _ in range(4))
    return rng.choices([
        rng.choice(PLAIN),
        f"test ${1 << rng.randrange(7)}, %bl; jz {target}",
        f"jc {target}",
        f"test $3, %bl; jnz 7f; call {callee}; 7:",
        f"test $6, %bl; jnz 7f; lea {callee}(%rip), %rdx; call *%rdx; xor %edx, %edx; 7:",
        f"test $28, %bl; jz {callee}",
        "test $12, %bl; jnz 7f; ret; 7:",
        "mov $3, %r12d; 6: inc %ebx; dec %r12d; jnz 6b",
        "mov $2, %ecx; 6: add %ecx, %ebx; loop 6b",
        "mov %ebx, %edx; and $3, %edx; lea 8f(%rip), %rsi; movslq (%rsi,%rdx,4), %rdx; add %rsi, %rdx\n"
        "clc; jmp *%rdx\n"
        f".pushsection .rodata; .p2align 2; 8: .long {table}; .popsection",
    ], [12, 2, 1, 2, 1, 1, 2, 1, 1, 1])[0]


def source(rng):
    lines = [".data; value: .quad 5", 'format: .asciz "%lx"', ".text"]

    def add_function(name, body):
        lines.append(f".globl {name}; .type {name}, @function; {name}:\n{body}\n.size {name}, . - {name}")
        lines.append(".p2align 4" if rng.random() < 0.3 else "")

    for index in range(FUNCTIONS):
        labels = [f".L{index}_{i}" for i in range(rng.choice([0, 1, 2, 5, 12]))]
        body = [f"{statement(rng, index, labels[i:])}\n{label}:" for i, label in enumerate(labels)]
        add_function(f"f{index}", "\n".join([*body, rng.choice(["ret", "ret", f"jmp f{index + 1}"])]))
    add_function(f"f{FUNCTIONS}", "ret")
    each = "\n".join(f"imul $77, %rbx, %rbx; add $1, %rbx; call f{index}" for index in range(FUNCTIONS))
    add_function("main", f"""push %rbx; push %r12; push %r13; mov $1, %ebx; xor %eax, %eax; xor %ecx, %ecx
        mov $20, %r13d; 1: {each}; dec %r13d; jnz 1b
        lea format(%rip), %rdi; mov %rbx, %rsi; xor %eax, %eax; call printf@plt
        xor %eax, %eax; pop %r13; pop %r12; pop %rbx; ret""")
    return "\n".join([*lines, '.section .note.GNU-stack, "", @progbits\n'])


@pytest.mark.parametrize("seed", range(4))
def test_random_functions(census, build, seed):
    def counts():
        blocks = census.json("coverage", "--by", "block")["rows"]
        own = {name: count for name, count in calls(census, "--main-only").items() if name[1:].isdigit()}
        return own, {row["address"]: row["executions"] for row in blocks}

    program = build(source(random.Random(seed)), language="S")
    native = census.native(program).stdout
    assert census.record(program).stdout == native
    expected_calls, expected_blocks = counts()
    assert run_probed(census, "launch", program, flags=[*ALL, "--time-loops"]).stdout == native
    probed = {name: count for name, count in calls(census).items() if name in expected_calls}
    assert len(probed) > FUNCTIONS / 2 and probed.items() <= expected_calls.items()
    flags = ["--coverage", "block", "--traps"]
    assert run_probed(census, "attach" if seed % 2 else "instrument", program, flags=flags).stdout == native
    assert counts() == (expected_calls, expected_blocks)
