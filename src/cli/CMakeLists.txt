census_library(cli record import export html store analysis profile select base)

add_executable(census main.c)
target_link_libraries(census cli)
target_compile_definitions(census PRIVATE CENSUS_VERSION="${PROJECT_VERSION}")
set_target_properties(census PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
