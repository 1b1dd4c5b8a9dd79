/* A line of /proc/self/maps is "START-END ...", in hexadecimal, and its first slash begins the path. */
#include "runtime/trace/maps.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
    uintptr_t bounds[2];
    unsigned field; /* an index into `bounds`, or past them */
    size_t length;  /* of the path so far */
} line_t;

static void take(line_t *line, char letter, char *path, size_t size)
{
    if (line->field < 2 && (letter == '-' || letter == ' '))
        line->field++;
    else if (line->field < 2)
        line->bounds[line->field] =
            line->bounds[line->field] << 4 | (uintptr_t)(letter - (letter > '9' ? 'a' - 10 : '0'));
    else if ((line->length || letter == '/') && line->length < size)
        path[line->length++] = letter;
}

size_t tt_mapped_path(uintptr_t address, char *path, size_t size)
{
    const long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    line_t line = {0};
    bool found = false;
    char text[512];
    for (long count; !found && (count = syscall(SYS_read, fd, text, sizeof text)) > 0;) {
        for (long i = 0; i < count && !found; i++) {
            if (text[i] != '\n')
                take(&line, text[i], path, size);
            else if (!(found = address >= line.bounds[0] && address < line.bounds[1]))
                line = (line_t){0};
        }
    }
    syscall(SYS_close, fd);
    const size_t length = found && line.length < size ? line.length : 0;
    path[length] = '\0';
    return length;
}
