tt_python_test(profile_command LABELS sanitize)

# The tests compile this themselves, in several ways. The target tells editors and linters its flags.
add_library(profile-test-sources OBJECT EXCLUDE_FROM_ALL planted.c)
