tt_test_program(ticker ticker.c LIBS ticktrail)
tt_test_program(no_io_uring no_io_uring.c)
tt_test_program(backlog backlog.c LIBS tt-shm)

tt_python_test(main_job LABELS sanitize)
tt_python_test(run_command LABELS sanitize)
tt_python_test(threads LABELS sanitize)
