# Run by CPack on the staged files: what Debian asks for beyond `cmake --install`.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

if(NOT CPACK_DEBIAN_PACKAGE_MAINTAINER MATCHES "^[^ <>\n][^<>\n]* <[^ <>@\n]+@[^ <>@\n]+>$")
  message(FATAL_ERROR "The Debian package needs a maintainer's name and e-mail address, and has "
                      "\"${CPACK_DEBIAN_PACKAGE_MAINTAINER}\". Give yours with:\n"
                      "  cmake -DCPACK_DEBIAN_PACKAGE_MAINTAINER='NAME <ADDRESS>' BUILD_FOLDER")
endif()

set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
file(RENAME ${share}/doc/ticktrail/LICENSE ${share}/doc/ticktrail/copyright)
if(EXISTS ${share}/man)
  execute_process(COMMAND gzip -9nr ${share}/man COMMAND_ERROR_IS_FATAL ANY)
endif()
# Whatever the builder's umask was.
execute_process(COMMAND chmod -R u+w,go-w,a+rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
