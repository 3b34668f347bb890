"""What a program learns of the processor, and what becomes of bytes that are no instruction."""
import signal

import pytest

# Every leaf that announces instructions which Zydis 4.0 knows, less the number of the core that answered.
QUERIES = r"""
    #include <cpuid.h>
    #include <stdio.h>
    int main(void) {
      static const unsigned leaves[][2] = {{0, 0}, {1, 0}, {7, 0}, {0xd, 1}, {0xd, 2}, {0x80000001, 0}};
      for (int i = 0; i < 6; i++) {
        unsigned a, b, c, d;
        __cpuid_count(leaves[i][0], leaves[i][1], a, b, c, d);
        printf("%x %x %x %x\n", a, leaves[i][0] == 1 ? b & 0xffffff : b, c, d);
      }
    }"""

# Runs an instruction of each extension that is announced, in leaf 7, subleaf 1.
NEWEST = r"""
    #include <cpuid.h>
    #define TRY(word, bit, bytes) if (word >> bit & 1) __asm__ volatile(".byte " bytes : : "a"(&cell) : "memory")
    int main(void) {
      static long cell;
      unsigned a = 0, b, c, d = 0;
      __get_cpuid_count(7, 1, &a, &b, &c, &d);
      TRY(a, 0, "0xc4, 0xe2, 0x6f, 0xcb, 0xcb");
      TRY(a, 3, "0x0f, 0x38, 0xfc, 0x00");
      TRY(a, 4, "0xc4, 0xe2, 0x69, 0x50, 0xcb");
      TRY(a, 23, "0xc4, 0xe2, 0xe9, 0xb5, 0xcb");
      TRY(d, 4, "0xc4, 0xe2, 0x68, 0x50, 0xcb");
      TRY(d, 21, "0xd5, 0x18, 0x89, 0xc0");
    }"""


def test_known_features_are_the_hosts(census, build):
    program = build(QUERIES)
    assert census.record(program).stdout == census.native(program).stdout


def test_what_is_announced_runs(census, build):
    census.record(build(NEWEST))
    assert census.json("report")["warnings"] == []


@pytest.mark.parametrize("code", ["c4 e7 f9 b4 c0", "d5 18 89 c0"])
def test_unknown_bytes_are_named(census, build, code):
    listed = ", ".join(f"0x{byte}" for byte in code.split())
    program = build(f'int main(void) {{ __asm__(".byte {listed}"); }}')
    result = census.record(program, status=None)
    assert result.returncode in (-signal.SIGILL, 128 + signal.SIGILL)
    [warning] = [text for text in census.json("report")["warnings"] if f"the bytes {code} " in text]
    offset = int(warning.split(" at ")[1].split()[0], 16)
    assert f" in {program}:" in warning and program.read_bytes()[offset:].startswith(bytes.fromhex(code))
    assert code in result.stderr
