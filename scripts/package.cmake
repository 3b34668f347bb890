# The tarball of the sources. scripts/package writes the rest of what `make package` builds.
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME census-${PROJECT_VERSION})
set(CPACK_VERBATIM_VARIABLES ON)
string(REGEX REPLACE "[][+.*?()^$|]" "\\\\\\0" root ${CMAKE_SOURCE_DIR})
string(REGEX REPLACE "[][+.*?()^$|]" "\\\\\\0" build ${CMAKE_BINARY_DIR})
set(CPACK_SOURCE_IGNORE_FILES "^${build}/" "^${root}/(build|node_modules|\\.git)(/|$)"
  "^${root}/(.*/)?(__pycache__|\\.mypy_cache|\\.pytest_cache|census\\.data)")
include(CPack)
