# Joins the page's sources into one file, so that building needs no JavaScript tools.
#   cmake -DWEB=FOLDER -DD3=FILE -DOUTPUT=FILE -P bundle.cmake
#
# The modules become one. So top-level names must be unique, imports may not rename, and only main.js, which comes
# last, may use an import while it loads.
file(GLOB_RECURSE modules ${WEB}/*.js)
list(REMOVE_ITEM modules ${WEB}/main.js)
foreach(module ${modules} ${WEB}/main.js)
  file(READ ${module} text)
  string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND SCRIPT "${text}")
endforeach()

file(GLOB sheets ${WEB}/styles/*.css)
foreach(sheet ${sheets})
  file(READ ${sheet} text)
  string(APPEND STYLE "${text}")
endforeach()

file(READ ${D3} LAYOUTS)
file(READ ${WEB}/page.html page)
string(CONFIGURE "${page}" page @ONLY)
file(WRITE ${OUTPUT} "${page}")
