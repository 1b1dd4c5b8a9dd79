#include "analysis/read/stored_names.h"

bool symbols_store(char *const *folders, size_t count)
{
    (void)folders, (void)count;
    return true;
}
