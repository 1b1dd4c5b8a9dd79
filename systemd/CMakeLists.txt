# systemd looks under lib/, whatever the platform's library folder is.
set(TICKTRAIL_SYSTEM_UNIT_DIR lib/systemd/system CACHE STRING "Where the system units go")
set(TICKTRAIL_USER_UNIT_DIR lib/systemd/user CACHE STRING "Where the user units go")
set(TICKTRAIL_SYSUSERS_DIR lib/sysusers.d CACHE STRING "Where the sysusers entry goes")

# A template is filled in while installing, because `cmake --install --prefix` can change where the programs are.
function(tt_install_unit template folder)
  get_filename_component(name ${template} NAME_WLE)
  install(FILES ${template} DESTINATION ${folder} RENAME ${name})
  string(CONFIGURE [[
    get_filename_component(tt_prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
    get_filename_component(tt_folder "@folder@" ABSOLUTE BASE_DIR "${tt_prefix}")
    get_filename_component(tt_bin "@CMAKE_INSTALL_BINDIR@" ABSOLUTE BASE_DIR "${tt_prefix}")
    string(REPLACE "%" "%%" BINDIR "${tt_bin}")
    configure_file("@CMAKE_CURRENT_SOURCE_DIR@/@template@" "$ENV{DESTDIR}${tt_folder}/@name@"
                   @ONLY NO_SOURCE_PERMISSIONS)
  ]] code @ONLY)
  install(CODE "${code}")
endfunction()

tt_install_unit(system/ticktraild.service.in ${TICKTRAIL_SYSTEM_UNIT_DIR})
tt_install_unit(system/ticktrail-metrics.service.in ${TICKTRAIL_SYSTEM_UNIT_DIR})
tt_install_unit(system/ticktrail-export.service.in ${TICKTRAIL_SYSTEM_UNIT_DIR})
tt_install_unit(user/ticktraild.service.in ${TICKTRAIL_USER_UNIT_DIR})
tt_install_unit(user/ticktrail-export.service.in ${TICKTRAIL_USER_UNIT_DIR})
install(FILES system/ticktraild.socket system/ticktrail-metrics.timer ticktrail-export.timer
        DESTINATION ${TICKTRAIL_SYSTEM_UNIT_DIR})
install(FILES user/ticktraild.socket ticktrail-export.timer DESTINATION ${TICKTRAIL_USER_UNIT_DIR})
install(FILES sysusers.conf DESTINATION ${TICKTRAIL_SYSUSERS_DIR} RENAME ticktrail.conf)
