census_library(import base raw binary x86 profile)

# The names of system calls, as array initializers, from the kernel's headers.
foreach(bits 32 64)
  find_file(CENSUS_UNISTD_${bits} asm/unistd_${bits}.h REQUIRED)
  file(STRINGS ${CENSUS_UNISTD_${bits}} names REGEX "^#define __NR_[a-z0-9_]+ [0-9]+$")
  list(TRANSFORM names REPLACE "#define __NR_([a-z0-9_]+) ([0-9]+)" "[\\2] = \"\\1\",\n")
  list(JOIN names "" names)
  file(CONFIGURE OUTPUT syscall_names_${bits}.inc CONTENT "${names}")
endforeach()
target_include_directories(import PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(import PRIVATE CENSUS_VERSION="${PROJECT_VERSION}")
