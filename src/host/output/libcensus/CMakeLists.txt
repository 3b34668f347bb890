file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(libcensus SHARED ${sources})
target_link_libraries(libcensus PRIVATE views profile)
census_find_bundled(libcensus)
target_link_options(libcensus PRIVATE
  -Wl,--as-needed -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(libcensus PROPERTIES
  OUTPUT_NAME census SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
