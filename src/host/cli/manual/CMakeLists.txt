add_executable(census-manual main.c)
target_link_libraries(census-manual cli)

set(share ${CMAKE_BINARY_DIR}/share)
set(files ${share}/man/man1/census.1 ${share}/bash-completion/completions/census ${share}/zsh/site-functions/_census)
add_custom_command(OUTPUT ${files} DEPENDS census-manual VERBATIM
  COMMAND ${CMAKE_COMMAND} -E make_directory
          ${share}/man/man1 ${share}/bash-completion/completions ${share}/zsh/site-functions
  COMMAND census-manual ${files})
add_custom_target(manual-files ALL DEPENDS ${files})

install(DIRECTORY ${share}/man ${share}/bash-completion ${share}/zsh DESTINATION share)
# Under /usr, Debian's zsh looks only here.
install(FILES ${share}/zsh/site-functions/_census DESTINATION share/zsh/vendor-completions)
