pkg_check_modules(DWARF REQUIRED IMPORTED_TARGET GLOBAL libdw libelf)
tt_layer(tt-symbols binary.c calls.c demangle.c elf_file.c lines.c USES tt-base PkgConfig::DWARF ${CMAKE_DL_LIBS})
