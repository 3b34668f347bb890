"""Functions, names and lines of real binaries, against nm, objdump and addr2line."""
import os
import random
import re
import shutil
from collections import namedtuple
from pathlib import Path

import pytest
from harness import BUILD, compile_program, run

HERE = Path(__file__).parent
SYMBOL, UNWIND, PLT, UNCLAIMED = range(4)
COLD, IFUNC, OVERLAPS, PADDING = 1, 2, 4, 8
Function = namedtuple("Function", "address size kind linkage visibility flags parent name full_name symbol position")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "census" / "symbols"


def inspect(*arguments, **options):
    return run(BUILD / "tests" / "binary_inspect", *arguments, **options)


def functions(path, *debug_dirs):
    rows = [line.split("\t") for line in inspect("functions", path, *debug_dirs).stdout.splitlines()]
    return [Function(*map(int, row[:7]), *row[7:11]) for row in rows]


def by_name(path, *debug_dirs):
    return {function.name: function for function in reversed(functions(path, *debug_dirs))}


def instruction_addresses(path):
    listing = run("objdump", "-d", "-j", ".text", "--no-show-raw-insn", path).stdout
    return re.findall(r"^ *([0-9a-f]+):\t(?!nop|cs nop|data16|xchg +%ax|int3)", listing, re.M)


def lines(path, addresses, *debug_dirs):
    return inspect("lines", path, *debug_dirs, input="\n".join(addresses) + "\n").stdout.splitlines()


def addr2line(path, addresses):
    """In the form that `lines` gives."""
    listing = run("addr2line", "-afi", "-e", path, input="\n".join(addresses) + "\n").stdout
    listing = re.sub(r" \(discriminator \d+\)", "", listing)
    rows = []
    for entry in re.split(r"^0x[0-9a-f]+\n", listing, flags=re.M)[1:]:
        fields = entry.splitlines()
        positions = [os.path.normpath(field) if field[-1] != "?" else "??:0" for field in fields[1::2]]
        rows.append([positions[0], *(field for pair in zip(fields[::2], positions[1:]) for field in pair)])
    return rows


def library(name):
    return Path(run("gcc", f"-print-file-name={name}").stdout.strip()).resolve()


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    # addr2line 2.40 takes file 1 of a DWARF 5 line table for file 0, so it is a peer for version 4 only.
    return compile_program(HERE / "sample.cc", tmp_path_factory.mktemp("sample") / "sample", "-O2", "-gdwarf-4")


def test_lines_and_inline_frames_are_those_of_addr2line(sample):
    addresses = instruction_addresses(sample)
    ours = [line.split("\t") for line in lines(sample, addresses)]
    assert max(map(len, ours)) > 7
    assert [row[::2] for row in ours] == [row[::2] for row in addr2line(sample, addresses)]
    assert any(row[1:] == ["_ZN2ns6squareEi", f"{HERE}/sample.cc:10"] for row in ours)


@pytest.mark.parametrize("flags", ["-gdwarf-5", "-gdwarf-3", "-gz", "-gz=zlib-gnu", "-gdwarf64", "-gsplit-dwarf"])
def test_every_form_of_debug_data_gives_the_same_answers(sample, build, flags):
    program = build(HERE / "sample.cc", "-O2", flags, name="sample")
    addresses = instruction_addresses(sample)
    assert lines(program, addresses) == lines(sample, addresses)
    assert functions(program) == functions(sample)


@pytest.mark.parametrize("option", ["--compress-debug-sections=zstd", "--remove-section=.debug_aranges"])
def test_rewritten_debug_data_gives_the_same_answers(sample, tmp_path, option):
    run("objcopy", option, sample, tmp_path / "sample")
    addresses = instruction_addresses(sample)
    assert lines(tmp_path / "sample", addresses) == lines(sample, addresses)


def test_discarded_code_does_not_lend_its_lines(build):
    body = "x = x * 3 + 1;\n" * 2000
    program = build(f"int main(void) {{ return 0; }}\nint unused(volatile int x) {{\n{body}return x; }}\n",
                    "-ffunction-sections", "-Wl,--gc-sections")
    main = by_name(program)["main"]
    addresses = [f"{address:x}" for address in range(main.address, main.address + main.size)]
    assert set(lines(program, addresses)) == {f"{program}.c:1"}


def test_symbols_are_those_of_nm(sample):
    ours = {function.address: function for function in functions(sample)}
    rows = re.findall(r"^(\w+) (\w+) [TtWi] (.*)", run("nm", "-S", sample).stdout, re.M)
    assert len(rows) >= 7
    for address, size, _ in rows:
        function = ours[int(address, 16)]
        assert function.size == int(size, 16)
        assert function.symbol in [name for other, _, name in rows if other == address]
        assert function.full_name == run("c++filt", "--no-verbose", function.symbol).stdout.strip()


