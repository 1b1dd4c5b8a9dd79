add_subdirectory(symbols)
add_subdirectory(read)
add_subdirectory(model)
