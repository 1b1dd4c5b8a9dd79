tt_test_program(signal_log signal_log.c)

foreach(name signals inheritance)
  tt_python_test(${name} LABELS sanitize)
endforeach()
