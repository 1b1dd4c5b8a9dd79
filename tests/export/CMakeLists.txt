tt_python_test(in_perfetto TIMEOUT 900)
tt_python_test(in_pprof LABELS sanitize)
