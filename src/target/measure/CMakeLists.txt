# Callouts run with the target's FS and vector registers: see engine/callout.h.
add_compile_options(-fno-stack-protector -fcf-protection=none -fno-plt -mgeneral-regs-only -fno-builtin)
census_library(measure engine runtime)

add_executable(census-engine main.c)
# Whole, since only plug-ins call the functions of census/tool.h.
target_link_libraries(census-engine -Wl,--whole-archive measure -Wl,--no-whole-archive)
target_link_options(census-engine PRIVATE -pie -Wl,-z,now -Wl,--export-dynamic-symbol=census_*)
set_target_properties(census-engine PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/libexec/census)
