// A stand-in for the kernel's vDSO, whose functions make system calls. It is a whole ELF image, spelt out so that the
// dynamic linker does the same work on it whichever kernel runs and whichever linker built census.
#include <sys/syscall.h>

#define FUNCTIONS clock_gettime, gettimeofday, time, clock_getres, getcpu
#define FUNCTION_COUNT 5
#define AT(label) (label - vdso_image)

#define PT_LOAD 1
#define PT_DYNAMIC 2
#define PT_GNU_EH_FRAME 0x6474e550
#define READ 4
#define READ_AND_EXECUTE 5
#define TEXT_SECTION 1
#define NAMES_SECTION 3
#define IS_BASE 1
#define VERSION_BYTES 28

.macro segment type, flags, start, end, alignment
  .long \type, \flags
  .quad AT(\start), AT(\start), AT(\start), \end - \start, \end - \start, \alignment
.endm

.macro section name, type, flags, start, end, link=0, info=0, entry_size=0
  .long \name - names, \type
  .quad \flags, AT(\start), AT(\start), \end - \start
  .long \link, \info
  .quad 1, \entry_size
.endm

.macro version index, flags, hash, name, next
  .short 1, \flags, \index, 1
  .long \hash, VERSION_BYTES - 8, \next
  .long \name - names, 0
.endm

.macro function name, number
  .balign 16
code_\name:
  mov $\number, %eax
  syscall
  ret
end_\name:
.endm

  .section .rodata
  .globl vdso_image, vdso_image_end
  .hidden vdso_image, vdso_image_end
  .balign 16
vdso_image:
  .ascii "\177ELF\2\1\1\0\0\0\0\0\0\0\0\0"
  .short 3, 62  // a shared object for x86-64
  .long 1
  .quad 0, AT(segments), AT(sections)
  .long 0
  .short 64, 56, 3, 64, 5, NAMES_SECTION  // the sizes and numbers of headers

segments:
  segment PT_LOAD, READ_AND_EXECUTE, vdso_image, sections, 4096
  segment PT_DYNAMIC, READ, dynamic, symbols, 8
  segment PT_GNU_EH_FRAME, READ, frame_index, frames, 4

dynamic:
  .quad 14, own_name - names  // DT_SONAME
  .quad 4, AT(hash)           // DT_HASH
  .quad 5, AT(names)          // DT_STRTAB
  .quad 6, AT(symbols)        // DT_SYMTAB
  .quad 10, names_end - names // DT_STRSZ
  .quad 11, 24                // DT_SYMENT
  .quad 0x6ffffff0, AT(symbol_versions)  // DT_VERSYM
  .quad 0x6ffffffc, AT(versions)         // DT_VERDEF
  .quad 0x6ffffffd, 2                    // DT_VERDEFNUM
  .quad 0, 0

symbols:
  .zero 24
.irp name, FUNCTIONS
  .long name_\name - names
  .byte 0x12, 0  // a global function
  .short TEXT_SECTION
  .quad AT(code_\name), end_\name - code_\name
.endr

hash:  // one bucket, whose chain has every symbol
  .long 1, FUNCTION_COUNT + 1, 1
  .long 0, 2, 3, 4, 5, 0

versions:  // Go's runtime cannot do without them
  version 1, IS_BASE, 0x0deebfa1, own_name, VERSION_BYTES
  version 2, 0, 0x03ae75f6, version_name, 0

symbol_versions:
  .short 0
  .fill FUNCTION_COUNT, 2, 2

frame_index:
  .byte 1, 0x1b, 0x03, 0x3b  // the version, and the encodings of what follows
  .long frames - ., FUNCTION_COUNT
.irp name, FUNCTIONS
  .long code_\name - frame_index, frame_\name - frame_index
.endr

frames:  // all share one rule: the return address is on top of the stack
  .long 20, 0
  .byte 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0
.irp name, FUNCTIONS
frame_\name:
  .long 16
  .long . - frames
  .long code_\name - .
  .long end_\name - code_\name, 0
.endr
  .long 0

names:
  .byte 0
own_name: .asciz "linux-vdso.so.1"
version_name: .asciz "LINUX_2.6"
text_name: .asciz ".text"
symbols_name: .asciz ".dynsym"
names_name: .asciz ".dynstr"
frames_name: .asciz ".eh_frame"
.irp name, FUNCTIONS
name_\name: .asciz "__vdso_\name"
.endr
names_end:

  .balign 16
text:
  function clock_gettime, SYS_clock_gettime
  function gettimeofday, SYS_gettimeofday
  function time, SYS_time
  function clock_getres, SYS_clock_getres
  function getcpu, SYS_getcpu

  .balign 8
sections:
  .zero 64
  section text_name, 1, 6, text, sections
  section symbols_name, 11, 2, symbols, hash, NAMES_SECTION, 1, 24
  section names_name, 3, 2, names, names_end
  section frames_name, 1, 2, frames, names
vdso_image_end:

  .section .note.GNU-stack, "", @progbits
