// html_shell: the page's markup, styles and scripts, as web/bundle.cmake joined them, and a NUL.
  .section .rodata
  .globl html_shell
html_shell:
  .incbin SHELL_FILE
  .byte 0

  .section .note.GNU-stack, "", @progbits
