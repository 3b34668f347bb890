// The context switch, and the system calls that C cannot make. See switch.h.
#include <asm/unistd.h>

#include "engine/offsets.h"

#define REGISTER(number) gs:[THREAD_REGISTERS + 8 * number]
#define ALL_BUT_PKRU 0xfffffdff
#define OVERFLOW_IN_SECOND_BYTE 8
#define TRAP_DIRECTION_AND_ALIGNMENT 0x40500

  .intel_syntax noprefix

.macro public name
  .globl \name
  .hidden \name
\name:
.endm

.macro function name
  .type \name, @function
  public \name
.endm

.macro each_register_but_rsp operation
  .set number, 0
  .irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    .if number != 4
      \operation \name, number
    .endif
    .set number, number + 1
  .endr
.endm

.macro load name, number
  mov \name, REGISTER(\number)
.endm

.macro save name, number
  mov REGISTER(\number), \name
.endm

.macro load_vectors
  mov rcx, gs:[THREAD_VECTOR_STATE]
  mov eax, ALL_BUT_PKRU
  mov edx, -1
  xrstor64 [rcx]
  mov rax, gs:[THREAD_FS_BASE]
  wrfsbase rax
.endm

.macro save_vectors
  mov rcx, gs:[THREAD_VECTOR_STATE]
  mov eax, ALL_BUT_PKRU
  mov edx, -1
  xsave64 [rcx]
  rdfsbase rax
  mov gs:[THREAD_FS_BASE], rax
.endm

.macro use_engine_state
  mov rax, [rip + engine_fs_base]
  wrfsbase rax
  ldmxcsr [rip + default_mxcsr]
.endm

.macro load_arguments
  mov rax, rdi
  mov rdi, [rsi]
  mov rdx, [rsi + 16]
  mov r10, [rsi + 24]
  mov r8, [rsi + 32]
  mov r9, [rsi + 40]
  mov rsi, [rsi + 8]
.endm

  .bss
  .balign 8
public engine_fs_base
  .quad 0

  .section .rodata
  .balign 4
default_mxcsr:
  .long 0x1f80

  .text
function switch_enter
  .irp name, rbx, rbp, r12, r13, r14, r15
    push \name
  .endr
  mov gs:[THREAD_ENGINE_RSP], rsp
  mov gs:[THREAD_RESUME], rdi
public switch_enter_check
  cmp dword ptr gs:[THREAD_SIGNAL_PENDING], 0
  jne switch_enter_abort
  load_vectors
  push qword ptr gs:[THREAD_FLAGS]
  each_register_but_rsp load
  popfq
  mov rsp, REGISTER(4)
  jmp qword ptr gs:[THREAD_RESUME]
public switch_enter_end

public switch_enter_abort
  mov rsp, gs:[THREAD_ENGINE_RSP]
  xor ebx, ebx
  jmp .Lreset_flags

function switch_leave
  mov REGISTER(4), rsp
  mov rsp, gs:[THREAD_ENGINE_RSP]
  each_register_but_rsp save
  pushfq
  pop rsi
  mov gs:[THREAD_FLAGS], rsi
  save_vectors
  mov ebx, 1
  test esi, TRAP_DIRECTION_AND_ALIGNMENT
  jz 1f
.Lreset_flags:
  push 2
  popfq
1:
  use_engine_state
  mov eax, ebx
  .irp name, r15, r14, r13, r12, rbp, rbx
    pop \name
  .endr
  ret

// The stack holds the function's distance from here, and above that its argument.
function switch_callout
  pushfq
  mov dword ptr gs:[THREAD_IN_CALLOUT], 1
  each_register_but_rsp save
  test dword ptr [rsp], TRAP_DIRECTION_AND_ALIGNMENT
  jz 1f
  push 2
  popfq
1:
  mov rbx, rsp
  and rsp, -16
  mov rdi, gs:[THREAD_SELF]
  mov esi, [rbx + 24]
  lea rax, [rip + switch_callout]
  add rax, [rbx + 16]
  call rax
  mov rsp, rbx
  each_register_but_rsp load
  mov dword ptr gs:[THREAD_IN_CALLOUT], 0
public switch_callout_ending
  test dword ptr [rsp], TRAP_DIRECTION_AND_ALIGNMENT
  jnz 1f
  movzx eax, byte ptr [rsp + 1]  // popfq would take as long as all the rest
  and al, OVERFLOW_IN_SECOND_BYTE
  add al, 0x80 - OVERFLOW_IN_SECOND_BYTE
  mov ah, [rsp]
  sahf
  pop rax
  mov rax, REGISTER(0)
  jmp switch_callout_return
1:
  popfq
public switch_callout_return
  ret

function switch_save_vectors
  save_vectors
  use_engine_state
  ret

function switch_load_vectors
  load_vectors
  ret

// Both forms keep rbx and rbp on the stack, so that they share one way out.
function switch_syscall
  push rbx
  push rbp
  load_arguments
public switch_syscall_check
  cmp dword ptr gs:[THREAD_SIGNAL_PENDING], 0
  jne switch_syscall_abort
public switch_syscall_instruction
  syscall
.Lmade:
  mov edx, 1
  pop rbp
  pop rbx
  ret
public switch_syscall_abort
  xor edx, edx
  pop rbp
  pop rbx
  ret

function switch_syscall_32
  push rbx
  push rbp
  mov rax, rdi
  mov rbx, [rsi]
  mov rcx, [rsi + 8]
  mov rdx, [rsi + 16]
  mov rdi, [rsi + 32]
  mov rbp, [rsi + 40]
  mov rsi, [rsi + 24]
public switch_syscall_32_check
  cmp dword ptr gs:[THREAD_SIGNAL_PENDING], 0
  jne switch_syscall_abort
public switch_syscall_32_instruction
  int 0x80
  jmp .Lmade

function switch_clone
  push rbx
  push rbp
  mov rbx, rdx
  mov rbp, rcx
  load_arguments
  syscall
  test rax, rax
  jnz 1f
  mov rcx, [rip + engine_fs_base]
  wrfsbase rcx
  test rbx, rbx
  jz 1f
  wrgsbase rbx
  mov rdi, rbx
  call rbp
1:
  pop rbp
  pop rbx
  ret

function switch_exit
  mov rax, rdi
  mov edi, esi
  mov dword ptr gs:[THREAD_AREA_BUSY], 0
  syscall
  ud2

function switch_stack
  mov rsp, rdi
  mov rdi, rdx
  xor ebp, ebp
  call rsi
  ud2

// See linux/call_site.c. It must leave rsp alone, which C does not promise.
function __wrap_kernel_call
  jmp [rip + call_site_routine]

// By a jump, since the call takes its frame from rsp.
function switch_signal_return
  mov edi, __NR_rt_sigreturn
  jmp kernel_call

  .section .note.GNU-stack, "", @progbits
