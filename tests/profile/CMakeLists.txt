tt_python_test(profile_command LABELS sanitize)
tt_python_test(planted_answers)
tt_python_test(planted_runtimes)

# The tests compile this themselves, in several ways. The target tells editors and linters its flags.
add_library(profile-test-sources OBJECT EXCLUDE_FROM_ALL planted.c)
