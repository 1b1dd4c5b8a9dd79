tt_python_test(data LABELS sanitize)
tt_python_test(gestures)
tt_python_test(long_runs)
tt_python_test(real_runs)
