tt_test_program(segment_v1 segment_v1.c)
tt_python_test(old_programs_still_work LABELS sanitize)

# A sanitizer's build is not one that anybody installs.
if(NOT TICKTRAIL_SANITIZE)
  foreach(test completion_follows_help interface_is_kept old_libc_is_refused)
    tt_python_test(${test})
  endforeach()
  foreach(test installed_tree_works package_is_whole subproject_is_modest)
    tt_python_test(${test} TIMEOUT 900)
  endforeach()
  tt_python_test(clean_system_follows_the_docs LABELS rig TIMEOUT 2400)
endif()
