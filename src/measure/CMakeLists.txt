add_executable(census-engine main.c)
target_link_libraries(census-engine engine)
target_link_options(census-engine PRIVATE -pie -Wl,-z,now)
set_target_properties(census-engine PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/libexec/census)
