/* A program that was built for gcc's libgomp, with libomp preloaded in front of it. */
#ifndef TT_ADAPTERS_OPENMP_LIBGOMP_H
#define TT_ADAPTERS_OPENMP_LIBGOMP_H

#include <stdbool.h>

bool libgomp_is_loaded(void);

/* Call as libomp starts, before it reads its settings. */
void libgomp_prepare_runtime(void);

#endif
