census_library(cli launch import export html compare views profile select base)
target_compile_definitions(cli PUBLIC CENSUS_VERSION="${PROJECT_VERSION}")

add_executable(census main.c)
target_link_libraries(census cli)
census_find_bundled(census)
set_target_properties(census PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
# Alone in its folder, so that only those who put that on PATH get it.
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/libexec/census/bin)
file(CREATE_LINK ../../../bin/census ${CMAKE_BINARY_DIR}/libexec/census/bin/valgrind SYMBOLIC)

add_subdirectory(manual)
