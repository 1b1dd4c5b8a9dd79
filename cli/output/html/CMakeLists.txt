# The page's parts are compiled in, as the bytes of a C array.
foreach(part page.html page.css page.js tables.js timeline.js)
  file(READ ${part} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  file(CONFIGURE OUTPUT ${part}.inc CONTENT "${bytes}\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${part})
endforeach()
tt_layer(tt-html page.c timeline.c USES tt-json)
target_include_directories(tt-html PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