def test_names_positions_and_attributes(sample):
    found = by_name(sample)
    load = found["ns::load"]
    assert (load.full_name, load.symbol) == ("ns::load(char const*)", "_ZN2ns4loadEPKc")
    assert (load.position, load.linkage, load.visibility) == (f"{HERE}/sample.cc:12", 1, 1)
    assert (found["ns::load.cold"].parent, found["ns::load.cold"].flags) == (load.address, COLD)
    assert found["ns::load.cold"].position == load.position
    assert found["ns::twice<long>"].linkage == 3
    assert found["ns::label"].full_name == "ns::label[abi:cxx11](int)"
    assert found["ns::label"].visibility == 4


@pytest.mark.parametrize("symbol, name", [
    ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
    ("_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write"),
    ("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"),
    ("_ZN1a1bEi.isra.0", "a::b.isra.0"),
    ("_Zbroken", "_Zbroken"),
    ("_Z1f" + "P" * 9000 + "i", "_Z1f" + "P" * 9000 + "i"),
], ids=range(6))
def test_short_names(build, symbol, name):
    program = build(f'void f(void) __asm__("{symbol}"); void f(void) {{}} int main(void) {{}}')
    assert by_name(program)[name].symbol == symbol


@pytest.mark.parametrize("flags", [[], ["-Wl,-z,now"], ["-no-pie"], ["-fcf-protection", "-Wl,-z,ibtplt"]])
def test_plt_stubs_are_those_of_objdump(build, flags):
    program = build('#include <stdio.h>\nint main(int n, char **v) { puts(v[0]); return putchar(n); }', *flags)
    stubs = re.findall(r"^(\w+) <(\w+@plt)>:", run("objdump", "-d", program).stdout, re.M)
    ours = {function.address: function.name for function in functions(program) if function.kind == PLT}
    assert len(stubs) >= 2
    assert [ours[int(address, 16)] for address, _ in stubs] == [name for _, name in stubs]


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_static_programs_name_their_indirect_functions(build, flag):
    found = by_name(build("int main(void) {}", flag))
    assert found["strlen@plt"].kind == PLT
    assert found["strlen"].flags & IFUNC


def test_assembly_symbols(build):
    found = functions(build("""
        .globl _start, inner
        _start: nop; nop
        second: ret
        outer: nop
        label: nop
        inner: nop
        .size inner, 1
        ret
        .type outer, @function
        .size outer, 4
        .byte 0x90, 0xcc
        """, "-nostdlib", "-static", language="S"))
    assert [(function.name, function.size, function.flags) for function in found] == [
        ("_start", 2, 0), ("second", 1, 0), ("outer", 2, OVERLAPS), ("inner", 1, OVERLAPS),
        ("outer", 1, OVERLAPS | COLD), (f"program+{found[-1].address:#x}", 2, PADDING)]


def test_static_functions_of_one_name_keep_their_own_cold_parts(build, tmp_path):
    text = "void abort(void); __attribute__((noipa)) static int f(int x) { if (x) abort(); return 1; }\n"
    (tmp_path / "other.c").write_text(text + "int g(int x) { return f(x); }")
    found = functions(build(text + "int main(int x, char **v) { return f(x); }", "-O2", tmp_path / "other.c"))
    parents = [(function.address, function.position) for function in found if function.name == "f"]
    assert len(parents) == 2
    assert [(function.parent, function.position) for function in found if function.name == "f.cold"] == parents


def test_libc_gets_the_names_that_programmers_call():
    found = by_name(library("libc.so.6"))
    assert {"malloc", "free", "puts", "write", "fopen", "strchr", "printf", "_int_malloc"} <= set(found)
    assert re.search(r"malloc\.c:\d+$", found["malloc"].position)
    assert "memcpy@GLIBC_2.2.5" in {function.full_name for function in functions(library("libc.so.6"))}


@pytest.mark.parametrize("keep_section_headers", [True, False])
def test_stripped_code_is_split_by_the_unwind_table(sample, tmp_path, keep_section_headers):
    stripped = tmp_path / "stripped"
    run("strip", sample, "-o", stripped)
    if not keep_section_headers:
        contents = stripped.read_bytes()
        stripped.write_bytes(contents[:40] + bytes(8) + contents[48:60] + bytes(4) + contents[64:])
    whole, found = by_name(sample), by_name(stripped)
    for name in "main", "ns::load", "ns::load.cold":
        function = found[f"stripped+{whole[name].address:#x}"]
        assert (function.size, function.kind, function.flags) == (whole[name].size, UNWIND, whole[name].flags)
    assert found["strlen@plt"].address == whole["strlen@plt"].address


