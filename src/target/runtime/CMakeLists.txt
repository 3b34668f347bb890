# This runs between the target's instructions, with its vector registers and its FS, and without the C library.
add_compile_options(-ffreestanding -mgeneral-regs-only -fno-stack-protector -fcf-protection=none)
census_library(runtime base)
