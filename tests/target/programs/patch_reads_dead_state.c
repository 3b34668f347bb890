// A patch of one byte is seen wherever it lies, and the new code finds the flags and registers that the old one
// ignored.
#include "helpers.h"

typedef long Code(long);

static long after_many_runs(char *code) {
  long result = 0;
  for (int i = 0; i < 9000; i++) result = ((Code *)code)(i);
  return result;
}

// In a row of `length` times cld, each in turn becomes stc.
static int sees_each_byte(char *code, size_t length) {
  memcpy(code, "\x31\xc0", 2);  // xor %eax, %eax
  memset(code + 2, 0xfc, length);
  memcpy(code + 2 + length, "\x0f\x92\xc0\xc3", 4);  // setc %al; ret
  int ok = 1;
  for (size_t i = 0; i < length; i++) {
    ok &= ((Code *)code)(0) == 0;
    code[2 + i] = (char)0xf9;
    ok &= ((Code *)code)(0) == 1;
    code[2 + i] = (char)0xfc;
  }
  return ok;
}

static int keeps_state(char *code, size_t padding) {
  static const char BEFORE[] =
      "\xb8\x01\0\0\0\xb9\x14\0\0\0\x41\xba\x2c\x01\0\0"  // eax = 1; ecx = 20; r10d = 300
      "\xf9\x89\x7c\x24\xf8";                             // stc; mov %edi, -8(%rsp)
  char *patched = (char *)memcpy(code, BEFORE, sizeof BEFORE - 1) + sizeof BEFORE - 1;
  memcpy(patched, "\x31\xc0\x31\xc9\x90", 5);  // xor %eax, %eax; xor %ecx, %ecx; nop
  memset(patched + 5, 0x90, padding);
  patched[5 + padding] = (char)0xc3;
  long before = after_many_runs(code);
  memcpy(patched, "\x11\xc8\x44\x01\xd0", 5);  // adc %ecx, %eax; add %r10d, %eax
  return before == 0 && after_many_runs(code) == 322;
}

int main(void) {
  char *code = map_pages(NULL, 4, RWX, 0);
  int ok = 1;
  for (size_t shift = 0; shift < 8; shift++)
    for (size_t length = 1; length < 40; length += 5, code += 48) ok &= sees_each_byte(code + shift, length);
  check("each byte", ok);
  check("short code", keeps_state(code + 64, 0));
  check("long code", keeps_state(code + 128, 40));
  return failures != 0;
}
