# What `cmake --install` puts where. No file names the prefix, so the tree can be moved; the adapters, the units and the
# man pages have their rules in their own folders.

set_target_properties(ticktrail-runtime PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS ticktrail ticktrail-static ticktrail-runtime ticktrail-runtime-static EXPORT ticktrail
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ticktrail TYPE INCLUDE)

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ticktrail)
write_basic_package_version_file(ticktrail-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT ticktrail NAMESPACE ticktrail:: FILE ticktrail-targets.cmake DESTINATION ${package_folder})
install(FILES cmake/ticktrail-config.cmake ${PROJECT_BINARY_DIR}/ticktrail-config-version.cmake
        DESTINATION ${package_folder})

function(tt_install_pkg_config library pc_description pc_requires)
  list(TRANSFORM ARGN PREPEND " " OUTPUT_VARIABLE pc_flags)
  if(IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR})
    set(pc_prefix ${CMAKE_INSTALL_PREFIX})
  else()
    file(RELATIVE_PATH up /prefix/${CMAKE_INSTALL_LIBDIR}/pkgconfig /prefix)
    string(REGEX REPLACE "/$" "" pc_prefix "\${pcfiledir}/${up}")
  endif()
  # An absolute folder replaces the prefix.
  cmake_path(APPEND pc_libdir "\${prefix}" ${CMAKE_INSTALL_LIBDIR})
  cmake_path(APPEND pc_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})
  configure_file(cmake/ticktrail.pc.in ${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

tt_install_pkg_config(ticktrail "Records spans, marks, gauges and a scheduler's events" "")
tt_install_pkg_config(ticktrail-runtime "Traced user-level threads, channels and tasks" "ticktrail >= ${PROJECT_VERSION}"
                      -fstack-clash-protection)

if(TICKTRAIL_PROGRAMS)
  install(TARGETS ticktrail-cli ticktraild)
  foreach(program ticktrail ticktraild)
    install(FILES completion/ticktrail.bash RENAME ${program}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  endforeach()
  file(GLOB top_pages README.md LICENSE)
  install(FILES ${top_pages} TYPE DOC)
  install(DIRECTORY docs examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)
  add_subdirectory(man)
endif()
