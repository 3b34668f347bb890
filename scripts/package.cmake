# What `make package` builds: a Debian package, and a tarball of the sources.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "the census authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profiler that counts exactly what a program executes")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "census runs an unmodified x86-64 program under a binary translator, and counts
the instructions of each function, line and call path. It needs no rebuild,
no root and no performance counters.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "git, libc6-dbg")  # for `census store`, and for the C library's own names

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME census-${PROJECT_VERSION})
set(CPACK_VERBATIM_VARIABLES ON)
string(REGEX REPLACE "[][+.*?()^$|]" "\\\\\\0" root ${CMAKE_SOURCE_DIR})
string(REGEX REPLACE "[][+.*?()^$|]" "\\\\\\0" build ${CMAKE_BINARY_DIR})
set(CPACK_SOURCE_IGNORE_FILES "^${build}/" "^${root}/(build|node_modules|\\.git)(/|$)"
  "^${root}/(.*/)?(__pycache__|\\.mypy_cache|\\.pytest_cache|census\\.data)")
include(CPack)
