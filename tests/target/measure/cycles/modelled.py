"""Programs of a few instructions, and their metrics under --cycles."""
PLAIN = ["--cache", "prefetch=off"]


def assembled(build, body, data_bytes=64 << 20, name=None):
    """A program whose function `work` is the body, with the page-aligned `data`. It writes 128 bytes of `state`."""
    return build(f"""
        .intel_syntax noprefix
        .bss
        .balign 4096
        state: .zero 4096
        stack: .zero 8192
        data: .zero {data_bytes}
        .text
        .globl _start
        .type _start, @function
        _start:
          lea rsp, [stack + 8192]
          call work
          mov eax, 1; mov edi, 1; lea rsi, [state]; mov edx, 128; syscall
          mov eax, 60; xor edi, edi; syscall
        .size _start, . - _start
        .balign 64
        .type work, @function
        work:
        {body}
          ret
        .size work, . - work
        """, "-nostdlib", "-static", language="S", name=name)


def metrics_of(census, function="work", *options):
    return {row["name"]: row["total"] for row in census.rows("metric", "--focus", function, *options)}


def measured(census, program, *flags, **options):
    """The metrics of `work`."""
    census.record(program, flags=["--cycles", *flags], **options)
    return metrics_of(census)


def repeated(laps, body, counter="r15"):
    return f"mov {counter}, {laps}\n.L{counter}:\n{body}\ndec {counter}\njnz .L{counter}\n"


def walk(count, stride, access="mov rax, [rsi]"):
    return "lea rsi, [data]\n" + repeated(count, f"{access}\nadd rsi, {stride}", "r14")
