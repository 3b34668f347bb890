# tests/.../LIBRARY/NAME_test.c is a cmocka program that links that library. It is built as tests/LIBRARY_NAME_test, and
# test_units.py runs it.
add_custom_target(unit-tests)
file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS *_test.c)
foreach(source ${unit_tests})
  get_filename_component(folder ${source} DIRECTORY)
  get_filename_component(folder ${folder} NAME)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${folder}_${name} ${source})
  target_include_directories(${folder}_${name} PRIVATE .)
  target_link_libraries(${folder}_${name} ${folder} cmocka)
  add_dependencies(unit-tests ${folder}_${name})
endforeach()

# tests/fuzz/NAME_fuzz.c is a libFuzzer target that links the folders whose headers it includes. Outside a fuzzing
# build it is only compiled, so that it cannot rot.
add_custom_target(fuzzers)
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*_fuzz.c)
foreach(source ${fuzzers})
  get_filename_component(name ${source} NAME_WE)
  if(CENSUS_FUZZ)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name})
  else()
    add_library(${name} OBJECT ${source})
    add_dependencies(unit-tests ${name})
  endif()
  file(STRINGS ${source} folders REGEX "^#include \"[a-z0-9]+/")
  list(TRANSFORM folders REPLACE "^#include \"([a-z0-9]+)/.*" "\\1")
  if(name STREQUAL loader_fuzz)  # the engine's library would replace malloc
    list(REMOVE_ITEM folders engine)
    target_sources(${name} PRIVATE ../src/target/engine/loader/program.c ../src/target/engine/loader/elf_image.c)
  endif()
  target_link_libraries(${name} ${folders})
endforeach()

add_executable(binary_inspect host/binary/inspect.c)
target_link_libraries(binary_inspect binary)
add_dependencies(unit-tests binary_inspect)

add_executable(import_raw host/record/import/import_raw.c)
target_link_libraries(import_raw import)
add_dependencies(unit-tests import_raw)
