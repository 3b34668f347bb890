cmake_minimum_required(VERSION 3.20)
project(census VERSION 0.2.0 LANGUAGES C ASM)

option(CENSUS_WERROR "Treat warnings as errors" OFF)
option(CENSUS_FUZZ "Build for libFuzzer, with ASan and UBSan; needs clang" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")  # assertions stay on
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${CENSUS_WERROR}>:-Werror>)
# These keep the kinds of address in base/address.h apart.
add_compile_options(-Werror=enum-conversion -Werror=int-conversion -Werror=incompatible-pointer-types)
add_compile_definitions(_GNU_SOURCE)
# A header is included by the name of its library, as in "base/map.h", so each folder of libraries is a root.
set(LIBRARY_ROOTS src/common src/target src/host src/host/record src/host/output)
include_directories(${LIBRARY_ROOTS} include)
# Whatever the umask, every user can run what is installed.
set(OPEN_TO_ALL OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS ${OPEN_TO_ALL})
include(scripts/dependencies.cmake)
if(CENSUS_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# Makes the current folder's sources a static library that links the other arguments.
function(census_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.S)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

list(TRANSFORM LIBRARY_ROOTS APPEND /*/CMakeLists.txt OUTPUT_VARIABLE patterns)
file(GLOB parts CONFIGURE_DEPENDS ${patterns})
foreach(part ${parts})
  get_filename_component(folder ${part} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

file(GLOB tools CONFIGURE_DEPENDS tools/*.c)
foreach(source ${tools})
  get_filename_component(name ${source} NAME_WE)
  add_library(tool-${name} MODULE ${source})
  set_target_properties(tool-${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/census)
endforeach()

# The build tree has the installed layout, since census finds its parts relative to its own executable.
configure_file(scripts/census.pc.in lib/pkgconfig/census.pc @ONLY)
if(NOT CMAKE_BINARY_DIR STREQUAL CMAKE_SOURCE_DIR)
  file(CREATE_LINK ${CMAKE_SOURCE_DIR}/include ${CMAKE_BINARY_DIR}/include SYMBOLIC)
endif()
install(DIRECTORY ${CMAKE_BINARY_DIR}/bin ${CMAKE_BINARY_DIR}/libexec DESTINATION . FILE_PERMISSIONS ${OPEN_TO_ALL})
install(DIRECTORY ${CMAKE_BINARY_DIR}/lib DESTINATION . PATTERN "*.so*" PERMISSIONS ${OPEN_TO_ALL})
install(DIRECTORY include DESTINATION .)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/census)
install(DIRECTORY docs DESTINATION share/doc/census)
include(scripts/package.cmake)

add_subdirectory(tests EXCLUDE_FROM_ALL)
