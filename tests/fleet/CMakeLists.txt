tt_python_test(protocol LABELS sanitize)
tt_python_test(tables LABELS sanitize)
tt_python_test(cluster LABELS rig TIMEOUT 1200)
