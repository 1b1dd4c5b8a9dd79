# The Debian package: cmake --build BUILD --target package

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git" "^${PROJECT_SOURCE_DIR}/build" /ticktrail-out/)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian/Stage.cmake)
set(CPACK_PACKAGE_DESCRIPTION
    "ticktrail records each unit of a program's work, on every core, into CSV,
JSON Lines and a live stream, and reports on waits, overheads and variance.

This package holds the command, the collector and its service, the libraries
and their headers, and the adapters for pthreads, OpenMP and MPI.")

set(CPACK_DEBIAN_PACKAGE_MAINTAINER "" CACHE STRING "Who builds the Debian package, as NAME <ADDRESS>")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# Loaded only on demand: to demangle names, to trace OpenMP built by gcc, and to count through PAPI. The MPI adapter
# uses the MPI library that the traced program brings.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libstdc++6)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libomp5, papi-tools, openmpi-bin, jq, bash-completion")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_LIST_DIR}/debian/)

include(CPack)
