# The page's parts are compiled in as they are, so a build needs no JavaScript tools.
function(read_as_array path result)
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  set(${result} "{${bytes}0}" PARENT_SCOPE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endfunction()

read_as_array(page.html markup)
read_as_array(page.css style)
file(GLOB paths CONFIGURE_DEPENDS script/*.js)
foreach(path ${paths})
  get_filename_component(name ${path} NAME_WE)
  read_as_array(${path} text)
  string(APPEND modules "{\"${name}\", (const unsigned char[])${text}},\n")
endforeach()
file(CONFIGURE OUTPUT parts.inc CONTENT "static const unsigned char markup[] = ${markup}, style[] = ${style};
static const module_t modules[] = {${modules}};
")

tt_layer(tt-html bins.c flame.c gather.c gauges.c heat.c items.c ledger.c pack.c page.c path.c timeline.c USES tt-json)
target_include_directories(tt-html PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
