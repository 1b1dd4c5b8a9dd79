tt_test_program(record_kernel record_kernel.c LIBS tt-kernel)
