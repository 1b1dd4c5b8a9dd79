#ifndef TT_TESTS_FUZZ_PARSERS_H
#define TT_TESTS_FUZZ_PARSERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False if `target` is none of its own. */
bool fuzz_parser(const char *target, const uint8_t *data, size_t size);

#endif
