// A processor that has every extension announces one exactly when the decoder takes its instructions.
#include "x86/features.h"

#include <string.h>

#include "unit.h"
#include "x86/decode.h"

static const Cpuid EVERYTHING = {UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX};

typedef struct {
  const char *name;
  bool in_edx;
  int bit;  // of leaf 7, subleaf 1
  const char *bytes;
} Case;

// These are not the instructions that features.c asks about. objdump gave their names.
static const Case cases[] = {
    {"vsha512rnds2", false, 0, "\xc4\xe2\x6f\xcb\xcb"},
    {"vsm3msg2", false, 1, "\xc4\xe2\x69\xda\xcb"},
    {"vsm4rnds4", false, 2, "\xc4\xe2\x6b\xda\xcb"},
    {"axor", false, 3, "\xf3\x0f\x38\xfc\x0b"},
    {"vpdpbusd", false, 4, "\xc4\xe2\x69\x50\xcb"},
    {"vdpbf16ps", false, 5, "\x62\xf2\x6e\x48\x52\xcb"},
    {"cmpexadd", false, 7, "\xc4\xe2\x69\xe4\x0b"},
    {"tdpfp16ps", false, 21, "\xc4\xe2\x63\x5c\xca"},
    {"vpmadd52huq", false, 23, "\xc4\xe2\xed\xb5\xcb"},
    {"vpdpbuud", true, 4, "\xc4\xe2\x68\x50\xcb"},
    {"vbcstnesh2ps", true, 5, "\xc4\xe2\x79\xb1\x0b"},
    {"tcmmrlfp16ps", true, 8, "\xc4\xe2\x60\x6c\xca"},
    {"vpdpwuud", true, 10, "\xc4\xe2\x68\xd2\xcb"},
    {"mov r16, rax", true, 21, "\xd5\x18\x89\xc0"},
    {"add rcx, rdx, rbx", true, 21, "\x62\xf4\xf4\x18\x01\xda"},
};

static void announces_what_decodes(void **state) {
  (void)state;
  Decoder *decoder = decoder_new();
  Cpuid answer = features_keep_known(7, 1, EVERYTHING);
  for (const Case *each = cases; each < cases + sizeof cases / sizeof *cases; each++) {
    Instruction instruction;
    bool decodes = decode(decoder, (const uint8_t *)each->bytes, strlen(each->bytes), &instruction) == DECODE_OK;
    if (((each->in_edx ? answer.edx : answer.eax) >> each->bit & 1) != decodes) fail_msg("%s", each->name);
  }
  decoder_free(decoder);
}

static void hides_what_it_cannot_judge(void **state) {
  (void)state;
  enum { MOVRS = 31, UNASSIGNED = 13, AVX10 = 19, APX_STATE = 19, AMX_FP8 = 4 };
  Cpuid answer = features_keep_known(7, 1, EVERYTHING);
  assert_false(answer.eax >> MOVRS & 1);
  assert_false(answer.eax >> UNASSIGNED & 1);
  assert_false(answer.edx >> AVX10 & 1);
  assert_int_equal(features_keep_known(0x24, 0, EVERYTHING).ebx, 0);
  assert_false(features_keep_known(0xd, 0, EVERYTHING).eax >> APX_STATE & 1);
  assert_false(features_keep_known(0x1e, 1, EVERYTHING).eax >> AMX_FP8 & 1);
}

static void adds_nothing_and_keeps_the_rest(void **state) {
  (void)state;
  assert_int_equal(features_keep_known(7, 1, (Cpuid){0}).eax, 0);
  const uint32_t untouched[][2] = {{0, 0}, {1, 0}, {4, 1}, {7, 0}, {0xd, 1}, {0xd, 19}, {0x80000001, 0}};
  for (size_t i = 0; i < sizeof untouched / sizeof *untouched; i++) {
    Cpuid answer = features_keep_known(untouched[i][0], untouched[i][1], EVERYTHING);
    assert_memory_equal(&answer, &EVERYTHING, sizeof answer);
  }
  assert_int_equal(features_keep_known(0xd, 0, EVERYTHING).ebx, UINT32_MAX);  // xsave still writes that much
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(announces_what_decodes),
                                     cmocka_unit_test(hides_what_it_cannot_judge),
                                     cmocka_unit_test(adds_nothing_and_keeps_the_rest)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
