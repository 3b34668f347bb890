# Makes the page's shell: page.html with the scripts and the styles in it.
#   cmake -DWEB=FOLDER -DESBUILD=PROGRAM -DD3=FILE -DOUTPUT=FILE -P bundle.cmake
function(bundle result entry)
  execute_process(COMMAND ${ESBUILD} ${WEB}/${entry} --bundle --minify --log-level=warning ${ARGN}
    OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

bundle(SCRIPT main.js --format=esm)
bundle(STYLE styles/all.css)
file(READ ${D3} LAYOUTS)  # as it is, with its notice of copyright
configure_file(${WEB}/page.html ${OUTPUT} @ONLY)
file(TOUCH ${OUTPUT})
