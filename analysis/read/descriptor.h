/* Lets more files be read at once than there are descriptors: the excess are opened anew for each read. */
#ifndef TT_ANALYSIS_READ_DESCRIPTOR_H
#define TT_ANALYSIS_READ_DESCRIPTOR_H

#include <stdbool.h>
#include <stdint.h>

/* The time of birth tells a file from a later one that got its inode. */
typedef struct {
    uint64_t device, inode, born;
} file_identity_t;

/* Raises the soft limit to the hard one. */
void descriptors_allow_many(void);

/* Whether keeping it would leave too few for binaries, temporary files and output. */
bool descriptor_is_scarce(int fd);

bool descriptor_identify(int fd, file_identity_t *identity);

/* Opens the file that `path` was, even if it has been renamed within its folder. -1 with errno ESTALE if it is gone. */
int descriptor_reopen(const char *path, file_identity_t was);

#endif
