"""Random structured control flow over random instructions. It always ends, and leaves no address in a register."""
import itertools
import random

from engine.random_instructions import ANY_SIZE, CONDITIONS, WIDER_THAN_BYTE, host_extensions

DATA_BYTES = 512
# Each register's names, from 64 bits down to 8.
REGISTERS = {
    **{f"r{x}x": (f"r{x}x", f"e{x}x", f"{x}x", f"{x}l") for x in "abcd"},
    **{f"r{x}": (f"r{x}", f"e{x}", x, f"{x}l") for x in ("si", "di", "bp")},
    **{f"r{n}": (f"r{n}", f"r{n}d", f"r{n}w", f"r{n}b") for n in range(8, 16)},
}
BITS = (64, 32, 16, 8)
FAULT_BYTES = 8  # the length of each instruction that faults
FAULT_MARK = "# faults"


def function(name, lines):
    return [f".type {name}, @function", f"{name}:", *lines, f".size {name}, . - {name}"]


class Generator:
    """Its methods return lines of assembly. `free` lists the registers that they may change."""

    def __init__(self, seed, position_independent, faults):
        self.random = random.Random(seed)
        self.position_independent = position_independent
        self.faults = faults
        self.extensions = host_extensions()
        self.numbers = itertools.count()
        self.callees = []  # each one's name, and the register that it overwrites first

    def label(self):
        return f".L{next(self.numbers)}"

    def condition(self):
        return self.random.choice(CONDITIONS)

    def overwrite(self, register):
        return f"mov ${self.random.randrange(-2**31, 2**31)}, %{register}"

    def data(self, alignment=1):
        return f"data + {self.random.randrange(0, DATA_BYTES - 128, alignment)}"

    def memory(self, base, index):
        """An operand, and the lines that go before and after its use."""
        rip = f"{self.data()}(%rip)"
        load, clear = [f"lea {rip}, %{base}"], [self.overwrite(base)]
        forms = [
            (rip if self.position_independent else self.data(), [], []),
            (rip, [], []),
            (f"{self.random.randrange(32)}(%{base})", load, clear),
            (f"(%{base}, %{index}, 8)", [*load, f"mov ${self.random.randrange(8)}, %{index}"], clear),
        ]
        return self.random.choices(forms, [3, 3, 1, 1])[0]

    def fields(self, size, registers, with_high_byte):
        choice, randrange = self.random.choice, self.random.randrange
        fields = {name: randrange(16) for name in "xyz"}
        for name in "abc":
            names = REGISTERS[choice(registers)]
            fields |= {name: f"%{names[size]}"} | {f"{name}{bits}": f"%{word}" for bits, word in zip(BITS, names)}
        limit = choice([2, 128, 2 ** (min(BITS[size], 32) - 1)])
        letter = choice(with_high_byte)[1]
        return fields | {
            "s": "qlwb"[size], "i": randrange(-limit, limit), "n": choice([0, 1, randrange(64)]),
            "wide": randrange(2**64), "cc": self.condition(), "rip": f"{self.data()}(%rip)",
            "aligned": f"{self.data(16)}(%rip)", "h": f"%{choice(with_high_byte)[1]}h",
            "low": f"%{letter}l", "low32": f"%e{letter}x",
        }

    def instruction(self, free):
        templates = self.random.choices([ANY_SIZE, WIDER_THAN_BYTE, self.extensions], [7, 1, 2])[0]
        template, _, implicit = self.random.choice(templates).partition(" # ")
        if not set(implicit.split()) <= set(free):
            return self.instruction(free)
        # Legacy registers stay out of addresses, since templates use them implicitly.
        base, index = self.random.sample([name for name in free if not name.endswith("x")], 2)
        operand, before, after = self.memory(base, index) if "{m}" in template else ("", [], [])
        fields = self.fields(self.random.randrange(3 if templates is WIDER_THAN_BYTE else 4),
                             [name for name in free if name != base], [name for name in free if name.endswith("x")])
        return [*before, *template.format(m=operand, **fields).split("; "), *after]

    def block(self, free, depth, stack=True):
        """Without `stack`, nothing is pushed or stored below the stack pointer."""
        kinds = [self.branch, self.branch, self.diamond, self.count_branch, self.loop, self.indirect_jump, self.string]
        if stack:
            kinds += [self.call, self.call, self.push_and_pop, self.red_zone]

        def body(free, allow_stack=True):
            return self.block(free, depth - 1, stack and allow_stack)

        lines = []
        for _ in range(self.random.randint(1, 5)):
            if depth and self.random.random() < 0.55:
                lines += self.random.choice(kinds)(free, body)
            elif self.faults and self.random.random() < 0.02:
                name = self.random.choice(["add", "cmp", "mov", "adc"])
                lines.append(f"{name} 16, %{self.random.choice(free)} {FAULT_MARK}")
            else:
                lines += self.instruction(free)
        return lines

    def branch(self, free, body):
        end = self.label()
        return [f"j{self.condition()} {end}", *body(free), f"{end}:"]

    def diamond(self, free, body):
        other, end = self.label(), self.label()
        return [f"j{self.condition()} {other}", *body(free), f"jmp {end}", f"{other}:", *body(free), f"{end}:"]

    def count_branch(self, free, body):
        if "rcx" not in free:
            return body(free)
        name, end = self.random.choice(["jrcxz", "jecxz", "loop", "loope", "loopne", "addr32 loop"]), self.label()
        narrow = self.random.choice([[], ["and $1, %ecx"], [f"set{self.condition()} %cl", "movzbl %cl, %ecx"]])
        return [*narrow, f"{name} {end}", *self.instruction(free), f"{end}:"]

    def loop(self, free, body):
        top, end, back = self.label(), self.label(), self.label()
        laps, counter = self.random.randint(1, 6), self.random.choice([name for name in free if name != "rax"])
        endings = [[f"dec %{counter}", f"jnz {top}"], [f"sub $1, %{counter}", f"jbe {end}", f"jmp {top}"]]
        if "rcx" in free and self.random.random() < 0.5:  # these leave the flags live around the loop
            counter = "rcx"
            endings = [["lea -1(%rcx), %rcx", f"jrcxz {end}", f"jmp {top}"],
                       [f"loop {back}", f"jmp {end}", f"{back}:", f"jmp {top}"]]
        inner = [name for name in free if name != counter]
        early_exit = [f"j{self.condition()} {end}", *self.instruction(inner)] if self.random.random() < 0.3 else []
        ending = self.random.choice(endings)
        return [f"mov ${laps}, %{counter}", f"{top}:", *body(inner), *early_exit, *ending, f"{end}:"]

    def choose_target(self, free, first, second):
        """A register, and lines that leave one of the two addresses in it, depending on the flags."""
        target, other = self.random.sample(free, 2)
        return target, [f"lea {first}(%rip), %{target}", f"lea {second}(%rip), %{other}",
                        f"cmov{self.condition()} %{other}, %{target}", self.overwrite(other)]

    def indirect_jump(self, free, body):
        first, second = self.label(), self.label()
        target, lines = self.choose_target(free, first, second)
        lines += self.random.choice([[f"jmp *%{target}"], [f"notrack jmp *%{target}"],
                                     [f"mov %{target}, slot(%rip)", "jmp *slot(%rip)"]])
        return [*lines, f"{first}:", self.overwrite(target), *body(free), f"{second}:", self.overwrite(target)]

    def string(self, free, body):
        if not {"rcx", "rsi", "rdi"} <= set(free):
            return body(free)
        name = self.random.choice(["rep movs", "rep stos", "rep lods", "repe cmps", "repne scas", "movs"])
        lines = [f"{name}{self.random.choice('bwlq')}"]
        if self.random.random() < 0.2:
            lines = ["std", *lines, "cld"]
        source, destination = (f"data + {self.random.randrange(64, DATA_BYTES - 64)}(%rip)" for _ in range(2))
        return [f"lea {source}, %rsi", f"lea {destination}, %rdi", f"mov ${self.random.choice([0, 1, 7])}, %ecx",
                *lines, self.overwrite("rsi"), self.overwrite("rdi")]

    def call(self, free, body):
        if not self.callees:
            return body(free)
        (name, register), (second, _) = self.random.choices(self.callees, k=2)
        target, choose = self.choose_target(free, name, second)
        back = self.label()
        lines = self.random.choice([
            [f"call {name}"],
            [f"call {name}"],
            [f"lea {name}(%rip), %{register}", f"call *%{register}"],
            [*choose, f"mov %{target}, slot(%rip)", self.overwrite(target), "call *slot(%rip)"],
            [*choose, f"mov %{target}, -8(%rsp)", self.overwrite(target), "call *-8(%rsp)"],
            [f"lea {back}(%rip), %{register}", f"push %{register}", f"jmp {name}", f"{back}:"],
            [f"call {back}", f"{back}:", f"pop %{target}", self.overwrite(target)],
            [f"lea {back}(%rip), %{target}", f"push %{target}", "ret", f"{back}:", self.overwrite(target)],
        ])
        kept = [name for name in REGISTERS if name not in free]
        return [*(f"push %{name}" for name in kept), *lines, *(f"pop %{name}" for name in reversed(kept))]

    def push_and_pop(self, free, body):
        first, second = (f"%{self.random.choice(free)}" for _ in range(2))
        push, pop = self.random.choice([(f"push {first}", f"pop {second}"), ("pushfq", "popfq"),
                                        (f"push {self.data()}(%rip)", f"pop {self.data()}(%rip)"),
                                        ("push $-77", f"pop {second}")])
        return [push, *body(free), pop]

    def red_zone(self, free, body):
        slot = f"-{self.random.choice([8, 16, 24, 128])}(%rsp)"
        first, second = self.random.choices(free, k=2)
        return [f"mov %{first}, {slot}", *body(free, False), f"xchg {slot}, %{second}"]

    def function(self, name, depth):
        """A function that calls only the callees so far, and the register that it overwrites first."""
        register = self.random.choice(list(REGISTERS))
        endings = ["ret", "ret", "rep ret", "ret $0", *(f"jmp {callee}" for callee, _ in self.callees[:1])]
        lines = [self.overwrite(register), *self.block(list(REGISTERS), depth), self.random.choice(endings)]
        return function(name, lines), register

    def functions(self, sequences):
        """Small callees, then sequence_0 and those after it."""
        lines = []
        for index in range(8):
            callee, register = self.function(f"callee_{index}", index // 3)
            lines += callee
            self.callees.append((f"callee_{index}", register))
        for index in range(sequences):
            lines += self.function(f"sequence_{index}", 3)[0]
        return lines
