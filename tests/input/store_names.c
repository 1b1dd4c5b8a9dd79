/* Stores the names of the runs in its arguments, as the launcher does. */
#include "analysis/read/stored_names.h"

int main(int argc, char **argv)
{
    return !symbols_store(argv + 1, (size_t)argc - 1);
}
