# What the build needs. Everything that is missing is named in one message, with the Debian package that has it.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_QUIET ON)
set(missing "")

# Sets `result` to whether the source compiles and links with the other arguments. Only a success is remembered, so a
# package that is installed later is found.
function(census_builds result source)
  set(CMAKE_REQUIRED_LIBRARIES ${ARGN})
  check_c_source_compiles("${source}" ${result})
  if(NOT ${result})
    unset(${result} CACHE)
  endif()
endfunction()

# The library must have the function, and the header must declare it.
function(census_require library header function description)
  census_builds(CENSUS_HAS_${library} "#include <${header}>\nint main(void) { void *volatile p = ${function}; return !p; }"
    ${library})
  if(NOT CENSUS_HAS_${library})
    set(missing "${missing}\n  ${description}" PARENT_SCOPE)
  endif()
  set(CENSUS_FUNCTION_OF_${library} ${function} PARENT_SCOPE)
endfunction()

census_builds(CENSUS_HAS_PLATFORM "#include <features.h>
#if !defined __x86_64__ || !defined __linux__ || !__GLIBC_PREREQ(2, 34)
#error
#endif
int main(void) { return 0; }")
if(NOT CENSUS_HAS_PLATFORM)
  string(APPEND missing "\n  glibc 2.34 or later, for x86-64 Linux (libc6-dev)")
endif()

# Distributions put libiberty's headers in a folder of their own, or not.
find_path(CENSUS_LIBIBERTY_INCLUDE demangle.h PATH_SUFFIXES libiberty)
if(CENSUS_LIBIBERTY_INCLUDE)
  set(CMAKE_REQUIRED_INCLUDES ${CENSUS_LIBIBERTY_INCLUDE})
endif()

census_require(Zydis Zydis/Zydis.h ZydisDecoderDecodeFull "Zydis 4.0 or later (libzydis-dev)")
census_require(elf libelf.h elf_begin "elfutils' libelf (libelf-dev)")
census_require(dw elfutils/libdw.h dwarf_begin_elf "elfutils' libdw (libdw-dev)")
census_require(iberty demangle.h cplus_demangle "libiberty (libiberty-dev)")
census_require(sqlite3 sqlite3.h sqlite3_open_v2 "SQLite (libsqlite3-dev)")
census_require(z zlib.h deflate "zlib (zlib1g-dev)")
census_require(deflate libdeflate.h libdeflate_zlib_decompress "libdeflate (libdeflate-dev)")
census_require(zstd zstd.h ZSTD_decompress "Zstandard (libzstd-dev)")
census_require(lzma lzma.h lzma_stream_decoder "XZ Utils' liblzma (liblzma-dev)")
census_require(jansson jansson.h json_loadb "Jansson (libjansson-dev)")

find_file(CENSUS_D3_HIERARCHY d3-hierarchy/dist/d3-hierarchy.min.js
  PATHS /usr/share/nodejs /usr/lib/node_modules /usr/local/lib/node_modules DOC "d3-hierarchy's minified build")
if(NOT CENSUS_D3_HIERARCHY)
  string(APPEND missing "\n  d3-hierarchy (node-d3-hierarchy, or `npm install --global d3-hierarchy`)")
endif()

find_program(CENSUS_ESBUILD esbuild DOC "the bundler of the page's scripts and styles")
if(NOT CENSUS_ESBUILD)
  string(APPEND missing "\n  esbuild (esbuild, or `npm install --global esbuild`)")
endif()

if(missing)
  message(FATAL_ERROR "census needs these, whose Debian packages `make packages-build` installs:${missing}")
endif()

option(CENSUS_ARCHIVES "Link programs with the archives of libraries, where they can be linked" ON)

# Links packaged libraries from their archives, which spares each run their loading, unless one is absent or incomplete:
# Fedora ships few, and Debian 13's libdw.a lacks functions that it calls. libcensus can hold them since it exports none
# of their symbols.
function(census_link_archives name)
  set(archives "")
  set(wanted "")
  foreach(library ${ARGN})
    list(APPEND archives -l:lib${library}.a)
    list(APPEND wanted -Wl,-u,${CENSUS_FUNCTION_OF_${library}})
  endforeach()
  string(MAKE_C_IDENTIFIER "CENSUS_ARCHIVES_${ARGN}" links)
  census_builds(${links} "int main(void) { return 0; }" ${wanted} ${archives} m)
  if(CENSUS_ARCHIVES AND ${links})
    target_link_libraries(${name} INTERFACE ${archives})
  else()
    list(TRANSFORM ARGN PREPEND -l OUTPUT_VARIABLE shared)
    list(JOIN shared " " text)
    message(STATUS "Linking shared libraries for ${text}")
    target_link_libraries(${name} INTERFACE ${shared})
  endif()
endfunction()

# Makes a target look for shared libraries first in lib/census, where scripts/package puts copies: Zydis has no archive.
# Unlike DT_RUNPATH, DT_RPATH comes before LD_LIBRARY_PATH, which is meant for the profiled program, and also serves the
# libraries' own needs. The engine is told that folder when it starts: see raw/launch.c.
function(census_find_bundled name)
  set_target_properties(${name} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../lib/census")
  target_link_options(${name} PRIVATE -Wl,--disable-new-dtags)
endfunction()
