/* The image is .text alone. Nothing relocates it, and all its variables start as zero. */
ENTRY(agent_serve)
SECTIONS {
  . = 0;
  .text : { KEEP(*(.header)) *(.text .text.* .rodata .rodata.*) }
  . = ALIGN(4096);
  agent_code_end = .;
  .bss : { *(.bss .bss.* COMMON) }
  . = ALIGN(4096);
  agent_memory_end = .;
  .data : { *(.data .data.* .got) }
  .rela.dyn : { *(.rela.*) }
  ASSERT(SIZEOF(.data) == 0 && SIZEOF(.rela.dyn) == 0, "the agent may have no initialised variable or stored address")
}
