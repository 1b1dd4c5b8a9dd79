#include "cli/launch/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

static void let_go(int fd)
{
    const int null = fd <= STDERR_FILENO ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
    if (null < 0) {
        close(fd);
    } else if (null != fd) {
        dup3(null, fd, O_CLOEXEC);
        close(null);
    }
}

static descriptors_t open_descriptors(void)
{
    descriptors_t found = {0};
    DIR *const listing = opendir("/proc/self/fd");
    if (!listing)
        return found;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const int fd = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd != dirfd(listing))
            VECTOR_PUSH(&found, fd);
    }
    closedir(listing);
    return found;
}

descriptors_t descriptors_inherited(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            let_go(fd);
    descriptors_t all = open_descriptors();
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i] != STDERR_FILENO && fcntl(all.items[i], F_GETFD) == 0)
            all.items[count++] = all.items[i];
    all.count = count;
    return all;
}

void descriptors_let_go(descriptors_t *descriptors)
{
    for (size_t i = 0; i < descriptors->count; i++)
        let_go(descriptors->items[i]);
    VECTOR_FREE(descriptors);
}

void descriptors_keep_only(int kept, bool keep_standard_error)
{
    descriptors_t all = open_descriptors();
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i] != kept && (all.items[i] != STDERR_FILENO || !keep_standard_error))
            let_go(all.items[i]);
    VECTOR_FREE(&all);
}
