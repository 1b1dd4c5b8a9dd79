tt_test_program(read_events read_events.c LIBS tt-cli-base tt-shm)
tt_python_test(variance LABELS sanitize)
