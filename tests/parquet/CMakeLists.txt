tt_test_program(write_table write_table.c LIBS tt-parquet)
tt_test_program(lasting lasting.c LIBS ticktrail-runtime)
tt_test_program(lasting-plain lasting.c LIBS ticktrail)
target_compile_definitions(lasting-plain PRIVATE PLAIN)

foreach(name conversion reading tables windows)
  tt_python_test(${name} LABELS sanitize)
endforeach()
