#include "shm/handshake.h"

#include "shm/segment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool add_place(tt_places_t *places, const char *folder, const char *path)
{
    struct sockaddr_un *const address = &places->address[places->count];
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    const int length =
        snprintf(address->sun_path, sizeof address->sun_path, "%s%s%s", folder, *folder ? "/" : "", path);
    if (length < 0 || (size_t)length >= sizeof address->sun_path)
        return false;
    places->count++;
    return true;
}

bool tt_find_places(const char *path, tt_places_t *places)
{
    places->count = 0;
    if (!path)
        path = secure_getenv("TICKTRAIL_SOCKET");
    if (path && *path) {
        /* Absolute where that fits, so that it survives a chdir. */
        char folder[sizeof places->address[0].sun_path];
        return (*path != '/' && getcwd(folder, sizeof folder) && add_place(places, folder, path)) ||
               add_place(places, "", path);
    }
    const char *const runtime = secure_getenv("XDG_RUNTIME_DIR");
    if (runtime && *runtime == '/')
        add_place(places, runtime, "ticktrail/socket");
    return add_place(places, "", TT_SYSTEM_SOCKET);
}

bool tt_send_hello(int connection, int segment)
{
    tt_hello_t hello = {TT_SEGMENT_MAGIC, TT_SEGMENT_VERSION, 1};
    struct iovec data = {&hello, sizeof hello};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof segment)] = {0};
    if (segment >= 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *const rights = CMSG_FIRSTHDR(&message);
        *rights =
            (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof segment), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), &segment, sizeof segment);
    }
    return syscall(SYS_sendmsg, connection, &message, MSG_NOSIGNAL) == sizeof hello;
}
