# Defines ticktrail::trace and ticktrail::runtime, and the same with -static.
include(${CMAKE_CURRENT_LIST_DIR}/ticktrail-targets.cmake)
