// The classes of instructions whose operands, accesses and arithmetic the manuals state.
#include "x86/classify.h"

#include <string.h>

#include "unit.h"

enum { STACK = CLASS_STACK_READ | CLASS_STACK_WRITE, SCALAR = CLASS_SCALAR_SIMD, REP = CLASS_REP | CLASS_PREDICATED };

typedef struct {
  const char *form;
  const char *bytes;
  uint16_t read, written, traits, flops, vector_bits;
} Case;

static const Case cases[] = {
    {"push m64", "\xff\x74\x24\x08", 8, 8, STACK, 0, 0},
    {"call m64", "\xff\x10", 8, 8, CLASS_STACK_WRITE | CLASS_BRANCH, 0, 0},
    {"leave", "\xc9", 8, 0, CLASS_STACK_READ, 0, 0},
    {"mov r64, r64", "\x48\x89\xe5", 0, 0, CLASS_SETS_FRAME, 0, 0},
    {"mov m8, r8", "\x88\x45\x08", 0, 1, CLASS_FRAME_WRITE, 0, 0},
    {"repe cmpsw", "\x66\xf3\xa7", 4, 0, REP, 0, 0},
    {"rep stosb", "\xf3\xaa", 0, 1, REP, 0, 0},
    {"ret", "\xf3\xc3", 8, 0, CLASS_STACK_READ | CLASS_BRANCH, 0, 0},
    {"movsd", "\xa5", 4, 4, 0, 0, 0},
    {"lock cmpxchg16b m128", "\xf0\x48\x0f\xc7\x0f", 16, 16, CLASS_ATOMIC, 0, 0},
    {"cmovz r32, m32", "\x0f\x44\x07", 4, 0, CLASS_PREDICATED, 0, 0},
    {"clflush m512", "\x0f\xae\x3f", 0, 0, 0, 0, 0},
    {"fcmovb st, st", "\xda\xc1", 0, 0, CLASS_PREDICATED, 0, 0},
    {"fidivr m16", "\xde\x3f", 2, 0, 0, 1, 0},
    {"fmulp st, st", "\xde\xc9", 0, 0, 0, 1, 0},
    {"fld m80", "\xdb\x2f", 10, 0, 0, 0, 0},
    {"sqrtss xmm, xmm", "\xf3\x0f\x51\xc1", 0, 0, SCALAR, 1, 0},
    {"ucomisd xmm, xmm", "\x66\x0f\x2e\xc1", 0, 0, SCALAR, 0, 0},
    {"cvtsi2sd xmm, r32", "\xf2\x0f\x2a\xc0", 0, 0, SCALAR, 0, 0},
    {"cvttsd2si r32, xmm", "\xf2\x0f\x2c\xc0", 0, 0, 0, 0, 0},
    {"movq xmm, m64", "\xf3\x0f\x7e\x07", 8, 0, 0, 0, 0},
    {"pxor xmm, xmm", "\x66\x0f\xef\xc0", 0, 0, 0, 0, 0},
    {"movapd xmm, xmm", "\x66\x0f\x28\xc1", 0, 0, 0, 0, 0},
    {"movaps m128, xmm", "\x0f\x29\x0c\x24", 0, 16, CLASS_STACK_WRITE, 0, 0},
    {"movups m128, xmm", "\x0f\x11\x0f", 0, 16, 0, 0, 128},
    {"pmaxsd xmm, xmm", "\x66\x0f\x38\x3d\xc1", 0, 0, 0, 0, 128},
    {"paddd xmm, xmm", "\x66\x0f\xfe\xc1", 0, 0, 0, 0, 128},
    {"haddpd xmm, xmm", "\x66\x0f\x7c\xc1", 0, 0, 0, 2, 128},
    {"dpps xmm, xmm, imm8", "\x66\x0f\x3a\x40\xc1\xff", 0, 0, 0, 8, 128},
    {"vfnmsub213sd xmm, xmm, xmm", "\xc4\xe2\xf1\xaf\xc2", 0, 0, SCALAR | CLASS_FMA, 2, 0},
    {"vfmaddsub132ps ymm, ymm, m256", "\xc4\xe2\x75\x96\x07", 32, 0, CLASS_FMA, 16, 256},
    {"vbroadcastsd ymm, m64", "\xc4\xe2\x7d\x19\x07", 8, 0, 0, 0, 256},
    {"vgatherdpd ymm, vm64, ymm", "\xc4\xe2\xed\x92\x04\xcf", 32, 0, 0, 0, 256},
    {"vgatherqps xmm, vm32, xmm", "\xc4\xe2\x69\x93\x04\x8f", 8, 0, 0, 0, 0},
    {"vpscatterdd vm32{k}, zmm", "\x62\xf2\x7d\x49\xa0\x14\x8f", 0, 64, CLASS_MASKED, 0, 512},
    {"vmulpd zmm{k}, zmm, bcst64", "\x62\xf1\xf5\xd9\x59\x07", 8, 0, CLASS_MASKED, 8, 512},
    {"vaddps zmm, zmm, zmm", "\x62\xf1\x74\x78\x58\xc2", 0, 0, 0, 16, 512},
    {"vrsqrt14ps ymm, ymm", "\x62\xe2\x7d\x28\x4e\xc1", 0, 0, 0, 8, 256},
    {"vfmadd231ph zmm, zmm, zmm", "\x62\xf6\x75\x48\xb8\xc2", 0, 0, CLASS_FMA, 64, 512},
};

static void instructions_have_their_classes(void **state) {
  (void)state;
  for (const Case *want = cases; want < cases + sizeof cases / sizeof *cases; want++) {
    InstructionClass got;
    assert_true(classify((const uint8_t *)want->bytes, strlen(want->bytes), &got));
    ClassName name = class_name(&got, NAME_FORM);
    assert_string_equal(name.text, want->form);
    if (got.length != strlen(want->bytes) || got.read_size * got.read_count != want->read ||
        got.write_size != want->written || got.traits != want->traits || got.flops != want->flops ||
        got.vector_bits != want->vector_bits)
      fail_msg("%s: reads %u, writes %u, traits %#x, %u flops, %u bits", want->form, got.read_size * got.read_count,
               got.write_size, got.traits, got.flops, got.vector_bits);
  }
}

static void any_bytes_have_a_sound_class(void **state) {
  (void)state;
  uint64_t seed = 5;
  for (size_t round = 0; round < 200000; round++) {
    static const uint8_t starts[] = {0x62, 0xc4, 0xc5, 0x0f, 0x66, 0xf2};
    uint64_t words[] = {random_next(&seed), random_next(&seed)};
    uint8_t *bytes = (uint8_t *)words;
    if (round % 8 < sizeof starts) bytes[0] = starts[round % 8];
    InstructionClass class;
    bool is_valid = classify(bytes, sizeof words, &class);
    ClassName name = class_name(&class, NAME_FORM);
    assert_int_equal(is_valid, strcmp(name.text, "invalid") != 0);
    assert_in_range(strlen(name.text), 2, sizeof name.text - 2);
    assert_in_range(class.length, 1, 15);
    assert_int_equal(!class.flops, !class.precision);
    assert_in_range(class.lanes, class.flops != 0, 32);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(instructions_have_their_classes),
                                     cmocka_unit_test(any_bytes_have_a_sound_class)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
