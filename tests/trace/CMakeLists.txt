tt_test_program(storm storm.c LIBS ticktrail)
tt_test_program(check_storm check_storm.c)
tt_test_program(scenes scenes.c LIBS ticktrail)
tt_test_program(scenes-static scenes.c LIBS ticktrail-static)

tt_python_test(calls LABELS sanitize)
tt_python_test(storms LABELS sanitize TIMEOUT 600)
tt_python_test(system_calls)
