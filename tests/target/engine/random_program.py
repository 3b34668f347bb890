"""Wraps random sequences in a freestanding program, which runs each many times and prints the state that it left.

The same text builds a twin that counts its own instructions, in an MMX register that nothing else uses.
"""
import signal
import struct

from engine.random_code import DATA_BYTES, FAULT_BYTES, FAULT_MARK, REGISTERS, Generator, function

SEQUENCES = 40
ARITHMETIC_FLAGS = 0x8D5
TRAP_FLAG = 0x100  # shows under single-stepping
# The general registers, the flags, a hash of both over all rounds, xmm0 to xmm15, and the data.
VECTORS_OFFSET = 8 * (len(REGISTERS) + 3)
STATE_BYTES = VECTORS_OFFSET + 16 * 16 + DATA_BYTES
HANDLERS = ("on_timer", "on_fault", "restorer")
CONTEXT_REGISTERS, CONTEXT_RIP, CONTEXT_FLAGS = 40, 168, 176  # offsets in ucontext_t


def system_call(number, *arguments):
    """An argument is a number, or a label for its address."""
    loads = [f"mov ${value}, %{register}" if isinstance(value, int) else f"lea {value}(%rip), %{register}"
             for value, register in zip(arguments, ["rdi", "rsi", "rdx", "r10"])]
    return [*loads, f"mov ${number}, %eax", "syscall"]


def mix_into_hash(operands):
    steps = [line for operand in operands for line in (f"add {operand}, %rax", "imul $1000003, %rax", "rol $29, %rax")]
    return ["mov hash(%rip), %rax", *steps, "mov %rax, hash(%rip)"]


def install(number, handler):
    """With SA_SIGINFO and SA_RESTORER."""
    return [f"lea {handler}(%rip), %rax", "mov %rax, action(%rip)", "movq $0x4000004, action + 8(%rip)",
            "lea restorer(%rip), %rax", "mov %rax, action + 16(%rip)", *system_call(13, int(number), "action", 0, 8)]


def handlers():
    saved = [f"{CONTEXT_REGISTERS + 8 * index}(%rdx)" for index in range(len(REGISTERS))]
    return [
        *function("on_timer", ["incq ticks(%rip)", *(f"sbb %{name}, %{name}" for name in REGISTERS), "ret"]),
        *function("on_fault", [f"mov {CONTEXT_FLAGS}(%rdx), %rcx", f"and ${ARITHMETIC_FLAGS}, %ecx",
                               *mix_into_hash([*saved, "%rcx"]), f"addq ${FAULT_BYTES}, {CONTEXT_RIP}(%rdx)", "ret"]),
        *function("restorer", system_call(15)),
    ]


def run_sequence(rounds):
    """Calls `sequence` with fresh registers and flags each round, then appends the state to the output."""
    seed = [line for name in REGISTERS for line in ("imul $1664525, %r15", "add $12345, %r15", "ror $23, %r15",
                                                    f"mov %r15, %{name}")]
    slots = [f"state + {8 * index}(%rip)" for index in range(len(REGISTERS) + 1)]
    return function("run_sequence", [
        f"movl ${rounds}, rounds(%rip)", "1:", "mov hash(%rip), %r15", *seed,
        "push %r15", f"andq ${ARITHMETIC_FLAGS}, (%rsp)", "popfq", "call *sequence(%rip)",
        *(f"mov %{name}, {slot}" for name, slot in zip(REGISTERS, slots)), "pushfq", f"pop {slots[-1]}",
        f"andq $~{TRAP_FLAG}, {slots[-1]}", *mix_into_hash(slots), "decl rounds(%rip)", "jnz 1b",
        *(f"movups %xmm{index}, state + {VECTORS_OFFSET + 16 * index}(%rip)" for index in range(16)),
        "lea state(%rip), %rsi", "lea output(%rip), %rdi", "add used(%rip), %rdi", f"mov ${STATE_BYTES}, %ecx",
        "add %rcx, used(%rip)", "rep movsb", "ret",
    ])


def start(variant):
    setup = {"plain": [], "faults": install(signal.SIGSEGV, "on_fault"),
             "timer": [*install(signal.SIGALRM, "on_timer"), *system_call(38, 0, "timer_on", 0)]}[variant]
    calls = [line for index in range(SEQUENCES)
             for line in (f"lea sequence_{index}(%rip), %rax", "mov %rax, sequence(%rip)", "call run_sequence")]
    return function("_start", [
        "movq one(%rip), %mm1", *setup, *calls, *system_call(38, 0, "timer_off", 0),
        *system_call(1, 1, "output", SEQUENCES * STATE_BYTES),
        "movq %mm0, counted(%rip)", *system_call(1, 2, "counted", 16), *system_call(60, 0),
    ])


# What the twin cannot count: its first instruction, and the two system calls after it stores the count.
UNCOUNTED = 1 + len(system_call(1, 2, "counted", 16)) + len(system_call(60, 0))
TIMER_INSTRUCTIONS = len(REGISTERS) + 2


def assembly(seed, position_independent, variant, rounds):
    """The variant is "plain", "timer" or "faults". Define TWIN to build the twin."""
    generator = Generator(seed, position_independent, faults=variant == "faults")
    code = [*start(variant), *run_sequence(rounds), *handlers(), *generator.functions(SEQUENCES)]
    uncounted = ":", FAULT_MARK
    return "\n".join([
        "#ifdef TWIN", "#define COUNT paddq %mm1, %mm0;", "#else", "#define COUNT", "#endif", ".globl _start",
        *(line.removesuffix(FAULT_MARK) if line[0] == "." or line.endswith(uncounted) else f"COUNT {line}"
          for line in code),
        ".data", ".balign 64", f"state: .zero {8 * (len(REGISTERS) + 1)}", "hash: .quad 1, 0", ".zero 256",
        f"data: .byte {', '.join(map(str, generator.random.randbytes(DATA_BYTES)))}",
        "one: .quad 1", "counted: .quad 0", "ticks: .quad 0", "timer_on: .quad 0, 100, 0, 100",
        *(f".lcomm {name}, 32" for name in ("timer_off", "action", "slot", "sequence", "rounds", "used")),
        f".lcomm output, {SEQUENCES * STATE_BYTES}", '.section .note.GNU-stack, "", @progbits', "",
    ])


def states(output):
    """Each sequence's final state, from a program's standard output."""
    assert len(output) == SEQUENCES * STATE_BYTES
    return [output[at:at + STATE_BYTES].hex(" ", 8) for at in range(0, len(output), STATE_BYTES)]


def figures(errors):
    """From a program's standard error: its instructions outside handlers if it is a twin, and its timer signals."""
    counted, ticks = struct.unpack_from("qq", errors)  # census may go on to warn
    return counted + UNCOUNTED, ticks
