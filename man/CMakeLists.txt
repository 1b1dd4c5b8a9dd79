find_package(Python3 3.9 COMPONENTS Interpreter)
if(NOT Python3_FOUND OR CMAKE_CROSSCOMPILING OR TICKTRAIL_SANITIZE)
  message(STATUS "Leaving out the man pages: they need python3, and a native build with no sanitizer")
  return()
endif()

file(GLOB inputs CONFIGURE_DEPENDS *.py ${PROJECT_SOURCE_DIR}/docs/*.md ${PROJECT_SOURCE_DIR}/include/ticktrail/*.h)
set(pages ${CMAKE_CURRENT_BINARY_DIR}/pages)
add_custom_command(OUTPUT pages.stamp
                   COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generate.py
                           $<TARGET_FILE_DIR:ticktrail-cli> ${PROJECT_VERSION} ${pages}
                   COMMAND ${CMAKE_COMMAND} -E touch pages.stamp
                   DEPENDS ${inputs} ticktrail-cli ticktraild ticktrail ticktrail-runtime
                   COMMENT "Writing the man pages" VERBATIM)
add_custom_target(ticktrail-man ALL DEPENDS pages.stamp)
install(DIRECTORY ${pages}/ DESTINATION ${CMAKE_INSTALL_MANDIR})
