cmake_minimum_required(VERSION 3.20)
project(census VERSION 0.1.0 LANGUAGES C ASM)

option(CENSUS_WERROR "Treat warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")  # assertions stay on
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${CENSUS_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE)
include_directories(src include)

# Makes the current folder's sources a static library that links the other arguments.
function(census_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.S)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

file(GLOB parts CONFIGURE_DEPENDS src/*/CMakeLists.txt)
foreach(part ${parts})
  get_filename_component(folder ${part} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
