# The page's parts are compiled in, as the bytes of a C array.
foreach(part page.html page.css page.js tables.js timeline.js)
  file(READ ${part} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  file(CONFIGURE OUTPUT ${part}.inc CONTENT "${bytes}\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${part})
endforeach()
target_sources(ticktrail-cli PRIVATE page.c timeline.c)
target_include_directories(ticktrail-cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
