pkg_check_modules(DWARF REQUIRED IMPORTED_TARGET GLOBAL libdw libelf libdeflate libzstd)

# Only the demanglers are taken out of libiberty, whose xcalloc() and xrealloc() would otherwise stand in for ours.
find_library(IBERTY_LIBRARY libiberty.a REQUIRED)
add_custom_command(OUTPUT demanglers.o DEPENDS ${IBERTY_LIBRARY}
                   COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -u cplus_demangle_v3_callback -u rust_demangle_callback
                           ${IBERTY_LIBRARY} -o demanglers.o)

tt_layer(tt-symbols binary.c calls.c debug_file.c debug_sections.c demangle.c eh_frame.c elf_file.c go_table.c lines.c
                    names.c origin.c perf_map.c ranges.c scopes.c symbol_table.c demanglers.o
         USES tt-base PkgConfig::DWARF)
