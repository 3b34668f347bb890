# Signal handlers run with the target's FS, where there is no stack canary. Control-flow marks would ask the kernel for
# a shadow stack, which translated returns violate.
add_compile_options(-fno-stack-protector -fcf-protection=none -fno-plt)
census_library(engine x86 raw base)
target_link_options(engine INTERFACE -Wl,--wrap=kernel_call)  # see linux/call_site.c

# Callouts run with the target's vector registers: see callout.h.
file(GLOB called_out calls/*.c)
set_source_files_properties(${called_out} PROPERTIES COMPILE_OPTIONS "-mgeneral-regs-only;-fno-builtin")
