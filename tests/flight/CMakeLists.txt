tt_test_program(told told.c LIBS ticktrail-static)
tt_python_test(triggers LABELS sanitize)
tt_python_test(windows LABELS sanitize)
tt_python_test(limits LABELS sanitize)
