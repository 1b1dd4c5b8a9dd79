pkg_check_modules(UNWINDING REQUIRED IMPORTED_TARGET libdw libelf)

tt_layer(tt-kernel access.c buffers.c cfi.c events.c governor.c image.c link.c procfs.c producer.c queue.c record.c
         recorder.c space.c syscalls.c tasks.c tracefs.c tree.c unwind.c waits.c USES tt-shm PkgConfig::UNWINDING)
