// The image's header, and the ways into the agent. See raw/probes.h for their conventions.
#include <sys/syscall.h>

  .intel_syntax noprefix
  .section .header, "ax"
  .globl agent_image
  .hidden agent_image, agent_code_end, agent_memory_end
agent_image:
  .asciz "CENSUSAGENT0001"
  .long agent_code_end - agent_image, agent_memory_end - agent_image
  .long agent_serve - agent_image, served - agent_image, first_hook - agent_image, agent_adopt - agent_image

.macro function name
  .globl \name
  .hidden \name
  .type \name, @function
  .p2align 4
\name:
.endm

// The registers of a hook: 16 slots in the order of their encodings, the flags, and what the stub pushed.
.set FLAGS, 16 * 8
.set PUSHED_RSI, FLAGS + 8
.set PUSHED_RDI, PUSHED_RSI + 16
.set TARGET, PUSHED_RDI + 8
.set PROGRAM_STACK, TARGET + 8 + 128

// Leaves the slots' address in rdx and rbx, and the stack aligned. popf is slow, so sahf brings the flags back.
.macro save
  pushfq
  lea rsp, [rsp - FLAGS]
  .set slot, 0
  .irp register, rax, rcx, rdx, rbx, none, rbp, none, none, r8, r9, r10, r11, r12, r13, r14, r15
    .ifnc \register, none
      mov [rsp + slot], \register
    .endif
    .set slot, slot + 8
  .endr
  mov rbx, rsp
  mov rdx, rsp
  lea rax, [rsp + PROGRAM_STACK]
  mov [rsp + 4 * 8], rax
  and rsp, -16
  test byte ptr [rbx + FLAGS + 1], 4
  jz 1f
  cld
1:
.endm

function agent_hook
  save
  mov rax, [rbx + PUSHED_RSI]
  mov [rbx + 6 * 8], rax
  mov rax, [rbx + PUSHED_RDI]
  mov [rbx + 7 * 8], rax
  mov rcx, [rbx + TARGET]
  call hook_run
.macro restore
  mov rsp, rbx
  mov ecx, [rsp + FLAGS]
  test ch, 4  // the direction flag
  jz 1f
  std
1:
  mov ah, cl
  mov al, ch
  and al, 8  // the overflow flag
  add al, 0x78
  sahf
  .set slot, 0
  .irp register, rax, rcx, rdx, rbx, none, none, none, none, r8, r9, r10, r11
    .ifnc \register, none
      mov \register, [rsp + slot]
    .endif
    .set slot, slot + 8
  .endr
  lea rsp, [rsp + PUSHED_RSI]
.endm
leave_hook:
  restore
  pop rsi
  ret

function agent_leave_hook
  mov rbx, rdi
  mov rbp, [rbx + 5 * 8]
  .irp number, 12, 13, 14, 15
    mov r\number, [rbx + \number * 8]
  .endr
  jmp leave_hook

// This runs in the copy of the image that a rewritten file holds.
first_hook:
  push rcx
  mov rcx, [rsi]
  jrcxz 2f
  pop rcx
  jmp [rsi]
2:
  pop rcx
  save
  push rdi
  push rsi
  mov rdi, rsi
  call boot
  pop rsi
  pop rdi
  restore
  jmp [rsi]

// The hook of a file for which there is no agent.
function agent_no_hook
  pop rsi
  ret

// Calls the hook as a stub does, with the index in edi and the link in rsi.
function agent_try_hook
  lea rsp, [rsp - 128 - 8]
  push rdi
  call 1f
  pop rdi
  lea rsp, [rsp + 128 + 8]
  ret
1:
  push rsi
  jmp [rsi]

function agent_serve
  mov rdi, rsp
  call serve
  mov rdi, rax
  mov eax, SYS_getpid
  syscall
served:
  mov eax, SYS_rt_sigprocmask
  mov edi, 2  // SIG_SETMASK
  mov rsi, rsp
  xor edx, edx
  mov r10d, 8
  syscall
  // The first word is the mask, and rsp comes later.
  .irp register, rax, rax, rcx, rdx, rbx, rbp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    pop \register
  .endr
  iretq

// Stands in for the function that a program hands to atexit. glibc passes the exit status as a second argument.
function agent_at_exit
  push rax
  mov edi, esi
  call notice_at_exit
  pop rcx
  test rax, rax
  jz 1f
  jmp rax
1:
  ret

function agent_return_from_signal
  mov rax, SYS_rt_sigreturn
  syscall

function memcpy
  mov rax, rdi
  mov rcx, rdx
  rep movsb
  ret

function memset
  xchg eax, esi
  mov rsi, rdi
  mov rcx, rdx
  rep stosb
  mov rax, rsi
  ret

function strlen
  mov rax, -1
1:
  inc rax
  cmp byte ptr [rdi + rax], 0
  jne 1b
  ret

function memcmp
  xor eax, eax
  mov rcx, rdx
  repe cmpsb
  seta al
  sbb eax, 0
  ret

  .section .note.GNU-stack, "", @progbits
