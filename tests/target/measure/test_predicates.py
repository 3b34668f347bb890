"""--predicates, with counts from arithmetic."""
from measure.regions import build_bare, every_mode, record


@every_mode
def test_true_conditions(census, build, mode):
    program = build_bare(build, """
        mov $3000, %r8d; fld1; fld1; sub $64, %rsp
     1: cmp $1000, %r8d
        cmovb %r8, %rcx; cmove (%rsp), %eax; cmovo %ax, %dx
        fcmovb %st(1), %st; fcmovne %st(1), %st; fcmovnbe %st(1), %st
        setb %r9b; movzbl %r9b, %r9d; add %r9, %r10
        mov %r8d, %ecx; and $3, %ecx; mov %rsp, %rdi; rep stosb
        dec %r8d; jnz 1b
        lea -999(%r10), %edi; mov $60, %eax; syscall""")
    record(census, mode, program, "--predicates")
    rows = census.json("mix")["rows"]
    found = {row["name"]: row["predicated_true"] for row in rows if "cmov" in row["name"] or "stos" in row["name"]}
    assert sorted(found.values()) == [0, 1, 999, 999, 2000, 2250, 2999]
    assert (found["cmovb"], found["cmovo"], found["fcmovnbe"]) == (999, 0, 2000)
