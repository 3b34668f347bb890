census_library(html compare views profile x86 base)
census_link_archives(html jansson deflate)

set(web ${PROJECT_SOURCE_DIR}/web)
set(shell ${CMAKE_CURRENT_BINARY_DIR}/shell.html)
file(GLOB_RECURSE web_files CONFIGURE_DEPENDS ${web}/*.js ${web}/*.css ${web}/*.html)
add_custom_command(OUTPUT ${shell}
  COMMAND ${CMAKE_COMMAND} -DWEB=${web} -DESBUILD=${CENSUS_ESBUILD} -DD3=${CENSUS_D3_HIERARCHY} -DOUTPUT=${shell}
    -P ${web}/bundle.cmake
  DEPENDS ${web_files} ${web}/bundle.cmake ${CENSUS_D3_HIERARCHY})
set_source_files_properties(shell.S PROPERTIES OBJECT_DEPENDS ${shell} COMPILE_DEFINITIONS "SHELL_FILE=\"${shell}\"")
