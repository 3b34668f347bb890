census_library(base)

# Callouts look objects up with the target's vector registers: see engine/callout.h.
set_source_files_properties(object_map.c PROPERTIES COMPILE_OPTIONS "-mgeneral-regs-only;-fno-builtin")

if(CENSUS_FUZZ)  # glibc's <sys/platform/x86.h> shifts into an int's sign bit
  set_source_files_properties(cpu_level.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=shift-base)
endif()
