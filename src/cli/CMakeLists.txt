census_library(cli record analysis base)
foreach(library import profile select)
  target_link_libraries(cli PUBLIC $<TARGET_NAME_IF_EXISTS:${library}>)
endforeach()

if(NOT EXISTS ${PROJECT_SOURCE_DIR}/src/import/CMakeLists.txt)
  return()  # the executable cannot link without the importer
endif()
add_executable(census main.c)
target_link_libraries(census cli)
target_compile_definitions(census PRIVATE CENSUS_VERSION="${PROJECT_VERSION}")
set_target_properties(census PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
