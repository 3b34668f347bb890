census_library(base)

if(CENSUS_FUZZ)  # glibc's <sys/platform/x86.h> shifts into an int's sign bit
  set_source_files_properties(cpu_level.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=shift-base)
endif()