def test_a_library_is_named_by_its_soname(build):
    path = build("static void f(void) {} void g(void) { f(); }", "-shared", "-s", "-Wl,-soname,libx.so.1",
                 name="libx.so.1.2")
    names = [function.name.split("+")[0] for function in functions(path) if function.kind <= UNWIND]
    assert names == ["libx.so.1", "g"]


def split(program, folder):
    """Return a stripped copy that links to its debug file, and that file."""
    stripped, debug = folder / "stripped", folder / "sample.debug"
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program, stripped)
    return stripped, debug


@pytest.mark.parametrize("place", ["sample.debug", ".debug/sample.debug", "extra/sample.debug",
                                   "extra/.build-id/{}.debug"])
def test_separate_debug_files(sample, tmp_path, place):
    stripped, debug = split(sample, tmp_path)
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", sample).stdout)[1]
    debug.rename(tmp_path / "away")
    assert "main" not in by_name(stripped, tmp_path / "extra")
    os.renames(tmp_path / "away", tmp_path / place.format(f"{build_id[:2]}/{build_id[2:]}"))
    addresses = instruction_addresses(sample)
    for _ in "cold", "warm":
        assert by_name(stripped, tmp_path / "extra")["main"] == by_name(sample)["main"]
        assert lines(stripped, addresses, tmp_path / "extra") == lines(sample, addresses)


@pytest.mark.parametrize("build_id", ["none", "sha1"])
def test_the_debug_file_of_another_build_is_refused(build, tmp_path, build_id):
    stripped, debug = split(build("int main(void) {}", f"-Wl,--build-id={build_id}"), tmp_path)
    assert "main" in by_name(stripped)
    run("objcopy", "--only-keep-debug", build("int main(void) { return 1; }", f"-Wl,--build-id={build_id}"), debug)
    assert "main" not in by_name(stripped)


def test_debug_data_shared_by_dwz(sample, tmp_path):
    copies = [shutil.copy(sample, tmp_path / name) for name in ("sample", "twin")]
    run("dwz", "-m", tmp_path / "shared.debug", "-M", "shared.debug", *copies)
    run("objcopy", "--compress-debug-sections", tmp_path / "shared.debug")
    addresses = instruction_addresses(sample)
    assert lines(copies[0], addresses) == lines(sample, addresses)
    assert functions(copies[0]) == functions(sample)


def test_the_cache_is_reused_and_survives_damage(sample, tmp_path, cache):
    stripped, _ = split(sample, tmp_path)
    expected = functions(stripped)
    [stored] = cache.iterdir()
    contents, inode = stored.read_bytes(), stored.stat().st_ino
    assert functions(stripped) == expected
    assert stored.stat().st_ino == inode, "a warm run had something new to save"
    generator = random.Random(1)
    for _ in range(40):
        at = generator.randrange(generator.choice([128, len(contents)]))
        stored.write_bytes(contents[:at] + generator.choice([b"", b"\xff" + contents[at + 1:]]))
        assert functions(stripped) == expected


def test_the_cache_is_bounded(sample, tmp_path, cache):
    cache.mkdir(parents=True)
    for age, name in enumerate(["new", "middle", "old"]):
        (cache / name).touch()
        os.truncate(cache / name, 100 << 20)
        os.utime(cache / name, (1000 - age, 1000 - age))
    functions(split(sample, tmp_path)[0])
    assert {"new", "middle", "old"} - set(os.listdir(cache)) == {"old"}


def test_an_unwritable_cache_is_harmless(sample, tmp_path):
    (tmp_path / "cache").write_text("a file, not a folder")
    assert "main" in by_name(split(sample, tmp_path)[0])


@pytest.mark.parametrize("damage, message", [
    (lambda contents: b"", "is empty"),
    (lambda contents: b"#!/bin/sh\n" * 20, "is not an ELF file"),
    (lambda contents: contents[:4] + b"\1" + contents[5:], "32-bit"),
    (lambda contents: contents[:18] + b"\xb7" + contents[19:], "another processor"),
    (lambda contents: contents[:16] + b"\1" + contents[17:], "an object file"),
    (lambda contents: contents[:100], "truncated"),
    (lambda contents: contents[:5000], "truncated"),
])
def test_bad_files_get_one_line(sample, tmp_path, damage, message):
    (tmp_path / "bad").write_bytes(damage(sample.read_bytes()))
    [line] = inspect("functions", tmp_path / "bad", status=2).stderr.splitlines()
    assert message in line
