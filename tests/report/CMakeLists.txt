tt_python_test(exact_times LABELS sanitize)
tt_python_test(exact_paths LABELS sanitize)
tt_python_test(units_and_diff LABELS sanitize)
